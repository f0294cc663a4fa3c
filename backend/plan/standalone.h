// A plan as one file that builds without shapesat.
#pragma once

#include <string>

#include "backend/plan/planner.h"

namespace shapesat::backend {

/// The kernels, the host function, and a C entry point. Its first lines say how to build and call
/// it.
[[nodiscard]] std::string standalone_source(Plan plan);

}  // namespace shapesat::backend
