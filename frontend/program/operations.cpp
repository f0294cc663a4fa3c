#include "frontend/program/operations.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <utility>

#include "frontend/program/calls.h"
#include "frontend/program/operators.h"
#include "rules/text/advice.h"

namespace shapesat::frontend {
namespace {

using Kind = Value::Kind;
using rules::Op;
using rules::Operator;

constexpr auto kAttributes = std::to_array<std::string_view>(
    {"shape", "ndim", "size", "is_cuda", "T", "mT", "dtype", "device", "itemsize", "nbytes"});

std::optional<TensorOp> find_operator(Operator op, Notation notation) {
  for (int i = 0; i <= static_cast<int>(TensorOp::MatMul); ++i) {
    const TensorOperator& entry = operator_of(static_cast<TensorOp>(i));
    if (entry.notation == notation && entry.name == symbol(op)) return static_cast<TensorOp>(i);
  }
  return std::nullopt;
}

bool is_shape(const Value& value) { return value.is(Kind::Tuple) || value.is(Kind::OpenShape); }

TermId has_dtype(Builder& builder, const Value& value, DType dtype) {
  if (value.node == kNoNode || !value.is(Kind::DType)) {
    return builder.boolean(to_dtype(builder, value) == dtype);
  }
  return builder.query(value.node, Probe::Kind::HasDType, static_cast<std::int64_t>(dtype));
}

TermId same_dtype(Builder& builder, const Value& a, const Value& b) {
  if (a == b) return builder.boolean(true);
  if (b.node == kNoNode) return has_dtype(builder, a, to_dtype(builder, b).value_or(DType{}));
  TermId same = builder.boolean(false);
  for (int i = 0; i <= static_cast<int>(DType::F64); ++i) {
    const TermId first = has_dtype(builder, a, static_cast<DType>(i));
    same = builder.either(same, builder.both(first, has_dtype(builder, b, static_cast<DType>(i))));
  }
  return same;
}

/// A plain `cuda` matches any GPU.
TermId same_device(Builder& builder, const Value& a, const Value& b) {
  if (a.node == kNoNode) {
    return builder.boolean(meet(to_device(builder, a), to_device(builder, b)).has_value());
  }
  const auto on_gpu = [&](NodeId node, int gpu) {
    return builder.query(node, Probe::Kind::OnGpu, gpu);
  };
  if (!b.is(Kind::Device) || b.node == kNoNode) {
    const Device device = to_device(builder, b);
    const TermId there = on_gpu(a.node, device.index.value_or(-1));
    return device.kind == Device::Kind::Cpu ? builder.negate(there) : there;
  }
  if (const auto gpu = builder[b.node].type.device.index) return on_gpu(a.node, *gpu);
  if (const auto gpu = builder[a.node].type.device.index) return on_gpu(b.node, *gpu);
  // A run uses one GPU at most.
  const TermId first = on_gpu(a.node, -1);
  return builder.equal(first, on_gpu(b.node, -1));
}

TermId same_as_open_shape(Builder& builder, const Value& open, const Value& other) {
  if (other.is(Kind::OpenShape)) {
    if (other.node == open.node) return builder.boolean(true);
    reject(builder, "two shapes of unknown rank cannot be compared: declare a rank");
  }
  const std::vector<TermId> wanted = to_integers(builder, other);
  TermId same = builder.compare(length(builder, open), Op::Eq, std::ssize(wanted));
  const std::size_t depth = builder.scope().depth();
  if (builder.holds(builder.negate(same))) return builder.boolean(false);
  builder.scope().open_branch(same, true);
  for (std::int64_t axis = 0; const TermId extent : wanted) {
    const TermId found = builder.query(open.node, Probe::Kind::Extent, axis++, open.opts_out);
    same = builder.both(same, builder.equal(found, extent));
  }
  // Its only checks are that the axes exist, which the rank ensures.
  builder.scope().close(depth);
  return same;
}

TermId same_value(Builder& builder, const Value& a, const Value& b) {
  for (const Value* side : {&a, &b}) {
    if (side->is(Kind::Tensor) || side->is(Kind::Unusable)) reject(builder, "a number", *side);
  }
  if (a.is(Kind::Scalar) && b.is(Kind::Scalar)) return builder.equal(a.term, b.term);
  if (a.is(Kind::None) || b.is(Kind::None)) return builder.boolean(a == b);
  const bool swap = b.node != kNoNode && a.node == kNoNode;
  const Value& first = swap ? b : a;
  const Value& second = swap ? a : b;
  if (a.is(Kind::DType) || b.is(Kind::DType)) return same_dtype(builder, first, second);
  if (a.is(Kind::Device) || b.is(Kind::Device)) return same_device(builder, first, second);
  if (!is_shape(a) || !is_shape(b)) return builder.boolean(a == b);
  if (a.is_vague || b.is_vague) {
    reject(builder,
           "in Python this need not be a list or a tuple here; compare `tuple(...)` of it");
  }
  if (a.is_list != b.is_list) {
    builder.warn(builder.place(),
                 "in Python a list never equals a tuple or a shape; write `(...)`");
    return builder.boolean(false);
  }
  builder.spend(a.items.size());
  if (first.is(Kind::OpenShape)) return same_as_open_shape(builder, first, second);
  TermId same = builder.boolean(a.items.size() == b.items.size());
  for (std::size_t i = 0; i < a.items.size() && builder.literal(same) != 0; ++i) {
    same = builder.both(same, same_value(builder, a.items[i], b.items[i]));
  }
  return same;
}

TermId relation(Builder& builder, Operator op, const Value& a, const Value& b) {
  for (const Value* side : {&a, &b}) {
    if (side->is(Kind::Scalar)) builder.scope().evaluate(side->term, builder.place());
  }
  if (op == Operator::Eq || op == Operator::Ne) return same_value(builder, a, b);
  if (op == Operator::Is || op == Operator::IsNot) {
    if (!b.is(Kind::None)) reject(builder, "`is` takes only `None`: write `==`");
    return builder.boolean(a.is(Kind::None));
  }
  if (!b.is(Kind::Tuple)) reject(builder, "a tuple after `in`", b);
  builder.spend(b.items.size());
  TermId found = builder.boolean(false);
  for (const Value& item : b.items) found = builder.either(found, same_value(builder, a, item));
  return found;
}

Value repeat(Builder& builder, const Value& sequence, const Value& times) {
  const std::int64_t count = to_constant(builder, times);
  const std::size_t weight = sequence.items.weight();
  const auto copies = static_cast<std::size_t>(weight == 0 ? 0 : std::max<std::int64_t>(count, 0));
  check_item_count(builder, std::min(copies, kMaxItems + 1) * weight);
  std::vector<Value> items;
  items.reserve(copies * sequence.items.size());
  for (std::size_t i = 0; i < copies; ++i) {
    items.insert(items.end(), sequence.items.begin(), sequence.items.end());
  }
  return tuple_like(builder, std::move(items), sequence);
}

Value on_tuples(Builder& builder, Operator op, const Value& a, const Value& b) {
  if (op == Operator::Mul && a.is(Kind::Tuple)) return repeat(builder, a, b);
  if (op == Operator::Mul && b.is(Kind::Tuple)) return repeat(builder, b, a);
  if (op >= Operator::Lt && op <= Operator::Ge && is_shape(a) && is_shape(b)) {
    reject(builder, "tuples have no order here: compare their items, as in `a[0] < b[0]`");
  }
  if (op != Operator::Add || !a.is(Kind::Tuple))
    reject(builder, "a number or a tensor", a.is(Kind::Scalar) ? b : a);
  if (!b.is(Kind::Tuple)) reject(builder, "a tuple to add to a tuple", b);
  check_item_count(builder, a.items.weight() + b.items.weight());
  std::vector<Value> items;
  items.reserve(a.items.size() + b.items.size());
  items.insert(items.end(), a.items.begin(), a.items.end());
  items.insert(items.end(), b.items.begin(), b.items.end());
  return tuple_like(builder, std::move(items), a);
}

NodeId exponent(Builder& builder, NodeId base, const Value& value) {
  const auto holds_floats = [&](NodeId node) {
    return is_float(builder[node].type.element.value_or(Element{DType::I64}).dtype);
  };
  if (value.is(Kind::Tensor) && holds_floats(value.node)) return value.node;
  const auto power =
      value.is(Kind::Scalar) ? builder.constant(to_integer(builder, value)) : std::nullopt;
  if (!power && holds_floats(base)) return to_tensor(builder, value);
  if (!power) reject(builder, "`**` takes a literal exponent, unless one side is a float");
  if (*power < 0 && !holds_floats(base)) {
    reject(builder, "only a float has a negative power: write the exponent as one, as in `-1.0`");
  }
  return builder.add_scalar(builder.integer(*power));
}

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
  if (index.is(Kind::Tuple) || (index.is(Kind::Scalar) && builder.terms()[index.term].is_bool) ||
      (index.is(Kind::Tensor) && (builder[index.node].type.shape != Extents{} ||
                                  builder[index.node].type.element == Element{DType::Bool}))) {
    reject(builder, "advanced indexing is not supported here: write `take` or `where`");
  }
  return {Subscript::Kind::At, to_integer(builder, index)};
}

Value index_tensor(Builder& builder, NodeId base, std::span<const Item> items) {
  const Value& first = items[0].start;
  const bool alone = items.size() == 1 && !items[0].is_slice;
  if (alone && (first.is(Kind::Tensor) || first.is_list)) {
    const NodeId indices = to_tensor(builder, first);
    if (builder[indices].type.element.value_or(Element{DType::Bool}).dtype == DType::Bool) {
      reject(builder, "an index must be known to hold integers; for a mask, write `where`");
    }
    return tensor(
        builder.build({.op = TensorOp::Take, .operands = {base, indices}, .axes = {{0}}}));
  }
  Node node{.op = TensorOp::Index, .operands = {base}};
  if (alone && first.is(Kind::Tuple)) {
    builder.spend(first.items.size());
    for (const Value& part : first.items) {
      node.subscripts.push_back(to_subscript(builder, {.start = part}));
    }
  } else {
    for (const Item& item : items) node.subscripts.push_back(to_subscript(builder, item));
  }
  if (std::ranges::count(node.subscripts, Subscript::Kind::Ellipsis, &Subscript::kind) > 1) {
    reject(builder, "an index can have only one `...`");
  }
  return tensor(builder.build(std::move(node)));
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
  for (std::int64_t i = count; i-- > 0;) {
    const Value& item = base.items[static_cast<std::size_t>(i)];
    if (!item.is(Kind::Scalar)) reject(builder, "this index must be known before the program runs");
    chosen = chosen == kNoTerm
                 ? item.term
                 : builder.choose(builder.compare(position, Op::Eq, i), item.term, chosen);
  }
  return scalar(chosen);
}

}  // namespace

