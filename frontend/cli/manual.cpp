#include "frontend/cli/manual.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <boost/algorithm/string/replace.hpp>
#include <initializer_list>
#include <map>
#include <utility>

namespace shapesat::cli {
namespace {

// The texts of shapesat.1.in and shapesat.bash.in, as `kManPage` and `kBashCompletion`.
#include "manual_texts.inc"

using Replacements = std::initializer_list<std::pair<std::string_view, std::string_view>>;

std::string replaced(std::string text, Replacements replacements) {
  for (const auto& [from, to] : replacements) boost::replace_all(text, from, to);
  return text;
}

std::string roff(const std::string& text) {
  return replaced(text, {{"\\", "\\e"}, {"-", "\\-"}, {"'", "\\(aq"}});
}

/// With spaces between them. Empty if the option takes any value, or none.
std::string choices(const OptionUsage& option) {
  return option.value.find('|') == std::string::npos ? "" : replaced(option.value, {{"|", " "}});
}

std::string man_entry(const OptionUsage& option) {
  const std::string names = fmt::to_string(fmt::join(option.names, ", "));
  return fmt::format(".TP\n\\fB{}\\fR{}\\fI{}\\fR\n{}.\n", roff(names), names.empty() ? "" : " ",
                     roff(option.value), roff(option.help));
}

std::string zsh_function(const std::string& command) {
  return fmt::format("_{}_command", replaced(command, {{" ", "_"}}));
}

std::string zsh_specification(const OptionUsage& option, const std::string& name) {
  const char* repeats = option.help.ends_with("can be repeated") ? "*" : "";
  const std::string help = replaced(option.help, {{"'", "'\\''"}});
  if (option.value.empty()) return fmt::format("'{}[{}]'", name, help);
  std::string action = choices(option).empty() ? " " : fmt::format("({})", choices(option));
  if (option.value == "FILE") action = "_files";
  if (option.value == "DIR") action = "_files -/";
  return fmt::format("'{}{}{}[{}]:{}:{}'", repeats, name, name.starts_with("--") ? '=' : '+', help,
                     option.value, action);
}

std::string fish_value(const OptionUsage& option) {
  if (option.value.empty()) return "";
  if (option.value == "FILE") return " -r -F";
  if (option.value == "DIR") return " -x -a '(__fish_complete_directories)'";
  return fmt::format(" -x -a '{}'", choices(option));
}

}  // namespace

std::string man_page(std::span<const CommandUsage> commands) {
  const CommandUsage& root = commands.front();
  std::string synopsis;
  std::string options;
  std::string details;
  std::string examples;
  for (const OptionUsage& option : root.options) options += man_entry(option);
  for (const CommandUsage& command : commands) {
    const bool is_root = &command == &root;
    if (!is_root && !command.inner.empty()) continue;
    synopsis += fmt::format(".br\n{} [OPTION]...{}", command.name, is_root ? " [COMMAND]" : "");
    examples += roff(command.footer.substr(command.footer.rfind("\n  ") + 3)) + '\n';
    if (!is_root) details += fmt::format(".SS {}\n{}.\n", command.name, roff(command.description));
    for (const OptionUsage& option : command.options) {
      if (option.names.empty()) synopsis += fmt::format(" [{}]", option.value);
      if (std::ranges::count(root.options, option) == 0) details += man_entry(option);
    }
    synopsis += '\n';
  }
  return replaced(kManPage, {{"@synopsis@\n", synopsis},
                             {"@options@\n", options},
                             {"@commands@\n", details},
                             {"@examples@\n", examples}});
}

std::string bash_completion(std::span<const CommandUsage> commands) {
  std::string words;
  std::map<std::string, std::string> sources;
  for (const CommandUsage& command : commands) {
    words += fmt::format("      '{}') commands='{}' options='{}' ;;\n", command.name,
                         fmt::join(command.inner, " "), fmt::join(option_names(command), " "));
    for (const OptionUsage& option : command.options) {
      if (option.names.empty() || option.value.empty()) continue;
      std::string& source = sources[fmt::to_string(fmt::join(option.names, " | "))];
      source = fmt::format("-W '{}'", choices(option));
      if (option.value == "FILE") source = "-f";
      if (option.value == "DIR") source = "-d";
    }
  }
  std::string values;
  for (const auto& [names, source] : sources) {
    values += fmt::format("      {}) source=({}) ;;\n", names, source);
  }
  return replaced(kBashCompletion, {{"@commands@\n", words}, {"@values@\n", values}});
}

std::string zsh_completion(std::span<const CommandUsage> commands) {
  std::string text = "#compdef shapesat\n\n_shapesat_file() {\n  compset -P 1 '*='\n  _files\n}\n";
  for (const CommandUsage& command : commands) {
    std::vector<std::string> arguments{"_arguments"};
    for (const OptionUsage& option : command.options) {
      for (const std::string& name : option.names) {
        arguments.push_back(zsh_specification(option, name));
      }
    }
    std::string described;
    std::string calls;
    for (const std::string& word : command.inner) {
      const std::string name = command.name + ' ' + word;
      described += fmt::format(R"({}\:"{}" )", word,
                               std::ranges::find(commands, name, &CommandUsage::name)->description);
      calls += fmt::format("    inner,{}) {} ;;\n", word, zsh_function(name));
    }
    arguments.push_back(command.inner.empty()
                            ? "'*:file:_shapesat_file'"
                            : fmt::format("'1:command:(({}))' '*::argument:->inner'", described));
    text += fmt::format(
        "\n{}() {{\n  local context state state_descr line\n  typeset -A opt_args\n"
        "  {} && return\n  case $state,$line[1] in\n{}  esac\n}}\n",
        zsh_function(command.name), fmt::join(arguments, " \\\n    "), calls);
  }
  return text + "\n_shapesat_command \"$@\"";
}

std::string fish_completion(std::span<const CommandUsage> commands) {
  std::string text;
  const auto complete = [&](const std::string& what, const std::string& help) {
    text += fmt::format("complete -c shapesat -n $here{} -d '{}'\n", what,
                        replaced(help, {{"'", "\\'"}}));
  };
  for (const CommandUsage& command : commands) {
    std::string here =
        replaced(command.name, {{" ", "; and __fish_seen_subcommand_from "}, {"shapesat", "true"}});
    if (!command.inner.empty()) {
      here +=
          fmt::format("; and not __fish_seen_subcommand_from {}", fmt::join(command.inner, " "));
    }
    text += fmt::format("set -l here '{}'\n", here);
    for (const std::string& word : command.inner) {
      const std::string name = command.name + ' ' + word;
      complete(" -f -a " + word,
               std::ranges::find(commands, name, &CommandUsage::name)->description);
    }
    for (const OptionUsage& option : command.options) {
      std::string names;
      for (const std::string& name : option.names) {
        names += name.starts_with("--") ? " -l " + name.substr(2) : " -s " + name.substr(1);
      }
      if (!names.empty()) complete(names + fish_value(option), option.help);
    }
  }
  return text;
}

}  // namespace shapesat::cli
