#include "frontend/tensor/reference.h"

#include <algorithm>
#include <cstring>
#include <numeric>
#include <utility>

namespace shapesat::frontend::reference {

void expect(bool condition, std::string_view message) {
  if (!condition) throw rules::Error({}, std::string(message));
}

std::int64_t wrap_index(std::int64_t i, std::int64_t extent) {
  expect(i >= -extent && i < extent, "an index must lie within its axis");
  return i < 0 ? i + extent : i;
}

std::size_t resolve(std::int64_t axis, std::size_t rank) {
  const auto count = static_cast<std::int64_t>(rank);
  expect(axis >= -count && axis < count, "there is no such axis");
  return static_cast<std::size_t>(wrap_index(axis, count));
}

std::int64_t to_extent(Wide extent) {
  expect(rules::fits_int64(extent), "an extent does not fit int64");
  return static_cast<std::int64_t>(extent);
}

std::int64_t product(std::span<const std::int64_t> extents) {
  return std::accumulate(extents.begin(), extents.end(), std::int64_t{1}, std::multiplies<>());
}

Numbers strides_of(const Shape& shape) {
  Numbers strides(shape.size(), 1);
  for (std::size_t axis = shape.size(); axis-- > 1;)
    strides[axis - 1] = strides[axis] * shape[axis];
  return strides;
}

Shape common_shape(const Shape& a, const Shape& b) {
  Shape shape = a.size() > b.size() ? a : b;
  for (std::size_t back = 1; back <= std::min(a.size(), b.size()); ++back) {
    const std::int64_t first = a[a.size() - back];
    const std::int64_t second = b[b.size() - back];
    expect(first == second || first == 1 || second == 1, "extents must be equal, or one of them 1");
    shape[shape.size() - back] = first == 1 ? second : first;
  }
  return shape;
}

Tensor rearrange(const Tensor& x, Shape shape,
                 const std::function<std::int64_t(const Numbers&)>& position, const Tensor& fill) {
  Tensor result(x.dtype(), std::move(shape));
  const Shape& extents = result.shape();
  const auto bytes = static_cast<std::int64_t>(width(x.dtype()));
  Numbers index(extents.size());
  std::byte* const end = result.data() + result.bytes();
  for (std::byte* next = result.data(); next != end; next += bytes) {
    const std::int64_t from = position(index);
    std::memcpy(next, from < 0 ? fill.data() : x.data() + from * bytes,
                static_cast<std::size_t>(bytes));
    for (std::size_t axis = index.size(); axis-- > 0 && ++index[axis] == extents[axis];) {
      index[axis] = 0;
    }
  }
  return result;
}

Tensor strided(const Tensor& x, Shape shape, const Numbers& strides, std::int64_t first) {
  return rearrange(x, std::move(shape), [&](const Numbers& index) {
    return std::inner_product(index.begin(), index.end(), strides.begin(), first);
  });
}

Tensor broadcast_to(const Tensor& x, const Shape& shape) {
  if (x.shape() == shape) return x;
  expect(common_shape(x.shape(), shape) == shape, "an extent must be 1 or equal to the new one");
  Numbers strides = strides_of(x.shape());
  for (std::size_t axis = 0; axis < x.rank(); ++axis) {
    if (x.shape()[axis] == 1) strides[axis] = 0;
  }
  strides.insert(strides.begin(), shape.size() - x.rank(), 0);
  return strided(x, shape, strides);
}

Tensor reshape(const Tensor& x, Shape shape) {
  const auto inferred = std::ranges::find_if(shape, [](std::int64_t extent) { return extent < 0; });
  if (inferred != shape.end()) *inferred = 1;
  const std::size_t given = backend::byte_size(DType::U8, shape);
  if (inferred != shape.end()) {
    expect(given != 0 && x.size() % given == 0, "an extent cannot be inferred");
    *inferred = static_cast<std::int64_t>(x.size() / given);
  } else {
    expect(given == x.size(), "the new shape must hold as many elements");
  }
  return {x.dtype(), std::move(shape), x.memory()};
}

Tensor transpose(const Tensor& x, const std::optional<Numbers>& axes) {
  expect(!axes || axes->size() == x.rank(), "each axis must be named once");
  const Numbers from = strides_of(x.shape());
  std::vector<bool> seen(x.rank());
  Shape shape;
  Numbers strides;
  for (std::size_t i = 0; i < x.rank(); ++i) {
    const std::size_t axis = axes ? resolve((*axes)[i], x.rank()) : x.rank() - 1 - i;
    expect(!seen[axis], "each axis must be named once");
    seen[axis] = true;
    shape.push_back(x.shape()[axis]);
    strides.push_back(from[axis]);
  }
  return strided(x, std::move(shape), strides);
}

}  // namespace shapesat::frontend::reference
