// Simplifies all the scalars of a program together, and removes what is then unused.
#pragma once

#include <string>
#include <vector>

#include "frontend/tensor/program.h"
#include "rules/context/simplifier.h"

namespace shapesat::frontend {

/// What `optimize` gives the simplifier: the checks; then as outputs the scalar outputs, and the
/// arguments of the steps. For a scalar program this is `scalar_program`.
[[nodiscard]] rules::ScalarProgram shape_graph(const Program& program);

/// Returns what the simplifier made of `shape_graph(program)`. If that is all literals and names,
/// the simplifier is not called, and `stop` is `static`.
rules::Simplified optimize(Program& program, rules::Simplifier& simplifier);

/// Simplifies the extents of the nodes too. Reading leaves them after one bottom-up pass.
void simplify_types(Program& program, rules::Simplifier& simplifier);

}  // namespace shapesat::frontend
