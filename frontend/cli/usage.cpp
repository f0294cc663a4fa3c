#include "frontend/cli/usage.h"

#include <fmt/format.h>

#include <algorithm>

#include "rules/text/term_builder.h"

namespace shapesat::cli {
namespace {

constexpr std::size_t kTermColumns = 20;

void append(std::string& list, std::string_view separator, std::string_view item) {
  if (!list.empty() && !item.empty()) list += separator;
  list += item;
}

std::string help_row(std::string_view term, std::string_view text) {
  if (term.size() <= kTermColumns) return fmt::format("  {:{}}  {}\n", term, kTermColumns, text);
  return fmt::format("  {}\n{}", term, help_row("", text));
}

bool is_below(const CommandUsage& inner, const CommandUsage& outer) {
  return inner.name.starts_with(outer.name + ' ');
}

/// The commands that can follow `command` and that do something, without its name.
std::vector<std::pair<std::string_view, std::string_view>> commands_after(
    const CommandUsage& command, std::span<const CommandUsage> commands) {
  std::vector<std::pair<std::string_view, std::string_view>> found;
  for (const CommandUsage& inner : commands) {
    const auto follows = [&](const CommandUsage& other) { return is_below(other, inner); };
    if (!is_below(inner, command) || std::ranges::any_of(commands, follows)) continue;
    found.emplace_back(std::string_view(inner.name).substr(command.name.size() + 1),
                       inner.description);
  }
  return found;
}

std::vector<std::string_view> option_names(const CommandUsage& command) {
  std::vector<std::string_view> names;
  for (const OptionUsage& option : command.options) {
    names.insert(names.end(), option.names.begin(), option.names.end());
  }
  return names;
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
  std::string takers;
  for (const CommandUsage& other : commands) {
    if (takes(other, name)) append(takers, ", ", fmt::format("`{}`", other.name));
  }
  if (!takers.empty() && command.name == commands[0].name) {
    return fmt::format("`{}` goes after a command: {}", name, takers);
  }
  if (!takers.empty()) return fmt::format("`{}` is an option only of {}", name, takers);
  return fmt::format("unknown option `{}`{}", name, did_you_mean(name, option_names(command)));
}

std::string unknown_command(std::string_view word, const CommandUsage& command,
                            std::span<const CommandUsage> commands) {
  std::vector<std::string_view> names;
  std::string list;
  for (const auto& [name, description] : commands_after(command, commands)) {
    names.push_back(name);
    append(list, ", ", name);
  }
  const std::string longer = fmt::format("--{}", word);
  const auto ending = std::ranges::find_if(
      names, [&](std::string_view name) { return name.ends_with(fmt::format(" {}", word)); });
  std::string meant = did_you_mean(word, names);
  if (ending != names.end()) meant = did_you_mean(*ending, names);
  if (takes(command, longer)) meant = did_you_mean(longer, option_names(command));
  if (!meant.empty()) return fmt::format("unknown command `{}`{}", word, meant);
  return fmt::format("expected a command ({}), but found `{}`", list, word);
}

}  // namespace

std::string help(const CommandUsage& command, std::span<const CommandUsage> commands) {
  std::string synopsis = command.name + " [OPTION]...";
  std::string inner;
  std::string arguments;
  std::string options;
  for (const auto& [name, description] : commands_after(command, commands)) {
    inner += help_row(name, description);
  }
  if (!inner.empty()) synopsis += command.name == commands[0].name ? " [COMMAND]" : " COMMAND";
  for (const OptionUsage& option : command.options) {
    std::string term;
    for (const std::string& name : option.names) append(term, ", ", name);
    append(term, " ", option.value);
    (option.names.empty() ? arguments : options) += help_row(term, option.help);
    if (option.names.empty()) synopsis += fmt::format(" [{}]", term);
  }
  std::string text = fmt::format("{}.\n\nUsage: {}\n", command.description, synopsis);
  if (!inner.empty()) text += "\nCommands:\n" + inner;
  if (!arguments.empty()) text += "\nArguments:\n" + arguments;
  text += "\nOptions:\n" + options;
  append(text, "\n", command.footer);
  return text;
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
  if (!commands_after(command, commands).empty()) return unknown_command(first, command, commands);
  return fmt::format("unexpected `{}`; give one FILE, or the whole text in quotes after -e", first);
}

std::string did_you_mean(std::string_view word, std::span<const std::string_view> known) {
  const auto extends = [&](std::string_view other) { return other.starts_with(word); };
  const bool is_cut_short = !word.empty() && std::ranges::count_if(known, extends) == 1;
  return rules::suggestion(is_cut_short ? *std::ranges::find_if(known, extends) : word, known);
}

}  // namespace shapesat::cli
