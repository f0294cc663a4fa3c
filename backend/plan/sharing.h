// Lets neighbouring kernels that read the same buffer become one.
#pragma once

#include <vector>

#include "backend/kernel.h"

namespace shapesat::backend {

/// Whether `next` may run at the same time as the kernels of `group`, and gains by it.
[[nodiscard]] bool may_join(std::span<const Kernel> group, const Kernel& next);

/// Adds `next` to the group: as more stores of a kernel that has the same extents, or by itself.
void join(Terms& terms, std::vector<Kernel>& group, Kernel next);

}  // namespace shapesat::backend
