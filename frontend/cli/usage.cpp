#include "frontend/cli/usage.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "rules/text/term_builder.h"

namespace shapesat::cli {
namespace {

/// The commands that can follow `command` and that do something, without its name.
std::vector<std::string_view> commands_after(const CommandUsage& command,
                                             std::span<const CommandUsage> commands) {
  std::vector<std::string_view> found;
  for (const CommandUsage& other : commands) {
    if (!other.inner.empty() || !other.name.starts_with(command.name + ' ')) continue;
    found.push_back(std::string_view(other.name).substr(command.name.size() + 1));
  }
  return found;
}

bool takes(const CommandUsage& command, std::string_view option) {
  return std::ranges::count(option_names(command), option) > 0;
}

/// `--effort` for `-effort`, or for the typographic dash that an editor has made of two.
std::string with_two_dashes(std::string_view word) {
  for (const std::string_view dash : {"-", "–", "—", "−"}) {
    if (word.starts_with(dash)) return fmt::format("--{}", word.substr(dash.size()));
  }
  return {};
}

bool is_option_like(std::string_view word) {
  const std::string_view name = word.substr(0, word.find('='));
  return name.size() > 1 && name[0] == '-' && name.find_first_of(" +*/%([<>") == name.npos;
}

std::string unknown_option(std::string_view word, const CommandUsage& command,
                           std::span<const CommandUsage> commands) {
  const std::string_view name = word.substr(0, word.find('='));
  std::vector<std::string> takers;
  for (const CommandUsage& other : commands) {
    if (takes(other, name)) takers.push_back(fmt::format("`{}`", other.name));
  }
  if (!takers.empty() && command.name == commands[0].name) {
    return fmt::format("`{}` goes after a command: {}", name, fmt::join(takers, ", "));
  }
  if (!takers.empty())
    return fmt::format("`{}` is an option only of {}", name, fmt::join(takers, ", "));
  return fmt::format("unknown option `{}`{}", name, did_you_mean(name, option_names(command)));
}

std::string unknown_command(std::string_view word, const CommandUsage& command,
                            std::span<const CommandUsage> commands) {
  const std::vector<std::string_view> names = commands_after(command, commands);
  const std::string longer = fmt::format("--{}", word);
  const auto ending = std::ranges::find_if(
      names, [&](std::string_view name) { return name.ends_with(fmt::format(" {}", word)); });
  std::string meant = did_you_mean(word, names);
  if (ending != names.end()) meant = did_you_mean(*ending, names);
  if (takes(command, longer)) meant = did_you_mean(longer, option_names(command));
  if (!meant.empty()) return fmt::format("unknown command `{}`{}", word, meant);
  return fmt::format("expected a command ({}), but found `{}`", fmt::join(names, ", "), word);
}

}  // namespace

std::vector<std::string_view> option_names(const CommandUsage& command) {
  std::vector<std::string_view> names;
  for (const OptionUsage& option : command.options) {
    names.insert(names.end(), option.names.begin(), option.names.end());
  }
  return names;
}

std::string find_misspelling(const CommandUsage& command, std::span<const CommandUsage> commands,
                             std::span<const std::string> words,
                             std::span<const std::string> unexpected) {
  for (const std::string& word : words) {
    const std::string meant = with_two_dashes(word.substr(0, word.find('=')));
    if (!takes(command, meant)) continue;
    return fmt::format("unknown option `{}`; did you mean `{}`?", word, meant);
  }
  if (unexpected.empty()) return {};
  const std::string& first = unexpected.front();
  if (is_option_like(first)) return unknown_option(first, command, commands);
  if (!command.inner.empty()) return unknown_command(first, command, commands);
  return fmt::format("unexpected `{}`; give one FILE, or the whole text in quotes after -e", first);
}

std::string did_you_mean(std::string_view word, std::span<const std::string_view> known) {
  const auto extends = [&](std::string_view other) { return other.starts_with(word); };
  const bool is_cut_short = !word.empty() && std::ranges::count_if(known, extends) == 1;
  return rules::suggestion(is_cut_short ? *std::ranges::find_if(known, extends) : word, known);
}

}  // namespace shapesat::cli
