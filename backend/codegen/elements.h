// C++ expressions for NumPy's operations on elements.
#pragma once

#include <span>
#include <string>

#include "backend/kernel.h"

namespace shapesat::backend {

/// `operation`, from `Select` on, applied to named operands of type `dtype`.
[[nodiscard]] std::string element_expression(Operation operation, DType dtype,
                                             std::span<const std::string> operands);

[[nodiscard]] std::string cast_expression(DType from, DType to, const std::string& value);

/// The element that changes nothing when it is combined with another.
[[nodiscard]] std::string identity_element(Operation combine, DType dtype);

}  // namespace shapesat::backend
