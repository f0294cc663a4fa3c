// Gives equal factors one spelling, so that Z3 sees their products as the same.
#pragma once

#include <span>

#include "egraph/budget.h"
#include "rules/z3/solver.h"

namespace shapesat::rules {

/// A claim with the same truth as `claim` wherever the facts hold. A subterm of a product or of a
/// division by a variable is written as an earlier one plus a literal, where sample points suggest
/// that and Z3 proves it.
[[nodiscard]] TermId merge_equal_factors(Terms& terms, std::span<const TermId> facts, TermId claim,
                                         Domain domain, egraph::Budget& budget);

}  // namespace shapesat::rules