Value unary_operation(Builder& builder, Operator op, const Value& a) {
  if (op == Operator::Not) return scalar(builder.negate(to_condition(builder, a)));
  if (!a.is(Kind::Tensor)) reject(builder, "a number or a tensor", a);
  const std::optional<TensorOp> found = find_operator(op, Notation::Prefix);
  if (op == Operator::Neg && builder[a.node].op == TensorOp::Real) {
    return tensor(builder.add_real(-builder[a.node].real));
  }
  return found ? tensor(builder.build({.op = *found, .operands = {a.node}})) : a;
}

Value binary_operation(Builder& builder, Operator op, const Value& a, const Value& b) {
  const bool on_tensors = a.is(Kind::Tensor) || b.is(Kind::Tensor);
  const bool equates = op == Operator::Eq || op == Operator::Ne;
  if ((op >= Operator::Is && op <= Operator::NotIn) || (equates && !on_tensors)) {
    const TermId related = relation(builder, op, a, b);
    const bool negated = op == Operator::Ne || op == Operator::IsNot || op == Operator::NotIn;
    return scalar(negated ? builder.negate(related) : related);
  }
  if (!on_tensors) return on_tuples(builder, op, a, b);
  const std::optional<TensorOp> found = find_operator(op, Notation::Infix);
  if (!found)
    reject(builder,
           fmt::format("`{}` on tensors is not supported: write `*` or `//` and a power of two",
                       symbol(op)));
  const NodeId left = to_tensor(builder, a);
  const NodeId right = op == Operator::Pow ? exponent(builder, left, b) : to_tensor(builder, b);
  return tensor(builder.build({.op = *found, .operands = {left, right}}));
}

