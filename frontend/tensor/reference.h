// What the operators' references share. A reference is NumPy's operator on host tensors, written
// plainly: it checks its operands' actual shapes, and throws a `rules::Error` without a place.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string_view>
#include <type_traits>
#include <vector>

#include "frontend/tensor/elements.h"
#include "frontend/tensor/program.h"
#include "rules/term/interval.h"

namespace shapesat::frontend::reference {

using backend::Shape;
using backend::Tensor;
using rules::Wide;
using Numbers = std::vector<std::int64_t>;

/// A `Subscript` with its terms evaluated.
struct Item {
  Subscript::Kind kind = Subscript::Kind::Slice;
  std::optional<std::int64_t> start{};
  std::optional<std::int64_t> stop{};
  std::optional<std::int64_t> step{};
};

/// A node, with its operands and arguments evaluated.
struct Call {
  const Node& node;
  /// Of the result.
  DType dtype = DType::F32;
  /// What the operands were before they were converted.
  std::span<const Element> elements;
  /// All but conditions and indices have the dtype to compute in.
  std::vector<Tensor> operands;
  Numbers sizes{};
  std::vector<Item> items{};
};

/// Throws `message` unless `condition` holds.
void expect(bool condition, std::string_view message);
[[nodiscard]] std::int64_t wrap_index(std::int64_t i, std::int64_t extent);
[[nodiscard]] std::size_t resolve(std::int64_t axis, std::size_t rank);
[[nodiscard]] std::int64_t to_extent(Wide extent);
/// Of axes that a valid tensor has.
[[nodiscard]] std::int64_t product(std::span<const std::int64_t> extents);
/// In elements. An empty tensor's are never used.
[[nodiscard]] Numbers strides_of(const Shape& shape);
[[nodiscard]] Shape common_shape(const Shape& a, const Shape& b);

/// The tensor whose element at each index is the one of `x` at `position(index)`, or `fill` where
/// that is negative.
[[nodiscard]] Tensor rearrange(const Tensor& x, Shape shape,
                               const std::function<std::int64_t(const Numbers&)>& position,
                               const Tensor& fill = {});
[[nodiscard]] Tensor strided(const Tensor& x, Shape shape, const Numbers& strides,
                             std::int64_t first = 0);
[[nodiscard]] Tensor broadcast_to(const Tensor& x, const Shape& shape);
[[nodiscard]] Tensor reshape(const Tensor& x, Shape shape);
[[nodiscard]] Tensor transpose(const Tensor& x, const std::optional<Numbers>& axes);

/// An elementwise operator on one element. Floats are computed in `double`, and rounded when they
/// are stored. Integers wrap, and dividing them by zero gives 0.
[[nodiscard]] double compute(TensorOp op, double a, double b);
[[nodiscard]] std::int64_t compute(TensorOp op, std::int64_t a, std::int64_t b);

template <class Number>
Number number_at(const Tensor& tensor, std::size_t i) {
  if constexpr (std::is_same_v<Number, double>) return real_at(tensor, i);
  return static_cast<Number>(integer_at(tensor, i));
}

/// Calls `body` with a zero of the type that `dtype` is computed in.
template <class Body>
void with_number(DType dtype, const Body& body) {
  return is_float(dtype) ? body(0.0) : body(std::int64_t{0});
}

}  // namespace shapesat::frontend::reference
