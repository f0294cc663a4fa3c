// Where the REPL's lines come from: a line editor on a terminal, or else plain standard input.
#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "frontend/cli/line_reader.h"

namespace shapesat::cli {

class Terminal {
 public:
  struct Input {
    enum class Kind : unsigned char { Line, Cancelled, End };

    Kind kind = Kind::End;
    std::string text{};
  };

  /// The words that may follow the start of a line, which ends before the word being typed.
  using Completer = std::function<std::vector<std::string>(std::string_view start)>;

  /// On a terminal, Ctrl-C from now on sets `interrupt()` instead of ending the process.
  explicit Terminal(Completer completer);
  Terminal(const Terminal&) = delete;
  Terminal& operator=(const Terminal&) = delete;
  ~Terminal();

  [[nodiscard]] bool is_interactive() const { return editor_ != nullptr; }
  /// False for a pipe, and while pasted lines are still waiting.
  [[nodiscard]] bool is_being_typed() const;
  /// Each `read` clears it.
  [[nodiscard]] static const std::atomic<bool>& interrupt();

  /// The prompt is shown only on a terminal. The text has no line end.
  [[nodiscard]] Input read(std::string_view prompt);

 private:
  class Editor;
  std::unique_ptr<Editor> editor_;
  LineReader piped_;
};

}  // namespace shapesat::cli
