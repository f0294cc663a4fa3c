// Writes a program as SMT-LIB, for other solvers to read.
#pragma once

#include <string>

#include "rules/term/scalar_program.h"

namespace shapesat::rules {

/// A self-contained script. It declares the variables, asserts their ranges and the assumptions,
/// and defines `output.0`, `output.1`, ... and `accepted.all`, which says that no check or
/// division fails. Its length is linear in the graph's size.
[[nodiscard]] std::string to_smtlib(const Terms& terms, const ScalarProgram& program);

}  // namespace shapesat::rules