Value to_float(Builder& builder, const Value& number) {
  if (is_python_float(builder, number)) return number;
  const TermId value = to_integer(builder, number);
  if (const auto known = builder.literal(value)) {
    return tensor(builder.add_real(static_cast<double>(*known)));
  }
  return binary_operation(builder, Operator::Mul, scalar(value), tensor(builder.add_real(1)));
}

Value update_in_place(Builder& builder, const Value& a, const Value& result) {
  if (!a.is(Kind::Tensor)) return result;
  const TensorType kept = builder[a.node].type;
  const std::optional<Element> found = builder[result.node].type.element;
  // What has rank 0 is mostly a NumPy scalar, which is replaced and not updated.
  if (kept.shape == Extents{}) return result;
  if (!kept.element || !kept.shape || !found) {
    reject(builder, "an update needs the tensor's rank and dtype: write `x = x + y`");
  }
  const auto kind = [](DType dtype) {
    return dtype == DType::I64 ? DType::I32 : std::min(dtype, DType::F16);
  };
  if (kind(found->dtype) > kind(kept.element->dtype)) {
    builder.refuse({"an update cannot change the kind of dtype: write `x = x + y`"});
  }
  const NodeId same = builder.build(
      {.op = TensorOp::SpecifyShape, .operands = {result.node}, .sizes = *kept.shape});
  return tensor(to_array(builder, tensor(same), kept.element->dtype));
}

