#include <algorithm>
#include <cstring>
#include <numeric>
#include <utility>

#include "frontend/tensor/elements.h"
#include "frontend/tensor/reference.h"
#include "rules/term/interval.h"

namespace shapesat::frontend::reference {
namespace {

using rules::Wide;
using Kind = Subscript::Kind;

/// In elements. An empty tensor's are never used.
Numbers strides_of(const Shape& shape) {
  Numbers strides(shape.size(), 1);
  for (std::size_t axis = shape.size(); axis-- > 1;)
    strides[axis - 1] = strides[axis] * shape[axis];
  return strides;
}

/// Of axes that a valid tensor has.
std::int64_t product(std::span<const std::int64_t> extents) {
  return std::accumulate(extents.begin(), extents.end(), std::int64_t{1}, std::multiplies<>());
}

std::int64_t narrow(Wide extent) {
  expect(rules::fits_int64(extent), "an extent does not fit int64");
  return static_cast<std::int64_t>(extent);
}

/// The tensor whose element at each index is the one of `x` at `position(index)`, or `fill` where
/// that is negative.
template <class Position>
Tensor rearrange(const Tensor& x, Shape shape, const Position& position, const Tensor& fill = {}) {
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

Tensor strided(const Tensor& x, Shape shape, const Numbers& strides, std::int64_t first = 0) {
  return rearrange(x, std::move(shape), [&](const Numbers& index) {
    return std::inner_product(index.begin(), index.end(), strides.begin(), first);
  });
}

/// Reads position `source(axis, i)` of each axis for index `i`, and `fill` if any is negative.
template <class Source>
Tensor per_axis(const Tensor& x, Shape shape, const Source& source, const Tensor& fill = {}) {
  const auto position = [&](const Numbers& index) -> std::int64_t {
    std::int64_t flat = 0;
    for (std::size_t axis = 0; axis < index.size(); ++axis) {
      const std::int64_t i = source(axis, index[axis]);
      if (i < 0) return -1;
      flat = flat * x.shape()[axis] + i;
    }
    return flat;
  };
  return rearrange(x, std::move(shape), position, fill);
}

std::int64_t wrap_index(std::int64_t i, std::int64_t extent) {
  expect(i >= -extent && i < extent, "an index must lie within its axis");
  return i < 0 ? i + extent : i;
}

/// The first position and the count, as CPython works them out.
std::pair<std::int64_t, std::int64_t> slice_indices(const Item& slice, std::int64_t extent) {
  const Wide step = slice.step.value_or(1);
  expect(step != 0, "a step must not be zero");
  const Wide low = step < 0 ? -1 : 0;
  const Wide high = extent + low;
  const auto place = [&](std::optional<std::int64_t> bound, Wide fallback) {
    return bound ? std::clamp<Wide>(Wide{*bound} + (*bound < 0 ? extent : 0), low, high) : fallback;
  };
  const Wide start = place(slice.start, step < 0 ? high : low);
  const Wide stop = place(slice.stop, step < 0 ? low : high);
  const Wide count = std::max<Wide>(0, -rules::floor_div(start - stop, step));
  return {static_cast<std::int64_t>(start), static_cast<std::int64_t>(count)};
}

}  // namespace

void expect(bool condition, std::string_view message) {
  if (!condition) throw rules::Error({}, std::string(message));
}

std::size_t resolve(std::int64_t axis, std::size_t rank) {
  const auto count = static_cast<std::int64_t>(rank);
  expect(axis >= -count && axis < count, "there is no such axis");
  return static_cast<std::size_t>(wrap_index(axis, count));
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

Tensor index(const Tensor& x, std::vector<Item> items) {
  const auto named = static_cast<std::size_t>(std::ranges::count_if(
      items, [](const Item& item) { return item.kind == Kind::At || item.kind == Kind::Slice; }));
  expect(named <= x.rank(), "there are more indices than axes");
  auto gap = std::ranges::find(items, Kind::Ellipsis, &Item::kind);
  if (gap != items.end()) gap = items.erase(gap);
  items.insert(gap, x.rank() - named, Item{});
  const Numbers from = strides_of(x.shape());
  Shape shape;
  Numbers strides;
  std::int64_t first = 0;
  for (std::size_t axis = 0; const Item& item : items) {
    if (item.kind == Kind::NewAxis) {
      shape.push_back(1);
      strides.push_back(0);
      continue;
    }
    if (item.kind == Kind::At) {
      first += wrap_index(item.start.value_or(0), x.shape()[axis]) * from[axis];
    } else {
      const auto [start, count] = slice_indices(item, x.shape()[axis]);
      first += start * from[axis];
      shape.push_back(count);
      strides.push_back(count > 1 ? item.step.value_or(1) * from[axis] : 0);
    }
    ++axis;
  }
  return strided(x, std::move(shape), strides, first);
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

Tensor concatenate(std::span<const Tensor> parts, std::int64_t axis) {
  Shape shape = parts[0].shape();
  const std::size_t along = resolve(axis, shape.size());
  Wide total = 0;
  for (const Tensor& part : parts) {
    expect(part.rank() == shape.size(), "ranks must be equal");
    total += shape[along] = part.shape()[along];
    expect(part.shape() == shape, "extents must be equal");
  }
  shape[along] = narrow(total);
  Tensor result(parts[0].dtype(), shape);
  const auto rows = static_cast<std::size_t>(product(std::span(shape).first(along)));
  std::byte* next = result.data();
  for (std::size_t row = 0; row < rows && result.bytes() > 0; ++row) {
    for (const Tensor& part : parts) {
      const std::size_t bytes = part.bytes() / rows;
      next = std::copy_n(part.data() + row * bytes, bytes, next);
    }
  }
  return result;
}

Tensor stack(std::vector<Tensor> parts, std::int64_t axis) {
  for (Tensor& part : parts) {
    Shape shape = part.shape();
    shape.insert(shape.begin() + static_cast<std::ptrdiff_t>(resolve(axis, shape.size() + 1)), 1);
    part = reshape(part, std::move(shape));
  }
  return concatenate(parts, axis);
}

Tensor pad(const Tensor& x, const Numbers& widths, const Tensor& fill) {
  expect(widths.size() == 2 || widths.size() == 2 * x.rank(), "each axis needs a pair of widths");
  expect(std::ranges::min(widths) >= 0, "a width must not be negative");
  expect(fill.rank() == 0, "it pads with one number");
  const auto before = [&](std::size_t axis) { return widths[2 * axis % widths.size()]; };
  Shape shape = x.shape();
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    shape[axis] = narrow(Wide{shape[axis]} + before(axis) + widths[(2 * axis + 1) % widths.size()]);
  }
  const auto source = [&](std::size_t axis, std::int64_t i) {
    return i - before(axis) < x.shape()[axis] ? i - before(axis) : -1;
  };
  return per_axis(x, std::move(shape), source, fill);
}

Tensor roll(const Tensor& x, const Numbers& shifts, const std::optional<Numbers>& axes) {
  if (!axes) return reshape(roll(reshape(x, {-1}), shifts, Numbers{0}), x.shape());
  std::vector<Wide> totals(x.rank());
  for (std::size_t i = 0; i < shifts.size(); ++i)
    totals[resolve((*axes)[i], x.rank())] += shifts[i];
  return per_axis(x, x.shape(), [&](std::size_t axis, std::int64_t i) {
    return static_cast<std::int64_t>(rules::floor_mod<Wide>(i - totals[axis], x.shape()[axis]));
  });
}

Tensor tile(const Tensor& x, Numbers repeats) {
  const std::size_t rank = std::max(x.rank(), repeats.size());
  Shape from = x.shape();
  from.insert(from.begin(), rank - from.size(), 1);
  repeats.insert(repeats.begin(), rank - repeats.size(), 1);
  Shape shape = from;
  for (std::size_t axis = 0; axis < rank; ++axis)
    shape[axis] = narrow(Wide{from[axis]} * repeats[axis]);
  return per_axis(reshape(x, from), std::move(shape),
                  [&](std::size_t axis, std::int64_t i) { return i % from[axis]; });
}

Tensor take(const Tensor& x, const Tensor& indices, std::int64_t axis, bool always_checks) {
  const std::size_t along = resolve(axis, x.rank());
  const std::span<const std::int64_t> from = x.shape();
  const std::int64_t rows = product(from.first(along));
  const std::int64_t inner = product(from.subspan(along + 1));
  Numbers positions(indices.size());
  for (std::size_t i = 0; i < positions.size() && (rows > 0 || always_checks); ++i) {
    positions[i] = wrap_index(integer_at(indices, i), from[along]);
  }
  const Tensor taken = rearrange(x, {rows, std::ssize(positions), inner}, [&](const Numbers& at) {
    return (at[0] * from[along] + positions[static_cast<std::size_t>(at[1])]) * inner + at[2];
  });
  Shape shape = x.shape();
  shape.insert(shape.erase(shape.begin() + static_cast<std::ptrdiff_t>(along)),
               indices.shape().begin(), indices.shape().end());
  return reshape(taken, std::move(shape));
}

}  // namespace shapesat::frontend::reference
