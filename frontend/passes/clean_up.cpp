#include "frontend/passes/clean_up.h"

#include <algorithm>
#include <optional>
#include <set>
#include <utility>

#include "backend/expr.h"
#include "frontend/passes/element_order.h"
#include "frontend/tensor/families/indexing.h"

namespace shapesat::frontend {
namespace {

using rules::Op;
using Item = Subscript::Kind;
using Items = std::vector<Subscript>;

bool is_whole(const Subscript& item) { return item == Subscript{}; }

/// Writes stacked slices as one. A bound keeps its written form, since a position that was worked
/// out may be -1, which as a bound would count from the end.
class SliceMerger {
 public:
  explicit SliceMerger(Sizes& sizes) : sizes_(sizes) {}

  /// `x[inner][outer]`. Nothing if the signs of the bounds do not allow it.
  std::optional<Subscript> merge(const Subscript& inner, const Subscript& outer) {
    if (is_whole(inner)) return outer;
    if (is_whole(outer)) return inner;
    if (outer.kind == Item::At) return merge_position(inner, outer);
    const TermId stride = step(inner);
    Subscript merged{.step = sizes_.mul(stride, step(outer))};
    const bool unbounded = inner.start == kNoTerm && inner.stop == kNoTerm;
    if (unbounded && sizes_.literal(stride) == -1) {
      merged.start = mirror(outer.start);
      merged.stop = mirror(outer.stop);
      return merged;
    }
    if (!sizes_.holds(sizes_.compare(step(outer), Op::Gt, 0))) return std::nullopt;
    const std::optional<TermId> start = merge_start(inner, outer.start);
    const std::optional<TermId> stop = start ? merge_stop(inner, outer.stop) : std::nullopt;
    if (!start || !stop) return std::nullopt;
    merged.start = *start;
    merged.stop = *stop;
    return merged;
  }

 private:
  TermId step(const Subscript& slice) {
    return slice.step == kNoTerm ? sizes_.integer(1) : slice.step;
  }
  TermId mirror(TermId bound) {
    return bound == kNoTerm ? kNoTerm : sizes_.sub(sizes_.integer(-1), bound);
  }
  bool from_front(TermId bound) {
    return bound == kNoTerm || sizes_.holds(sizes_.compare(bound, Op::Ge, 0));
  }
  bool from_back(TermId bound) {
    return bound == kNoTerm || sizes_.holds(sizes_.compare(bound, Op::Lt, 0));
  }

  /// The bound that lies `count` items into `inner`.
  std::optional<TermId> after_start(const Subscript& inner, TermId count) {
    if (!from_front(count) || !from_front(inner.start) ||
        !sizes_.holds(sizes_.compare(step(inner), Op::Gt, 0))) {
      return std::nullopt;
    }
    const TermId offset = sizes_.mul(count, step(inner));
    return inner.start == kNoTerm ? offset : sizes_.add(inner.start, offset);
  }

  /// The bound that lies `-count` items before the end of `inner`.
  std::optional<TermId> before_stop(const Subscript& inner, TermId count) {
    if (sizes_.literal(step(inner)) != 1 || !from_back(count) || !from_back(inner.stop)) {
      return std::nullopt;
    }
    return inner.stop == kNoTerm ? count : sizes_.add(inner.stop, count);
  }

  std::optional<TermId> merge_start(const Subscript& inner, TermId start) {
    if (start == kNoTerm) return inner.start;
    if (const auto bound = after_start(inner, start)) return bound;
    const auto bound = before_stop(inner, start);
    if (!bound || !from_back(inner.start)) return std::nullopt;
    return inner.start == kNoTerm ? *bound : sizes_.apply(Op::Max, inner.start, *bound);
  }

  std::optional<TermId> merge_stop(const Subscript& inner, TermId stop) {
    if (stop == kNoTerm) return inner.stop;
    if (const auto bound = before_stop(inner, stop)) return bound;
    const auto bound = after_start(inner, stop);
    if (!bound || !from_front(inner.stop)) return std::nullopt;
    return inner.stop == kNoTerm ? *bound : sizes_.apply(Op::Min, inner.stop, *bound);
  }

  /// The position has been checked, so only one end of `inner` matters.
  std::optional<Subscript> merge_position(const Subscript& inner, const Subscript& outer) {
    std::optional<TermId> position = after_start(inner, outer.start);
    if (!position) position = before_stop(inner, outer.start);
    return position ? std::optional(Subscript{Item::At, *position}) : std::nullopt;
  }

  Sizes& sizes_;
};

std::vector<TermId> bounds_of(const Items& items) {
  std::vector<TermId> bounds;
  const Node holder{.subscripts = items};
  for_each_argument(holder, [&](TermId bound) { bounds.push_back(bound); });
  return bounds;
}

/// Whether `after` has at most `allowed` more operators than `before`. Mostly the few that lie
/// above `before` settle that, so a chain of slices does not count its long bounds again at each
/// link.
bool grows_by_at_most(const rules::Terms& terms, const std::vector<TermId>& before,
                      const std::vector<TermId>& after, std::size_t allowed) {
  std::set<TermId> seen(before.begin(), before.end());
  std::size_t added = 0;
  for (const TermId root : after) {
    backend::post_order(
        terms, root, [&](TermId id) { return arity(terms[id].op) == 0 || seen.contains(id); },
        [&](TermId id) { added += seen.insert(id).second ? 1 : 0; });
  }
  return added <= allowed || terms.size(after) <= terms.size(before) + allowed;
}

class Cleaner {
 public:
  Cleaner(Sizes& sizes, const Program& program, Node& node)
      : sizes_(sizes), program_(program), node_(node) {}

