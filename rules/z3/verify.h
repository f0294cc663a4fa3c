// Checks a whole result against its input with Z3, apart from the engine that found it.
#pragma once

#include "egraph/budget.h"
#include "rules/term/scalar_program.h"
#include "rules/term/verdict.h"

namespace shapesat::rules {

/// Whether, wherever `before`'s assumptions hold, `after` assumes no more, rejects the same
/// inputs and gives the same values. With `Fails`, `run` shows how the two differ at the point.
/// The work is bounded; of `budget` only the deadline and the interrupt flag apply.
[[nodiscard]] Decision verify(const Terms& terms, const ScalarProgram& before,
                              const ScalarProgram& after, egraph::Budget budget = {});

}  // namespace shapesat::rules
