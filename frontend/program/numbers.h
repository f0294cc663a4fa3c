// Finds the tensors of a program that are, or on some path may be, Python numbers.
#pragma once

#include <vector>

#include "frontend/program/program.h"

namespace shapesat::frontend {

/// By node. Such a value has no attributes or methods, so it is printed as `array(t).size`.
[[nodiscard]] std::vector<bool> possible_numbers(const Program& program);

}  // namespace shapesat::frontend