  /// Whether the node, once merged with its operand, does nothing.
  bool merge_and_test() {
    switch (node_.op) {
      case TensorOp::Index:
        tidy_slices();
        merge_slices();
        if (drop_whole_slices()) return true;
        merge_into_arange();
        return false;
      case TensorOp::Transpose:
        return merge_transposes() || ends_where_it_began();
      case TensorOp::Reshape:
        if (const NodeId first = earliest_in_same_order(sizes_, program_, node_); first != kNoNode)
          node_.operands[0] = first;
        if (operand().op == TensorOp::Reshape) skip_operand();
        return keeps_shape();
      case TensorOp::BroadcastTo:
      case TensorOp::Tile:
      case TensorOp::Pad:
        return keeps_shape();
      case TensorOp::Cast:
        return true;
      default:
        return false;
    }
  }

  [[nodiscard]] const Node& operand() const { return program_.nodes[node_.operands[0]]; }

 private:
  void skip_operand() { node_.operands[0] = operand().operands[0]; }
  bool same(TermId a, TermId b) { return sizes_.holds(sizes_.equal(a, b)); }

  bool keeps_shape() {
    return operand().type.shape && node_.type.shape &&
           std::ranges::equal(shape_of(operand()), shape_of(node_),
                              [&](TermId a, TermId b) { return same(a, b); });
  }

  bool merge_transposes() {
    if (!node_.type.shape) return false;
    const std::size_t rank = node_.type.shape->size();
    const auto order_of = [&](const Node& node) {
      Axes order = axes_of(node, rank);
      if (!node.axes) std::ranges::reverse(order);
      return order;
    };
    Axes order = order_of(node_);
    if (operand().op == TensorOp::Transpose) {
      const Axes earlier = order_of(operand());
      for (std::size_t& axis : order) axis = earlier[axis];
      node_.axes.emplace(order.begin(), order.end());
      skip_operand();
    }
    return std::ranges::is_sorted(order);
  }

  bool ends_where_it_began() {
    const NodeId first = earliest_in_same_order(sizes_, program_, node_);
    if (first == kNoNode) return false;
    const NodeId own = std::exchange(node_.operands[0], first);
    const auto is_it = [&] {
      return keeps_shape() && operand().type.element == node_.type.element &&
             !may_be_number(operand().type);
    };
    if (is_it()) return true;
    if (operand().op == TensorOp::Reshape) skip_operand();
    if (is_it()) return true;
    node_.operands[0] = own;
    return false;
  }

  /// A forward slice of an `arange` that rises is another, unless its bounds would grow.
  void merge_into_arange() {
    const Node& range = operand();
    if (range.op != TensorOp::Arange || range.computes_in != DType::I64 || range.may_fail ||
        node_.subscripts.size() != 1 || node_.subscripts[0].kind != Item::Slice) {
      return;
    }
    const Subscript slice = node_.subscripts[0];
    const auto is = [&](TermId term, Op op, std::int64_t number) {
      return sizes_.holds(sizes_.compare(term, op, number));
    };
    const auto or_else = [&](TermId term, std::int64_t number) {
      return term == kNoTerm ? sizes_.integer(number) : term;
    };
    const TermId step = range.sizes[2];
    const auto item = [&](TermId index) {
      return sizes_.add(range.sizes[0], sizes_.mul(index, step));
    };
    const TermId first = or_else(slice.start, 0);
    if (!is(step, Op::Gt, 0) || !is(or_else(slice.step, 1), Op::Gt, 0) || !is(first, Op::Ge, 0))
      return;
    std::vector bounds{item(first), range.sizes[1], sizes_.mul(step, or_else(slice.step, 1))};
    if (slice.stop != kNoTerm && is(slice.stop, Op::Ge, 0)) {
      bounds[1] = sizes_.apply(Op::Min, bounds[1], item(slice.stop));
    } else if (slice.stop != kNoTerm) {
      if (!is(slice.stop, Op::Lt, 0)) return;
      bounds[1] = sizes_.sub(bounds[1], sizes_.mul(sizes_.apply(Op::Neg, slice.stop), step));
    }
    // A bound beyond int64 would be an error, which the slice does not make.
    const auto fits = [&](TermId bound) {
      constexpr std::int64_t kFar = std::int64_t{1} << 62U;
      if (arity(sizes_.terms()[bound].op) == 0 || std::ranges::count(range.sizes, bound) > 0)
        return true;
      return !sizes_.terms()[bound].may_fail && is(bound, Op::Ge, -kFar) &&
             (is(bound, Op::Le, kFar) || sizes_.holds(sizes_.at_most(bound, range.sizes[1])));
    };
    if (slice.stop != kNoTerm && !fits(item(slice.stop))) return;
    std::vector<TermId> before = bounds_of({slice});
    before.insert(before.end(), range.sizes.begin(), range.sizes.end());
    if (!std::ranges::all_of(bounds, fits) || !grows_by_at_most(sizes_.terms(), before, bounds, 1))
      return;
    node_ = {.op = TensorOp::Arange,
             .sizes = bounds,
             .dtype = DType::I64,
             .type = node_.type,
             .computes_in = DType::I64};
  }

