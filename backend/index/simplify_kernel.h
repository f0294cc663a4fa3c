// Makes a kernel's index arithmetic as cheap as its loop bounds allow.
#pragma once

#include <optional>

#include "backend/kernel.h"
#include "rules/context/simplifier.h"

namespace shapesat::backend {

/// An equal kernel wherever `facts` hold, or nothing if it has no points there. Loops are split
/// where that removes a division, all indices and conditions are simplified together, and loops
/// that only walk through memory together are merged. In the result each `Reduce` has one loop, no
/// divisor can be zero, and each offset is a sum of strides that the host can compute.
[[nodiscard]] std::optional<Kernel> simplify_kernel(Terms& terms, rules::Simplifier& simplifier,
                                                    std::span<const TermId> facts, Kernel kernel);

}  // namespace shapesat::backend
