// The reference interpreter: one operator at a time, on the host, from the tensors' actual shapes.
// It uses neither the inferred shapes nor the index maps, so it can judge both.
#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <vector>

#include "backend/tensor.h"
#include "frontend/interpret/bind.h"
#include "frontend/tensor/program.h"

namespace shapesat::frontend {

/// Sees each tensor that a step computes, and the variables at that moment.
using Observer = std::function<void(NodeId, const backend::Tensor&, const rules::Point&)>;

/// A scalar output is an `i64` or `bool` of rank 0. Throws `rules::Error` if the arguments are
/// refused or the program fails, and at the next step once `interrupt` is set or its loops have
/// made `most_passes`.
[[nodiscard]] std::vector<backend::Tensor> interpret(const Program& program,
                                                     const Arguments& arguments,
                                                     const Observer& observer = {},
                                                     const std::atomic<bool>* interrupt = nullptr,
                                                     std::int64_t most_passes = INT64_MAX);

}  // namespace shapesat::frontend
