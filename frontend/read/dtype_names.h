// The names and strings by which a program can give a dtype.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "frontend/read/value.h"

namespace shapesat::frontend {

/// Knows NumPy's and Python's names too: `float32`, `int`.
[[nodiscard]] std::optional<DType> find_dtype_name(std::string_view name);
/// Knows besides those that a program could take for its own, such as `half`.
[[nodiscard]] std::optional<DType> find_numpy_dtype(std::string_view name);
/// As in `np.float32`.
[[nodiscard]] std::string_view numpy_name(DType dtype);
/// The end of a message about `name`, which is no dtype.
[[nodiscard]] std::string dtype_advice(std::string_view name);

/// Nothing for `None`.
[[nodiscard]] std::optional<DType> to_dtype(Builder& builder, const Value& value);

}  // namespace shapesat::frontend
