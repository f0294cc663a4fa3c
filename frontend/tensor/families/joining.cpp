// The operators that put parts side by side: `concatenate`, `stack`, `pad`, `roll` and `tile`.
#include <algorithm>
#include <utility>

#include "backend/kernel.h"
#include "frontend/tensor/operators.h"

namespace shapesat::frontend {
namespace {

using namespace reference;
using enum TensorOp;
using rules::Op;

// concatenate and stack

/// The shape that all of `parts` have, apart from axis `free`.
Extents unify_parts(Sizes& sizes, std::span<const Extents> parts, std::size_t free) {
  Extents shape = parts.front();
  for (const Extents& part : parts.subspan(1)) {
    if (part.size() != shape.size()) sizes.refuse({"ranks must be equal"});
    for (std::size_t axis = 0; axis < shape.size(); ++axis) {
      if (axis != free) shape[axis] = unify(sizes, shape[axis], part[axis]);
    }
  }
  return shape;
}

Extents concatenate_shape(Sizes& sizes, Node& node, Shapes parts) {
  const std::size_t along = resolve_axis(sizes, axis_of(node), parts.front().size());
  Extents shape = unify_parts(sizes, parts, along);
  for (const Extents& part : parts.subspan(1)) shape[along] = sizes.add(shape[along], part[along]);
  shape[along] = sizes.simplify(shape[along]);
  return shape;
}

Reads concatenate_reads(Arithmetic& math, const Site& site) {
  const std::size_t axis = axes_of(site.node, site.index.size())[0];
  std::vector<Read> reads;
  TermId offset = math.integer(0);
  for (std::size_t part = 0; part < site.node.operands.size(); ++part) {
    Extents read(site.index.begin(), site.index.end());
    read[axis] = math.sub(read[axis], offset);
    offset = math.add(offset, site.operand_shape(part)[axis]);
    reads.push_back({site.node.operands[part], read, math.less(site.index[axis], offset)});
  }
  reads.back().when = kNoTerm;
  return reads;
}

Tensor parts_reference(const Call& call) {
  const std::int64_t axis = axis_of(call.node);
  std::vector<Tensor> parts = call.operands;
  for (Tensor& part : call.node.op == Stack ? std::span(parts) : std::span<Tensor>()) {
    Shape shape = part.shape();
    shape.insert(shape.begin() + static_cast<std::ptrdiff_t>(resolve(axis, shape.size() + 1)), 1);
    part = reshape(part, std::move(shape));
  }
  Shape shape = parts[0].shape();
  const std::size_t along = resolve(axis, shape.size());
  Wide total = 0;
  for (const Tensor& part : parts) {
    expect(part.rank() == shape.size(), "ranks must be equal");
    total += shape[along] = part.shape()[along];
    expect(part.shape() == shape, "extents must be equal");
  }
  shape[along] = to_extent(total);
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

Extents stack_shape(Sizes& sizes, Node& node, Shapes parts) {
  Extents shape = unify_parts(sizes, parts, parts.front().size());
  const auto along =
      static_cast<std::ptrdiff_t>(resolve_axis(sizes, axis_of(node), shape.size() + 1));
  shape.insert(shape.begin() + along, sizes.integer(std::ssize(parts)));
  return shape;
}

Reads stack_reads(Arithmetic& math, const Site& site) {
  const std::size_t axis = axes_of(site.node, site.index.size())[0];
  Extents read(site.index.begin(), site.index.end());
  read.erase(read.begin() + static_cast<std::ptrdiff_t>(axis));
  std::vector<Read> reads;
  for (const NodeId part : site.node.operands) {
    reads.push_back({part, read, math.compare(site.index[axis], Op::Eq, std::ssize(reads))});
  }
  reads.back().when = kNoTerm;
  return reads;
}

Printed parts_text(const Speller& speller) {
  return call_text(speller.name, speller.with_axes({"[" + commas(speller.operands()) + "]"}));
}

// pad

Extents pad_shape(Sizes& sizes, Node& node, Shapes operands) {
  if (!operands[1].empty()) sizes.refuse({"it pads with one number"});
  const Extents& widths = node.sizes;
  Extents shape = operands[0];
  if (widths.size() != 2 && widths.size() != 2 * shape.size()) {
    sizes.refuse({"it takes one pair of widths, or one for each axis"});
  }
  require_natural(sizes, widths, "a width must not be negative");
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    const std::size_t pair = 2 * axis % widths.size();
    shape[axis] = sizes.simplify(sizes.add(shape[axis], sizes.add(widths[pair], widths[pair + 1])));
  }
  return shape;
}

Reads pad_reads(Arithmetic& math, const Site& site) {
  const Extents& widths = site.node.sizes;
  Read inside{site.node.operands[0], {}, math.boolean(true)};
  for (std::size_t axis = 0; axis < site.index.size(); ++axis) {
    const std::size_t pair = 2 * axis % widths.size();
    const TermId position = inside.index.emplace_back(math.sub(site.index[axis], widths[pair]));
    if (math.literal(widths[pair]) != 0) {
      inside.when = math.both(inside.when, math.at_most(widths[pair], site.index[axis]));
    }
    if (math.literal(widths[pair + 1]) != 0) {
      inside.when = math.both(inside.when, math.less(position, site.operand_shape()[axis]));
    }
  }
  return {inside, {site.node.operands[1]}};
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

Tensor pad_reference(const Call& call) {
  const Tensor& x = call.operands[0];
  const Tensor& fill = call.operands[1];
  const Numbers& widths = call.sizes;
  expect(widths.size() == 2 || widths.size() == 2 * x.rank(), "each axis needs a pair of widths");
  expect(std::ranges::min(widths) >= 0, "a width must not be negative");
  expect(fill.rank() == 0, "it pads with one number");
  const auto before = [&](std::size_t axis) { return widths[2 * axis % widths.size()]; };
  Shape shape = x.shape();
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    shape[axis] =
        to_extent(Wide{shape[axis]} + before(axis) + widths[(2 * axis + 1) % widths.size()]);
  }
  const auto source = [&](std::size_t axis, std::int64_t i) {
    return i - before(axis) < x.shape()[axis] ? i - before(axis) : -1;
  };
  return per_axis(x, std::move(shape), source, fill);
}

Printed pad_text(const Speller& speller) {
  Words words{speller.operand(0).text};
  const Words widths = speller.sizes();
  Words pairs;
  for (std::size_t i = 0; i < widths.size(); i += 2)
    pairs.push_back(as_tuple({widths[i], widths[i + 1]}));
  words.push_back(one_or_tuple(pairs));
  if (!speller.is_literal(1, 0)) words.push_back("constant_values=" + speller.operand(1).text);
  return call_text(speller.name, words);
}

// roll and tile

Extents roll_shape(Sizes& sizes, Node& node, Shapes operands) {
  for (const std::int64_t axis : node.axes.value_or(std::vector<std::int64_t>{})) {
    static_cast<void>(resolve_axis(sizes, axis, operands[0].size()));
  }
  return operands[0];
}

Reads roll_reads(Arithmetic& math, const Site& site) {
  const Extents& shape = site.operand_shape();
  if (!site.node.axes) {
    const TermId position =
        math.sub(backend::flatten(math.terms(), site.index, shape).id(), site.node.sizes[0]);
    return {{site.node.operands[0],
             backend::unflatten(math.terms(), math.mod(position, math.product(shape)), shape)}};
  }
  Extents read(site.index.begin(), site.index.end());
  const Axes axes = axes_of(site.node, shape.size());
  for (std::size_t i = 0; i < axes.size(); ++i) {
    read[axes[i]] = math.mod(math.sub(read[axes[i]], site.node.sizes[i]), shape[axes[i]]);
  }
  return {{site.node.operands[0], std::move(read)}};
}

Tensor roll_reference(const Call& call) {
  const Tensor x = call.node.axes ? call.operands[0] : reshape(call.operands[0], {-1});
  const Numbers axes = call.node.axes.value_or(Numbers{0});
  std::vector<Wide> totals(x.rank());
  for (std::size_t i = 0; i < axes.size(); ++i) totals[resolve(axes[i], x.rank())] += call.sizes[i];
  const auto source = [&](std::size_t axis, std::int64_t i) {
    return static_cast<std::int64_t>(rules::floor_mod<Wide>(i - totals[axis], x.shape()[axis]));
  };
  return reshape(per_axis(x, x.shape(), source), call.operands[0].shape());
}

Extents tile_shape(Sizes& sizes, Node& node, Shapes operands) {
  const Extents& repeats = node.sizes;
  Extents shape = operands[0];
  if (shape.size() < repeats.size()) {
    shape.insert(shape.begin(), repeats.size() - shape.size(), sizes.integer(1));
  }
  const std::span<TermId> repeated = std::span(shape).last(repeats.size());
  for (std::size_t i = 0; i < repeats.size(); ++i) {
    repeated[i] = sizes.simplify(sizes.mul(repeats[i], repeated[i]));
  }
  require_natural(sizes, repeated, "a count must not be negative");
  return shape;
}

Reads tile_reads(Arithmetic& math, const Site& site) {
  const Extents& shape = site.operand_shape();
  const View index = site.index.last(shape.size());
  const View tiled = View(shape_of(site.node)).last(shape.size());
  Extents read;
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    read.push_back(tiled[axis] == shape[axis] ? index[axis] : math.mod(index[axis], shape[axis]));
  }
  return {{site.node.operands[0], std::move(read)}};
}

Tensor tile_reference(const Call& call) {
  const Tensor& x = call.operands[0];
  Numbers repeats = call.sizes;
  const std::size_t rank = std::max(x.rank(), repeats.size());
  Shape from = x.shape();
  from.insert(from.begin(), rank - from.size(), 1);
  repeats.insert(repeats.begin(), rank - repeats.size(), 1);
  Shape shape = from;
  for (std::size_t axis = 0; axis < rank; ++axis)
    shape[axis] = to_extent(Wide{from[axis]} * repeats[axis]);
  return per_axis(reshape(x, from), std::move(shape),
                  [&](std::size_t axis, std::int64_t i) { return i % from[axis]; });
}

Printed sized_text(const Speller& speller) {
  return call_text(speller.name,
                   speller.with_axes({speller.operand(0).text, one_or_tuple(speller.sizes())}));
}

}  // namespace

std::vector<TensorOperator> joining_operators() {
  return {
      {Concatenate, "concatenate", Pattern::Move, like_all, concatenate_shape, concatenate_reads,
       parts_reference, parts_text},
      {Stack, "stack", Pattern::Move, like_all, stack_shape, stack_reads, parts_reference,
       parts_text},
      {Pad, "pad", Pattern::Move, like_first, pad_shape, pad_reads, pad_reference, pad_text},
      {Roll, "roll", Pattern::Move, like_first, roll_shape, roll_reads, roll_reference, sized_text},
      {Tile, "tile", Pattern::Move, like_first, tile_shape, tile_reads, tile_reference, sized_text},
  };
}

}  // namespace shapesat::frontend