  /// Writes a slice that takes a whole axis in order as `:`. Length alone would not tell it from
  /// a reversal.
  void tidy_slices() {
    Items& items = node_.subscripts;
    const std::optional<Extents>& from = operand().type.shape;
    if (from) items = expand_subscripts(items, from->size());
    std::size_t read = 0;
    std::size_t written = 0;
    for (Subscript& item : items) {
      if (item.kind == Item::Slice && !is_whole(item)) {
        if (item.step != kNoTerm && sizes_.literal(item.step) == 1) item.step = kNoTerm;
        const bool in_order = item.step == kNoTerm;
        if (in_order && item.start != kNoTerm && sizes_.literal(item.start) == 0) {
          item.start = kNoTerm;
        }
        if (in_order && from && same((*from)[read], shape_of(node_)[written])) {
          item = {};
          node_.firsts[read] = sizes_.integer(0);
        }
      }
      read += item.kind == Item::NewAxis ? 0 : 1;
      written += item.kind == Item::At ? 0 : 1;
    }
  }

  /// Gives up on an ellipsis, which is left only where the rank is unknown.
  std::optional<Items> merged_items(Items inner, std::span<const Subscript> outer) {
    const auto is_ellipsis = [](const Subscript& item) { return item.kind == Item::Ellipsis; };
    if (std::ranges::any_of(inner, is_ellipsis) || std::ranges::any_of(outer, is_ellipsis) ||
        std::ranges::count(inner, Item::NewAxis, &Subscript::kind) > 0) {
      return std::nullopt;
    }
    std::size_t at = 0;
    for (const Subscript& item : outer) {
      while (at < inner.size() && inner[at].kind == Item::At) ++at;
      if (item.kind == Item::NewAxis || at == inner.size()) {
        inner.insert(inner.begin() + static_cast<std::ptrdiff_t>(at++), item);
        continue;
      }
      const std::optional<Subscript> merged = SliceMerger(sizes_).merge(inner[at], item);
      if (!merged) return std::nullopt;
      inner[at++] = *merged;
    }
    return inner;
  }

  void merge_slices() {
    if (operand().op != TensorOp::Index || operand().may_fail) return;
    Items inner = operand().subscripts;
    const std::optional<Extents>& source = program_.nodes[operand().operands[0]].type.shape;
    if (source) inner = expand_subscripts(inner, source->size());
    std::optional<Items> merged = merged_items(inner, node_.subscripts);
    Items both = inner;
    both.insert(both.end(), node_.subscripts.begin(), node_.subscripts.end());
    if (!merged) return;
    // One operator goes, so the bounds may grow by one; literals that did not fold overflowed.
    const bool on_literals = std::ranges::all_of(
        bounds_of(both), [&](TermId bound) { return sizes_.literal(bound).has_value(); });
    if (!grows_by_at_most(sizes_.terms(), bounds_of(both), bounds_of(*merged), on_literals ? 0 : 1))
      return;
    node_.subscripts = std::move(*merged);
    skip_operand();
    if (source) node_.firsts = first_positions(sizes_, *source, node_.subscripts);
    tidy_slices();
  }

  /// Whether nothing else is left.
  bool drop_whole_slices() {
    Items& items = node_.subscripts;
    const bool open = std::ranges::count(items, Item::Ellipsis, &Subscript::kind) > 0;
    while (!open && !items.empty() && is_whole(items.back())) items.pop_back();
    return items.empty();
  }

  Sizes& sizes_;
  const Program& program_;
  Node& node_;
};

}  // namespace

NodeId clean_up(Sizes& sizes, const Program& program, Node& node) {
  if (node.operands.empty() || node.may_fail) return kNoNode;
  Cleaner cleaner(sizes, program, node);
  if (!cleaner.merge_and_test()) return kNoNode;
  const TensorType& before = cleaner.operand().type;
  // Each of these makes a Python number an array.
  if (before.element != node.type.element || may_be_number(before)) return kNoNode;
  if (before == node.type) return node.operands[0];
  node = {.op = TensorOp::SpecifyShape,
          .operands = {node.operands[0]},
          .sizes = shape_of(node),
          .type = node.type,
          .computes_in = node.computes_in};
  return kNoNode;
}

bool is_alias(const Program& program, const Node& node) {
  if (node.op != TensorOp::SpecifyShape) return false;
  const TensorType& before = program.nodes[node.operands[0]].type;
  return before.shape && before.element == node.type.element && !may_be_number(before);
}

}  // namespace shapesat::frontend
