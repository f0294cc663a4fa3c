// Programs as text that reads back to the same meaning.
#pragma once

#include <string>
#include <vector>

#include "frontend/tensor/program.h"

namespace shapesat::frontend {

struct PrintOptions {
  /// Leave out the declarations, the `return` keyword, and the checks that are not from
  /// `Program::source`. This suits a lone expression and the REPL.
  bool bare = false;
  /// Give each tensor a binding, with its type in a comment.
  bool types = false;
};

/// The last line has no line end.
[[nodiscard]] std::string to_source(const Program& program, const PrintOptions& options = {});

/// The type of each output: `f32[n - 1, 3]`, `dim`, `int` or `bool`.
[[nodiscard]] std::vector<std::string> output_types(const Program& program);

}  // namespace shapesat::frontend
