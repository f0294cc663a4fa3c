// Turns kernels into source code and the host's steps that launch them.
#pragma once

#include <span>

#include "backend/plan/plan.h"
#include "rules/context/simplifier.h"

namespace shapesat::backend {

/// Adds the functions to `plan`, and gives the steps. `facts` are true whenever those are reached.
/// The kernels of `group` are independent, and on a GPU share one launch if they can.
[[nodiscard]] Block plan_launches(Plan& plan, rules::Simplifier& simplifier,
                                  std::span<const TermId> facts, std::vector<Kernel> group);

/// A branch, or the steps of one side if `condition` is a literal.
[[nodiscard]] Block branch_on(Expr condition, Block then, Block otherwise);

}  // namespace shapesat::backend
