// The command line as CLI11 describes it, and what is wrong with a call.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace shapesat::cli {

struct OptionUsage {
  /// With their dashes. A positional argument has none.
  std::vector<std::string> names;
  /// Such as `FILE` or `auto|z3`. A flag has none.
  std::string value;
  std::string help;

  bool operator==(const OptionUsage&) const = default;
};

struct CommandUsage {
  /// As it is typed, such as `shapesat rules check`.
  std::string name;
  std::string description;
  std::string footer;
  std::vector<OptionUsage> options;
  /// The words that name the commands directly below it.
  std::vector<std::string> inner;
};

[[nodiscard]] std::vector<std::string_view> option_names(const CommandUsage& command);

/// The mistake in a call of `command` that was refused, or nothing if it is not one of spelling.
/// `unexpected` are those of `words` that had no place. `commands` are all there are, each before
/// those below it.
[[nodiscard]] std::string find_misspelling(const CommandUsage& command,
                                           std::span<const CommandUsage> commands,
                                           std::span<const std::string> words,
                                           std::span<const std::string> unexpected);

/// Such as "; did you mean `max`?", if one of `known` starts with `word` or is spelt nearly as it.
[[nodiscard]] std::string did_you_mean(std::string_view word,
                                       std::span<const std::string_view> known);

}  // namespace shapesat::cli
