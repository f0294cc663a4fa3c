// Settles one claim that is worth seconds: a rule, or a whole result.
#pragma once

#include <span>

#include "egraph/budget.h"
#include "rules/z3/solver.h"

namespace shapesat::rules {

enum class Persistence : std::uint8_t { OneTry, Full };

/// Like `Solver::decide`, but it tries small points first, so that a counterexample is easy to
/// read, and then Z3 several times over: on bit-vectors, a subterm at a time, in another order and
/// under a growing limit.
[[nodiscard]] Decision decide_theorem(const Terms& terms, std::span<const TermId> facts,
                                      TermId claim, Domain domain, egraph::Budget budget,
                                      Persistence persistence = Persistence::Full);

}  // namespace shapesat::rules
