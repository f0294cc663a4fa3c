#include "frontend/read/subscripts.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <utility>

#include "frontend/read/updates.h"
#include "frontend/tensor/families/indexing.h"

namespace shapesat::frontend {
namespace {

using Kind = Value::Kind;
using rules::Op;

Subscript to_subscript(Builder& builder, const Item& item) {
  const auto bound = [&](const Value& value) {
    return value.is(Kind::None) ? kNoTerm : to_integer(builder, value);
  };
  if (item.is_slice) {
    return {Subscript::Kind::Slice, bound(item.start), bound(item.stop), bound(item.step)};
  }
  if (item.start.is(Kind::None)) return {Subscript::Kind::NewAxis};
  if (item.start.is(Kind::Ellipsis)) return {Subscript::Kind::Ellipsis};
  const Value& index = item.start;
  if (may_be_bool(builder, index) ||
      (index.is(Kind::Tensor) && builder[index.node].type.element == Element{DType::Bool})) {
    reject(builder, "a bool or a mask is not supported as an index: write `int(...)` or `where`");
  }
  return {Subscript::Kind::At, to_integer(builder, index)};
}

bool is_array(const Builder& builder, const Item& item) {
  const Value& index = item.start;
  return !item.is_slice && (index.is(Kind::Tuple) || (index.is(Kind::Tensor) &&
                                                      builder[index.node].type.shape != Extents{}));
}

NodeId to_indices(Builder& builder, const Value& index) {
  const bool is_empty = index.is(Kind::Tuple) && index.items.empty();
  const NodeId indices =
      is_empty ? to_array(builder, index, DType::I64) : to_tensor(builder, index);
  if (builder[indices].type.element.value_or(Element{DType::Bool}).dtype == DType::Bool) {
    reject(builder, "an index must be known to hold integers; for a mask, write `where`");
  }
  return indices;
}

Value take_along(Builder& builder, NodeId base, const Value& index, std::size_t axis) {
  return tensor(builder, {.op = TensorOp::Take,
                          .operands = {base, to_indices(builder, index)},
                          .axes = {{static_cast<std::int64_t>(axis)}},
                          .is_pythons = axis > 0});
}

/// The axis that the array of indices at `position` reads, once the other `items` are applied.
std::size_t axis_of_array(Builder& builder, NodeId base, std::span<const Subscript> items,
                          std::size_t position) {
  const auto is_at = [](const Subscript& item) { return item.kind == Subscript::Kind::At; };
  std::size_t first = position;
  std::size_t end = position + 1;
  while (first > 0 && is_at(items[first - 1])) --first;
  while (end < items.size() && is_at(items[end])) ++end;
  if (std::ranges::any_of(items.first(first), is_at) ||
      std::ranges::any_of(items.subspan(end), is_at)) {
    reject(builder,
           "NumPy moves the axes of an index array that a slice parts from an integer: "
           "index in two steps, as in `x[i][:, ids]`");
  }
  if (std::ranges::count(items.first(first), Subscript::Kind::Ellipsis, &Subscript::kind) == 0) {
    return first;
  }
  if (!builder[base].type.shape) reject(builder, "this needs a known rank: declare one");
  const std::size_t rank = shape_of(builder[base]).size();
  return first - 1 + rank - std::min(rank, axes_indexed(items));
}

Value index_tensor(Builder& builder, const Value& base, std::span<const Item> items) {
  if (items.size() == 1 && !items[0].is_slice && items[0].start.is(Kind::Tensor)) {
    const Value taken = take_along(builder, base.node, items[0].start, 0);
    const bool is_view =
        !is_array(builder, items[0]) && builder[taken.node].type.shape != Extents{};
    return is_view ? as_view(builder, taken, base) : taken;
  }
  Node node{.op = TensorOp::Index, .operands = {base.node}};
  const Item* array = nullptr;
  for (const Item& item : items) {
    if (is_array(builder, item) && std::exchange(array, &item) != nullptr) {
      reject(builder, "only one index can be an array: write `take` on the flattened tensor");
    }
    node.subscripts.push_back(array == &item ? Subscript{} : to_subscript(builder, item));
  }
  const auto ellipses =
      std::ranges::count(node.subscripts, Subscript::Kind::Ellipsis, &Subscript::kind);
  if (ellipses > 1) reject(builder, "an index can have only one `...`");
  if (array != nullptr) {
    const auto position = static_cast<std::size_t>(array - items.data());
    const std::size_t axis = axis_of_array(builder, base.node, node.subscripts, position);
    const bool is_whole = std::ranges::count(node.subscripts, Subscript{}) == std::ssize(items) &&
                          axis + 1 == items.size();
    return take_along(builder, is_whole ? base.node : builder.build(std::move(node)), array->start,
                      axis);
  }
  Value result = tensor(builder, std::move(node));
  const bool is_scalar = builder[result.node].type.shape == Extents{} && ellipses == 0;
  if (is_scalar && !builder.is_pytorch()) return result;
  result = as_view(builder, result, base);
  give_memory(builder, result, /*at_any_rank=*/true);
  return result;
}

Value slice_tuple(Builder& builder, const Value& base, const Item& item) {
  const auto fixed = [&](const Value& value) {
    return value.is(Kind::None) ? kNoTerm : builder.integer(to_constant(builder, value));
  };
  const std::array slice{
      Subscript{Subscript::Kind::Slice, fixed(item.start), fixed(item.stop), fixed(item.step)}};
  const Extents shape{builder.integer(std::ssize(base.items))};
  const std::int64_t count = to_constant(builder, scalar(index_shape(builder, shape, slice)[0]));
  const std::int64_t first =
      to_constant(builder, scalar(first_positions(builder, shape, slice)[0]));
  const std::int64_t step = item.step.is(Kind::None) ? 1 : to_constant(builder, item.step);
  std::vector<Value> items;
  for (std::int64_t i = 0; i < count; ++i) {
    items.push_back(base.items[static_cast<std::size_t>(first + i * step)]);
  }
  return tuple_like(builder, std::move(items), base);
}

Value index_tuple(Builder& builder, const Value& base, const Value& index) {
  const std::array at{Subscript{Subscript::Kind::At, to_integer(builder, index)}};
  const std::int64_t count = std::ssize(base.items);
  const Extents shape{builder.integer(count)};
  if (count == 0) builder.refuse({"an empty tuple or shape has no items"});
  builder.require(builder.both(builder.compare(at[0].start, Op::Ge, -count),
                               builder.compare(at[0].start, Op::Lt, count)),
                  {fmt::format("the index must lie within the {} items", count)});
  const TermId position = first_positions(builder, shape, at)[0];
  if (const auto known = builder.constant(position); known && *known >= 0 && *known < count) {
    return base.items[static_cast<std::size_t>(*known)];
  }
  builder.spend(base.items.size());
  TermId chosen = kNoTerm;
  Value result = base.items[0];
  for (std::int64_t i = count; i-- > 0;) {
    const Value& item = base.items[static_cast<std::size_t>(i)];
    if (!item.is(Kind::Scalar)) reject(builder, "this index must be known before the program runs");
    join_classes(builder, result, item);
    chosen = chosen == kNoTerm
                 ? item.term
                 : builder.choose(builder.compare(position, Op::Eq, i), item.term, chosen);
  }
  result.term = chosen;
  return result;
}

}  // namespace

Value as_receiver(Builder& builder, const Value& base) {
  if (base.is(Kind::Scalar) && !base.number.may_be_pythons) return tensor(to_tensor(builder, base));
  if (!base.is(Kind::Tensor) || !may_be_number(builder[base.node].type)) return base;
  if (builder[base.node].type.element) {
    reject(builder, "a Python number is no tensor: write `array(...)` around it");
  }
  Value checked = base;
  checked.node = builder.build({.op = TensorOp::Index,
                                .operands = {base.node},
                                .subscripts = {{Subscript::Kind::Ellipsis}},
                                .is_pythons = true,
                                .may_fail = true});
  return checked;
}

Value subscript(Builder& builder, const Value& base, std::span<const Item> items, bool has_comma) {
  const Value& first = items[0].start;
  const bool is_alone = items.size() == 1 && !items[0].is_slice && !has_comma;
  if (base.is(Kind::Tensor) || !base.number.may_be_pythons) {
    Value receiver = as_receiver(builder, base);
    static_cast<void>(to_tensor(builder, receiver));
    if (is_alone && first.is(Kind::Ellipsis) && receiver != base) return receiver;
    if (is_alone && first.sequence == Sequence::Either) {
      reject(builder,
             "a list picks rows and a tuple one element: write `list(...)` or `tuple(...)`");
    }
    if (!is_alone || !first.is(Kind::Tuple) || first.sequence != Sequence::Tuple) {
      return index_tensor(builder, receiver, items);
    }
    builder.spend(first.items.size());
    std::vector<Item> parts;
    for (const Value& part : first.items) parts.push_back({.start = part});
    return index_tensor(builder, receiver, parts);
  }
  if (!base.is(Kind::Tuple) && !base.is(Kind::OpenShape)) {
    reject(builder, "a tensor or a tuple to index", base);
  }
  refuse_iterator(builder, base);
  if (items.size() > 1 || has_comma) reject(builder, "a tuple or a shape takes one index");
  if (base.is(Kind::Tuple)) {
    return items[0].is_slice ? slice_tuple(builder, base, items[0])
                             : index_tuple(builder, base, items[0].start);
  }
  if (items[0].is_slice)
    reject(builder, "a shape of unknown rank cannot be sliced: declare a rank");
  const std::int64_t axis = to_constant(builder, items[0].start);
  return scalar(builder.query(base.node, Probe::Kind::Extent, axis, base.opts_out));
}

}  // namespace shapesat::frontend
