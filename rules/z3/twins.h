// Proves that two points with equal results are one point, a subterm at a time.
#pragma once

#include <span>

#include "rules/z3/solver.h"

namespace shapesat::rules {

/// Whether it is proved that `conditions` cannot all be true. One of them must say that some pairs
/// of variables are not all equal, as in a claim that a function is injective.
///
/// A subterm's twin has the other variable of each pair. Once two twins are proved equal they
/// become one term, so that what is divided by them is divided by one divisor. Z3 would have to
/// find those steps among the products all at once.
[[nodiscard]] bool refute_by_twins(Terms& terms, std::span<const TermId> conditions, Domain domain,
                                   egraph::Budget& budget);

}  // namespace shapesat::rules
