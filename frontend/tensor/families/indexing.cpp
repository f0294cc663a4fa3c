// Subscripts and `take`.
#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "frontend/tensor/families/indexing.h"
#include "frontend/tensor/operators.h"

namespace shapesat::frontend {
namespace {

using namespace reference;
using enum TensorOp;
using rules::Op;
using Kind = Subscript::Kind;

// Subscripts

TermId step_of(Sizes& sizes, const Subscript& slice) {
  return slice.step == kNoTerm ? sizes.integer(1) : slice.step;
}

/// Where the bound `written` falls; if it is left out, the `def` called `fallback` says.
TermId slice_bound(Sizes& sizes, TermId extent, TermId written, TermId step,
                   std::string_view fallback) {
  if (written == kNoTerm) return sizes.call(fallback, {extent, step});
  const rules::Term term = sizes.terms()[written];
  if (term.op != Op::Neg || !sizes.is_natural(term.args[0])) {
    return sizes.call("slice_bound", {extent, written, step});
  }
  // The bound `-k` counts from the end, unless it is 0.
  const TermId at_zero = sizes.call("bound_from_start", {extent, sizes.integer(0), step});
  const TermId from_end = sizes.call("bound_from_end", {extent, written, step});
  return sizes.choose(sizes.compare(term.args[0], Op::Eq, 0), at_zero, from_end);
}

TermId slice_length(Sizes& sizes, TermId extent, const Subscript& slice) {
  if (slice == Subscript{}) return extent;
  const TermId step = step_of(sizes, slice);
  const TermId first = slice_bound(sizes, extent, slice.start, step, "slice_first");
  return range_length(sizes, first, slice_bound(sizes, extent, slice.stop, step, "slice_end"),
                      step);
}

void check_position(Sizes& sizes, TermId extent, TermId index) {
  const TermId from_end = sizes.compare(index, Op::Lt, 0);
  const TermId above = sizes.at_most(sizes.apply(Op::Neg, index), extent);
  const TermId below = sizes.less(index, extent);
  sizes.require(
      sizes.literal(from_end) ? sizes.choose(from_end, above, below) : sizes.both(above, below),
      {"an index must lie within its axis", extent, index});
}

Extents subscript_shape(Sizes& sizes, Node& node, Shapes operands) {
  Extents shape = index_shape(sizes, operands[0], node.subscripts);
  node.firsts = first_positions(sizes, operands[0], node.subscripts);
  return shape;
}

/// The step of a slice with `length` items. Only one with a single item can have a huge step, which
/// would overflow at an index that a guard rules out.
TermId stride(Arithmetic& math, TermId step, TermId length) {
  constexpr std::int64_t kModest = 1 << 20;
  if (step == kNoTerm) return math.integer(1);
  if (const auto value = math.literal(step); value > -kModest && value < kModest) return step;
  return math.choose(math.compare(length, Op::Gt, 1), step, math.integer(0));
}

Reads subscript_reads(Arithmetic& math, const Site& site) {
  Extents read;
  std::size_t axis = 0;
  for (const Subscript& item : expand_subscripts(site.node.subscripts, site.node.firsts.size())) {
    if (item.kind != Subscript::Kind::NewAxis) read.push_back(site.node.firsts[read.size()]);
    if (item.kind == Subscript::Kind::Slice) {
      const TermId step = stride(math, item.step, shape_of(site.node)[axis]);
      read.back() = math.add(read.back(), math.mul(site.index[axis], step));
    }
    if (item.kind != Subscript::Kind::At) ++axis;
  }
  return {{site.node.operands[0], std::move(read)}};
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

Tensor subscript_reference(const Call& call) {
  expect(!call.node.is_pythons || !call.elements[0].weak,
         "on this path it is a Python number, not an array");
  const Tensor& x = call.operands[0];
  std::vector<Item> items = call.items;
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

Printed subscript_text(const Speller& speller) {
  const std::vector<Subscript>& subscripts = speller.node.subscripts;
  if (speller.node.is_pythons) return {speller.operand(0).at(Precedence::Atom) + "[...]"};
  const auto ellipses = std::ranges::count(subscripts, Kind::Ellipsis, &Subscript::kind);
  if (may_be_number(speller.source(0).type) && ellipses == std::ssize(subscripts))
    return {speller.receiver()};
  const auto bound = [&](TermId term) { return term == kNoTerm ? "" : speller.term(term).text; };
  const std::string receiver = speller.receiver();
  Words items;
  for (const Subscript& item : subscripts) {
    std::string& text = items.emplace_back(bound(item.start));
    if (item.kind == Kind::NewAxis) text = "None";
    if (item.kind == Kind::Ellipsis) text = "...";
    if (item.kind == Kind::Slice) text += ":" + bound(item.stop);
    if (item.step != kNoTerm) text += ":" + bound(item.step);
  }
  return {fmt::format("{}[{}]", receiver, items.empty() ? "()" : commas(items))};
}

// take

Typing taken(const Node& node, Elements operands) {
  Typing typing = like_first(node, operands);
  if (is_float(operands[1].dtype)) typing.problem = "indices must be integers";
  return typing;
}

/// The indices of a `take` are checked ahead of time only if they are written in the program.
void check_indices(Sizes& sizes, Node& node, const Extents& shape, std::size_t axis) {
  const Node& indices = sizes.program().nodes[node.operands[1]];
  TermId least = kNoTerm;
  TermId most = kNoTerm;
  if (indices.op == Scalar) {
    least = most = indices.sizes[0];
  } else if (indices.op == Constant) {
    for (std::size_t i = 0; i < indices.constant->size(); ++i) {
      const TermId index = sizes.integer(integer_at(*indices.constant, i));
      least = i == 0 ? index : sizes.apply(Op::Min, least, index);
      most = i == 0 ? index : sizes.apply(Op::Max, most, index);
    }
  }
  node.may_fail |= least == kNoTerm;
  if (least == kNoTerm) return;
  const TermId within = sizes.both(sizes.at_most(sizes.apply(Op::Neg, least), shape[axis]),
                                   sizes.less(most, shape[axis]));
  // `take` looks at no index if the axes before this one hold nothing.
  const TermId rows = sizes.product(std::span(shape).first(node.is_pythons ? 0 : axis));
  sizes.require(sizes.either(sizes.compare(rows, Op::Eq, 0), within),
                {"an index must lie within its axis", shape[axis]});
}

Extents take_shape(Sizes& sizes, Node& node, Shapes operands) {
  Extents shape = operands[0];
  const std::size_t axis = resolve_axis(sizes, axis_of(node), shape.size());
  check_indices(sizes, node, shape, axis);
  shape.insert(shape.erase(shape.begin() + static_cast<std::ptrdiff_t>(axis)), operands[1].begin(),
               operands[1].end());
  return shape;
}

Reads take_reads(Arithmetic& /*math*/, const Site& site) {
  const std::size_t axis = axes_of(site.node, site.operand_shape().size())[0];
  const auto picking = site.index.subspan(axis, site.operand_shape(1).size());
  Extents table(site.index.begin(), picking.begin());
  table.push_back(site.inner[0]);
  table.insert(table.end(), picking.end(), site.index.end());
  return {{site.node.operands[0], table},
          {site.node.operands[1], {picking.begin(), picking.end()}}};
}

Tensor take_reference(const Call& call) {
  const Tensor& x = call.operands[0];
  const Tensor& indices = call.operands[1];
  const std::size_t along = resolve(axis_of(call.node), x.rank());
  const std::span<const std::int64_t> from = x.shape();
  const std::int64_t rows = product(from.first(along));
  const std::int64_t inner = product(from.subspan(along + 1));
  Numbers positions(indices.size());
  for (std::size_t i = 0; i < positions.size() && (rows > 0 || call.node.is_pythons); ++i) {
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

Printed take_text(const Speller& speller) {
  if (!speller.node.is_pythons) return function_text(speller);
  const std::string receiver = speller.receiver();
  Words items(static_cast<std::size_t>(axis_of(speller.node)), ":");
  items.push_back(speller.operand(1).text);
  return {fmt::format("{}[{}]", receiver, commas(items))};
}

}  // namespace

std::vector<TensorOperator> indexing_operators() {
  return {
      {Index, "[]", Pattern::Move, like_first, subscript_shape, subscript_reads,
       subscript_reference, subscript_text},
      {Take, "take", Pattern::Gather, taken, take_shape, take_reads, take_reference, take_text},
  };
}

std::size_t axes_indexed(std::span<const Subscript> items) {
  return static_cast<std::size_t>(std::ranges::count_if(items, [](const Subscript& item) {
    return item.kind == Subscript::Kind::Slice || item.kind == Subscript::Kind::At;
  }));
}

std::vector<Subscript> expand_subscripts(std::span<const Subscript> items, std::size_t rank) {
  std::vector<Subscript> expanded(items.begin(), items.end());
  auto gap = std::ranges::find(expanded, Subscript::Kind::Ellipsis, &Subscript::kind);
  if (gap != expanded.end()) gap = expanded.erase(gap);
  expanded.insert(gap, rank - axes_indexed(items), Subscript{});
  return expanded;
}

Extents index_shape(Sizes& sizes, const Extents& shape, std::span<const Subscript> items) {
  if (axes_indexed(items) > shape.size()) sizes.refuse({"there are more indices than axes"});
  Extents result;
  std::size_t axis = 0;
  for (const Subscript& item : expand_subscripts(items, shape.size())) {
    if (item.kind == Subscript::Kind::NewAxis) {
      result.push_back(sizes.integer(1));
    } else if (item.kind == Subscript::Kind::At) {
      check_position(sizes, shape[axis++], item.start);
    } else {
      result.push_back(slice_length(sizes, shape[axis++], item));
    }
  }
  return result;
}

std::vector<TermId> first_positions(Sizes& sizes, const Extents& shape,
                                    std::span<const Subscript> items) {
  std::vector<TermId> firsts;
  for (const Subscript& item : expand_subscripts(items, shape.size())) {
    if (item.kind == Subscript::Kind::NewAxis) continue;
    const TermId extent = shape[firsts.size()];
    const TermId start = item.start;
    if (item.kind == Subscript::Kind::At) {
      firsts.push_back(
          sizes.choose(sizes.compare(start, Op::Lt, 0), sizes.add(extent, start), start));
    } else {
      firsts.push_back(slice_bound(sizes, extent, start, step_of(sizes, item), "slice_first"));
    }
  }
  return firsts;
}

}  // namespace shapesat::frontend
