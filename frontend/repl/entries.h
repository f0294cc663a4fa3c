// Gathers the REPL's lines, typed, pasted or piped, into entries.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace shapesat::cli {

[[nodiscard]] std::string_view trimmed(std::string_view text);

/// An entry is a command, a statement with the lines that its brackets span, or a whole block.
/// Prompts that were pasted with it are removed, and so is the indentation of its first line.
class EntryBuffer {
 public:
  /// The entries that this line completes. A blank line ends a block only if `blank_ends_block`.
  /// Throws `Error` at a line that is indented to go on with a block that has ended.
  [[nodiscard]] std::vector<std::string> add(std::string_view typed, bool blank_ends_block);
  /// The unfinished entry, which is then forgotten.
  std::string take();
  [[nodiscard]] bool empty() const { return entry_.empty(); }

 private:
  [[nodiscard]] std::string_view without_prompt(std::string_view line);
  [[nodiscard]] std::string_view without_margin(std::string_view line) const;
  [[nodiscard]] bool is_in_bracket() const;
  void start(std::string_view line);

  std::string entry_;
  /// The indentation of the latest entry's first line.
  std::string margin_;
  /// Whether the latest entry is a block.
  bool is_block_ = false;
  bool has_prompts_ = false;
};

}  // namespace shapesat::cli
