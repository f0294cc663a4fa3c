#include "frontend/tensor/shape_rules.h"

#include <algorithm>
#include <utility>

namespace shapesat::frontend {
namespace {

using rules::Op;

/// Of two equal extents, a number says most, and the older term is usually the simpler.
TermId more_precise(const Sizes& sizes, TermId a, TermId b) {
  if (sizes.literal(a).has_value() != sizes.literal(b).has_value()) return sizes.literal(a) ? a : b;
  return std::min(a, b);
}

TermId stretches_to(Sizes& sizes, TermId from, TermId to) {
  return sizes.either(sizes.equal(from, to), sizes.compare(from, Op::Eq, 1));
}

TermId broadcast_extent(Sizes& sizes, TermId a, TermId b) {
  if (sizes.literal(a) == 1) return b;
  if (sizes.literal(b) == 1) return a;
  const TermId better = more_precise(sizes, a, b);
  const TermId other = better == a ? b : a;
  if (sizes.holds(stretches_to(sizes, other, better))) return better;
  if (sizes.holds(stretches_to(sizes, better, other))) return other;
  sizes.require(sizes.either(stretches_to(sizes, a, b), sizes.compare(b, Op::Eq, 1)),
                {"extents must be equal, or one of them 1", a, b});
  for (const TermId extent : {better, other}) {
    if (sizes.holds(sizes.compare(extent, Op::Ne, 1))) return extent;
  }
  return sizes.simplify(sizes.choose(sizes.compare(a, Op::Eq, 1), b, a));
}

void require_natural(Sizes& sizes, std::span<const TermId> values, std::string_view text) {
  for (const TermId value : values) sizes.require(sizes.compare(value, Op::Ge, 0), {text, value});
}

/// `claim` as a literal, if it is decided.
TermId settle(Sizes& sizes, TermId claim) {
  if (sizes.holds(sizes.negate(claim))) return sizes.boolean(false);
  return sizes.holds(claim) ? sizes.boolean(true) : claim;
}

/// The shape that all of `parts` have, apart from axis `free`.
Extents common_shape(Sizes& sizes, std::span<const Extents> parts, std::size_t free) {
  Extents shape = parts.front();
  for (const Extents& part : parts.subspan(1)) {
    if (part.size() != shape.size()) sizes.refuse({"ranks must be equal"});
    for (std::size_t axis = 0; axis < shape.size(); ++axis) {
      if (axis != free) shape[axis] = unify(sizes, shape[axis], part[axis]);
    }
  }
  return shape;
}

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

}  // namespace

std::size_t resolve_axis(Sizes& sizes, std::int64_t axis, std::size_t rank) {
  const auto count = static_cast<std::int64_t>(rank);
  if (axis < -count || axis >= count) sizes.refuse({"there is no such axis"});
  return static_cast<std::size_t>(axis < 0 ? axis + count : axis);
}

Axes resolve_axes(Sizes& sizes, std::span<const std::int64_t> axes, std::size_t rank) {
  Axes resolved;
  for (const std::int64_t written : axes) {
    const std::size_t axis = resolve_axis(sizes, written, rank);
    if (std::ranges::count(resolved, axis) > 0) sizes.refuse({"an axis is named twice"});
    resolved.push_back(axis);
  }
  return resolved;
}

TermId unify(Sizes& sizes, TermId a, TermId b) {
  sizes.require(sizes.equal(a, b), {"extents must be equal", a, b});
  return more_precise(sizes, a, b);
}

Extents broadcast_shape(Sizes& sizes, const Extents& a, const Extents& b) {
  Extents shape = a.size() > b.size() ? a : b;
  for (std::size_t back = std::min(a.size(), b.size()); back > 0; --back) {
    shape[shape.size() - back] = broadcast_extent(sizes, a[a.size() - back], b[b.size() - back]);
  }
  return shape;
}

Extents broadcast_to_shape(Sizes& sizes, const Extents& from, const Extents& to) {
  require_natural(sizes, to, "an extent must not be negative");
  if (from.size() > to.size()) sizes.refuse({"the new shape has too few axes"});
  for (std::size_t axis = 0; axis < from.size(); ++axis) {
    const TermId wanted = to[to.size() - from.size() + axis];
    sizes.require(stretches_to(sizes, from[axis], wanted),
                  {"an extent must be 1 or equal to the new one", from[axis], wanted});
  }
  return to;
}

Extents reshape_shape(Sizes& sizes, TermId size, const Extents& wanted) {
  std::vector<TermId> inferred;
  Extents given;
  TermId infers = sizes.boolean(false);
  for (const TermId entry : wanted) {
    const TermId negative = inferred.emplace_back(settle(sizes, sizes.compare(entry, Op::Lt, 0)));
    sizes.require(sizes.negate(sizes.both(infers, negative)), {"only one extent can be inferred"});
    infers = sizes.either(infers, negative);
    given.push_back(sizes.choose(negative, sizes.integer(1), entry));
  }
  const TermId rest = sizes.product(given);
  sizes.require(sizes.implies(infers, sizes.compare(rest, Op::Ne, 0)),
                {"an extent cannot be inferred beside one that is 0"});
  const TermId divides = sizes.compare(sizes.mod(size, rest), Op::Eq, 0);
  sizes.require(sizes.choose(infers, divides, sizes.equal(size, rest)),
                {"the new shape must hold as many elements", size, rest});
  for (std::size_t axis = 0; axis < given.size(); ++axis) {
    if (sizes.literal(inferred[axis]) == 0) continue;
    given[axis] = sizes.simplify(sizes.choose(inferred[axis], sizes.div(size, rest), wanted[axis]));
  }
  return given;
}

Extents concatenate_shape(Sizes& sizes, std::span<const Extents> parts, std::int64_t axis) {
  const std::size_t along = resolve_axis(sizes, axis, parts.front().size());
  Extents shape = common_shape(sizes, parts, along);
  for (const Extents& part : parts.subspan(1)) shape[along] = sizes.add(shape[along], part[along]);
  shape[along] = sizes.simplify(shape[along]);
  return shape;
}

Extents stack_shape(Sizes& sizes, std::span<const Extents> parts, std::int64_t axis) {
  Extents shape = common_shape(sizes, parts, parts.front().size());
  const auto along = static_cast<std::ptrdiff_t>(resolve_axis(sizes, axis, shape.size() + 1));
  shape.insert(shape.begin() + along, sizes.integer(std::ssize(parts)));
  return shape;
}

Extents matmul_shape(Sizes& sizes, const Extents& a, const Extents& b) {
  if (a.empty() || b.empty()) sizes.refuse({"each operand needs an axis"});
  const auto batch = [](const Extents& shape) {
    return Extents(shape.begin(), shape.size() > 2 ? shape.end() - 2 : shape.begin());
  };
  const TermId inner = b.size() > 1 ? b[b.size() - 2] : b[0];
  sizes.require(sizes.equal(a.back(), inner), {"the inner extents must be equal", a.back(), inner});
  Extents shape = broadcast_shape(sizes, batch(a), batch(b));
  if (a.size() > 1) shape.push_back(a[a.size() - 2]);
  if (b.size() > 1) shape.push_back(b.back());
  return shape;
}

Extents reduce_shape(Sizes& sizes, const Extents& shape, const Axes& axes, bool keepdims) {
  Extents result;
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    if (std::ranges::count(axes, axis) == 0) {
      result.push_back(shape[axis]);
    } else if (keepdims) {
      result.push_back(sizes.integer(1));
    }
  }
  return result;
}

Extents pad_shape(Sizes& sizes, Extents shape, std::span<const TermId> widths) {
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

Extents tile_shape(Sizes& sizes, Extents shape, std::span<const TermId> repeats) {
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

TermId range_length(Sizes& sizes, TermId start, TermId stop, TermId step) {
  sizes.require(sizes.compare(step, Op::Ne, 0), {"a step must not be zero"});
  if (sizes.literal(start) == 0 && sizes.literal(step) == 1 && sizes.is_natural(stop)) {
    return sizes.simplify(stop);
  }
  return sizes.simplify(sizes.call("range_len", {start, stop, step}));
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