Value shape_value(Builder& builder, NodeId node, bool opts_out) {
  if (!builder[node].type.shape)
    return {.kind = Kind::OpenShape, .node = node, .opts_out = opts_out};
  std::vector<Value> extents;
  for (std::int64_t axis = 0; axis < std::ssize(shape_of(builder[node])); ++axis) {
    extents.push_back(scalar(builder.query(node, Probe::Kind::Extent, axis, opts_out)));
  }
  return tuple(builder, std::move(extents));
}

TermId length(Builder& builder, const Value& value) {
  if (value.is(Kind::Tuple)) return builder.integer(std::ssize(value.items));
  if (value.is(Kind::OpenShape)) {
    return builder.query(value.node, Probe::Kind::Rank, 0, value.opts_out);
  }
  if (!value.is(Kind::Tensor)) reject(builder, "a tensor or a tuple", value);
  return builder.query(value.node, Probe::Kind::Extent, 0);
}

std::array<TermId, 3> range_bounds(Builder& builder, const Value& arguments) {
  std::vector<TermId> bounds = to_integers(builder, arguments);
  if (bounds.empty() || bounds.size() > 3) reject(builder, "`range` takes 1 to 3 arguments");
  if (bounds.size() == 1) bounds.insert(bounds.begin(), builder.integer(0));
  bounds.resize(3, builder.integer(1));
  builder.require(builder.compare(bounds[2], Op::Ne, 0), {"a step must not be zero"});
  return {bounds[0], bounds[1], bounds[2]};
}

Value list_range(Builder& builder, TermId start, TermId step, std::int64_t count) {
  check_item_count(builder, static_cast<std::size_t>(count));
  std::vector<Value> counters;
  for (std::int64_t i = 0; i < count; ++i) {
    counters.push_back(scalar(builder.add(start, builder.mul(builder.integer(i), step))));
  }
  return tuple_like(builder, std::move(counters), {.is_list = true, .is_vague = true});
}

bool is_attribute(std::string_view name) { return std::ranges::count(kAttributes, name) > 0; }

Value attribute(Builder& builder, const Value& base, std::string_view name) {
  if (!base.is(Kind::Tensor)) reject(builder, fmt::format("a tensor before `.{}`", name), base);
  const NodeId node = base.node;
  if (name == "shape") return shape_value(builder, node, false);
  if (name == "ndim") return scalar(builder.query(node, Probe::Kind::Rank));
  if (name == "size") return scalar(builder.query(node, Probe::Kind::Size));
  if (name == "is_cuda") return scalar(builder.query(node, Probe::Kind::OnGpu, -1));
  if (name == "T") return tensor(builder.build({.op = TensorOp::Transpose, .operands = {node}}));
  const TensorType& type = builder[node].type;
  const bool folds = builder.scope().folds();
  if (name == "dtype") {
    if (folds && type.element) return {.kind = Kind::DType, .dtype = type.element->dtype};
    return {.kind = Kind::DType, .node = node};
  }
  if (name == "device") {
    const bool known = type.device.kind == Device::Kind::Cpu || type.device.index;
    if (folds && known) return {.kind = Kind::Device, .device = type.device};
    return {.kind = Kind::Device, .node = node};
  }
  if (name == "mT") {
    return call(builder, "swapaxes",
                {base, scalar(builder.integer(-1)), scalar(builder.integer(-2))});
  }
  if (name == "itemsize" || name == "nbytes") {
    const DType dtype = *to_dtype(builder, {.kind = Kind::DType, .node = node});
    const TermId bytes = builder.integer(static_cast<std::int64_t>(backend::width(dtype)));
    return scalar(name == "itemsize" ? bytes
                                     : builder.mul(bytes, builder.query(node, Probe::Kind::Size)));
  }
  if (find_method(name) != nullptr) {
    reject(builder, fmt::format("`{0}` is a method: write `.{0}()`", name));
  }
  reject(builder,
         fmt::format("unknown attribute `{}`{}", name, rules::suggestion(name, kAttributes)));
}

Value subscript(Builder& builder, const Value& base, std::span<const Item> items) {
  if (base.is(Kind::Tensor)) return index_tensor(builder, base.node, items);
  if (!is_shape(base)) reject(builder, "a tensor or a tuple to index", base);
  if (items.size() > 1) reject(builder, "a tuple or a shape takes one index");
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
