// Tightens a term's range beyond what the analyses know.
#pragma once

#include "rules/prove/prover.h"

namespace shapesat::rules {

/// The tightest bounds on the integer `id` that the prover confirms. It looks for none that is so
/// large that it could be owed to the variables being int64.
[[nodiscard]] Interval search_range(Algebra& algebra, Prover& prover, Id id);

}  // namespace shapesat::rules
