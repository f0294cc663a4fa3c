// NumPy's operators on host tensors, written plainly. Each checks its operands' actual shapes, and
// throws a `rules::Error` without a place.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "backend/tensor.h"
#include "frontend/tensor/program.h"

namespace shapesat::frontend::reference {

using backend::Shape;
using backend::Tensor;
using Numbers = std::vector<std::int64_t>;

/// A `Subscript` with its terms evaluated.
struct Item {
  Subscript::Kind kind = Subscript::Kind::Slice;
  std::optional<std::int64_t> start{};
  std::optional<std::int64_t> stop{};
  std::optional<std::int64_t> step{};
};

/// Throws `message` unless `condition` holds.
void expect(bool condition, std::string_view message);
[[nodiscard]] std::size_t resolve(std::int64_t axis, std::size_t rank);
[[nodiscard]] Shape common_shape(const Shape& a, const Shape& b);

// These move elements, and keep the dtype.
[[nodiscard]] Tensor broadcast_to(const Tensor& x, const Shape& shape);
[[nodiscard]] Tensor index(const Tensor& x, std::vector<Item> items);
[[nodiscard]] Tensor reshape(const Tensor& x, Shape shape);
[[nodiscard]] Tensor transpose(const Tensor& x, const std::optional<Numbers>& axes);
[[nodiscard]] Tensor concatenate(std::span<const Tensor> parts, std::int64_t axis);
[[nodiscard]] Tensor stack(std::vector<Tensor> parts, std::int64_t axis);
[[nodiscard]] Tensor pad(const Tensor& x, const Numbers& widths, const Tensor& fill);
[[nodiscard]] Tensor roll(const Tensor& x, const Numbers& shifts,
                          const std::optional<Numbers>& axes);
[[nodiscard]] Tensor tile(const Tensor& x, Numbers repeats);
[[nodiscard]] Tensor take(const Tensor& x, const Tensor& indices, std::int64_t axis,
                          bool always_checks);

// These compute. Their operands already have the dtype to compute in, but for a condition.
[[nodiscard]] Tensor arange(std::int64_t start, std::int64_t stop, std::int64_t step, DType dtype);
[[nodiscard]] Tensor elementwise(TensorOp op, std::vector<Tensor> operands, DType result);
[[nodiscard]] Tensor reduce(TensorOp op, const Tensor& x, const std::optional<Numbers>& axes,
                            bool keepdims);
[[nodiscard]] Tensor matmul(const Tensor& a, const Tensor& b);

}  // namespace shapesat::frontend::reference
