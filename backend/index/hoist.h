// Moves the arithmetic that is the same at every point of a kernel to where the host can do it.
#pragma once

#include "backend/index/index_space.h"
#include "rules/term/rule_set.h"

namespace shapesat::backend {

/// Writes each index as a sum of varying atoms, whose coefficients and constant do not vary. Beyond
/// that normal form it applies only the proved identities of `kernels.rules`.
void hoist_invariants(IndexSpace& space, const rules::RuleSet& rules, Kernel& kernel);

}  // namespace shapesat::backend
