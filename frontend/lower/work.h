// Whether a run on host arrays is worth sending to a GPU.
#pragma once

#include "frontend/tensor/program.h"
#include "rules/term/evaluate.h"

namespace shapesat::frontend {

/// Whether it does much arithmetic, also for each byte that would be copied there and back. `point`
/// holds the inputs' variables. It is an estimate: sizes that are found later count as 0.
[[nodiscard]] bool repays_transfer(const Program& program, const Arguments& arguments,
                                   const rules::Point& point);

}  // namespace shapesat::frontend
