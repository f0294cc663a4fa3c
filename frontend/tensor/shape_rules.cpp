#include "frontend/tensor/shape_rules.h"

#include <algorithm>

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

Axes checked_axes(Sizes& sizes, const Node& node, std::size_t rank) {
  return node.axes ? resolve_axes(sizes, *node.axes, rank) : axes_of(node, rank);
}

void require_natural(Sizes& sizes, std::span<const TermId> values, std::string_view text) {
  for (const TermId value : values) sizes.require(sizes.compare(value, Op::Ge, 0), {text, value});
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

TermId range_length(Sizes& sizes, TermId start, TermId stop, TermId step) {
  sizes.require(sizes.compare(step, Op::Ne, 0), {"a step must not be zero"});
  if (sizes.literal(start) == 0 && sizes.literal(step) == 1 && sizes.is_natural(stop)) {
    return sizes.simplify(stop);
  }
  return sizes.simplify(sizes.call("range_len", {start, stop, step}));
}

}  // namespace shapesat::frontend
