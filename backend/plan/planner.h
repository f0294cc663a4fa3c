// Turns a module's kernels into functions, and its steps into those that launch them.
#pragma once

#include <string>

#include "backend/plan/plan.h"
#include "rules/context/simplifier.h"

namespace shapesat::backend {

[[nodiscard]] Plan make_plan(Module module, const rules::Simplifier& like, PlanOptions options);

/// The kernels as one translation unit. For the CPU, `call_<number>` takes a range of items and the
/// addresses of the arguments.
[[nodiscard]] std::string kernel_source(const Plan& plan);

}  // namespace shapesat::backend
