// Takes a theorem apart into what is given and what is to be shown.
#pragma once

#include <span>
#include <vector>

#include "rules/z3/solver.h"

namespace shapesat::rules {

/// Conditions that are all true exactly where the facts are true and the claim is false. None is an
/// `and`, or the negation of an `or` or a `not`.
[[nodiscard]] std::vector<TermId> counterexample_conditions(Terms& terms,
                                                            std::span<const TermId> facts,
                                                            TermId claim);

/// By term: a range for each that the conditions reach, where they are all true. The variables'
/// are narrowed by the conditions that compare them.
[[nodiscard]] std::vector<Interval> ranges_under(const Terms& terms,
                                                 std::span<const TermId> conditions, Domain domain);

}  // namespace shapesat::rules
