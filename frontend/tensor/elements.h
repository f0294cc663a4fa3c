// Single elements of host tensors, whatever their dtype.
#pragma once

#include <cstddef>
#include <cstdint>
#include <utility>

#include "backend/tensor.h"

namespace shapesat::frontend {

/// The least and greatest values of an integer dtype.
[[nodiscard]] std::pair<std::int64_t, std::int64_t> integer_range(backend::DType dtype);

/// Element `i` in row-major order. As an integer, a float is rounded toward zero; one that no
/// integer holds gives the least, as in NumPy on x86-64.
[[nodiscard]] std::int64_t integer_at(const backend::Tensor& tensor, std::size_t i);
[[nodiscard]] double real_at(const backend::Tensor& tensor, std::size_t i);

/// Converts as `astype` does: integers wrap, floats round, and a bool is whether it is not zero.
void store(const backend::Tensor& tensor, std::size_t i, std::int64_t value);
void store(const backend::Tensor& tensor, std::size_t i, double value);

/// Shares the elements if the dtype is the same.
[[nodiscard]] backend::Tensor convert(const backend::Tensor& tensor, backend::DType dtype);

}  // namespace shapesat::frontend
