// Decides a theorem about bounded integers bit by bit.
#pragma once

#include <span>

#include "rules/z3/solver.h"

namespace shapesat::rules {

/// Looks for a point at which all `conditions` are true: `Holds` means that there is none. Each
/// term gets as many bits as its values need, so nothing wraps. `ranges` are `ranges_under` them.
/// Unknown unless those of the variables lie within int64, or if there is a call.
[[nodiscard]] Decision search_bit_vectors(const Terms& terms, std::span<const TermId> conditions,
                                          std::span<const Interval> ranges, std::int64_t steps,
                                          egraph::Budget& budget);

}  // namespace shapesat::rules
