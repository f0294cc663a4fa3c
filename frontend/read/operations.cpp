#include "frontend/read/operations.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <utility>

#include "frontend/limits.h"
#include "frontend/read/dtype_names.h"
#include "frontend/tensor/operators.h"

namespace shapesat::frontend {
namespace {

using Kind = Value::Kind;
using rules::Op;
using rules::Operator;

/// The one from `first` to `last` that is written as `op`.
std::optional<TensorOp> find_operator(Operator op, TensorOp first, TensorOp last) {
  for (auto i = static_cast<int>(first); i <= static_cast<int>(last); ++i) {
    if (operator_of(static_cast<TensorOp>(i)).name == symbol(op)) return static_cast<TensorOp>(i);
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
  // Only a dtype converts what it is compared with. A class, such as `float`, equals only itself.
  const auto converts = [](const Value& side) { return side.is(Kind::DType) && side.text.empty(); };
  if (!converts(a) && !converts(b)) return builder.boolean(false);
  if (b.node == kNoNode && a.is(Kind::None)) return has_dtype(builder, b, DType::F64);
  if (b.node == kNoNode) return has_dtype(builder, a, to_dtype(builder, b).value_or(DType::F64));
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
  builder.scope().abandon(depth);
  return same;
}

TermId same_value(Builder& builder, const Value& a, const Value& b) {
  for (const Value* side : {&a, &b}) {
    if (side->is(Kind::Unusable)) reject(builder, "a number", *side);
    require_exact(builder, *side);
  }
  const auto is_numpys = [](const Value& side) {
    return side.is(Kind::Tensor) || side.number.may_be_numpys;
  };
  if ((is_numpys(a) && is_shape(b)) || (is_numpys(b) && is_shape(a))) {
    reject(builder, "NumPy would compare each item here: write `array(...)` around the tuple");
  }
  for (const Value* side : {&a, &b}) {
    if (!side->is(Kind::Tensor)) continue;
    if (builder[side->node].type.shape != Extents{}) reject(builder, "a number", *side);
    return to_condition(builder, binary_operation(builder, Operator::Eq, a, b));
  }
  if (a.is(Kind::Scalar) && b.is(Kind::Scalar)) return builder.equal(a.term, b.term);
  const bool swap = b.node != kNoNode && a.node == kNoNode;
  const Value& first = swap ? b : a;
  const Value& second = swap ? a : b;
  if (a.is(Kind::DType) || b.is(Kind::DType)) return same_dtype(builder, first, second);
  if (a.is(Kind::None) || b.is(Kind::None)) return builder.boolean(a == b);
  if (a.is(Kind::Device) || b.is(Kind::Device)) return same_device(builder, first, second);
  if (!is_shape(a) || !is_shape(b)) return builder.boolean(a == b);
  if (a.sequence > Sequence::List || b.sequence > Sequence::List) {
    reject(builder,
           "in Python this need not be a list or a tuple here; compare `tuple(...)` of it");
  }
  if (a.sequence != b.sequence) {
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
  if (a.sequence > Sequence::List || b.sequence > Sequence::List) {
    reject(builder, "in Python this need not be a list or a tuple here: write `tuple(...)` of it");
  }
  if (op == Operator::Mul && a.is(Kind::Tuple)) return repeat(builder, a, b);
  if (op == Operator::Mul && b.is(Kind::Tuple)) return repeat(builder, b, a);
  if (op >= Operator::Lt && op <= Operator::Ge && is_shape(a) && is_shape(b)) {
    reject(builder, "tuples have no order here: compare their items, as in `a[0] < b[0]`");
  }
  if (op != Operator::Add || !a.is(Kind::Tuple))
    reject(builder, "a number or a tensor", a.is(Kind::Scalar) ? b : a);
  if (!b.is(Kind::Tuple)) reject(builder, "a tuple to add to a tuple", b);
  if (a.sequence != b.sequence) {
    builder.refuse({"a list and a tuple or a shape do not add: write `list(...)` or `tuple(...)`"});
  }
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
  Value folded = value;
  folded.term = builder.integer(*power);
  return to_tensor(builder, folded);
}

/// `value` as one operand of `op`. Its class counts only where it can change the result's dtype.
Value as_operand(Builder& builder, Operator op, Value value, const Value& other) {
  const std::optional<Element> element =
      other.is(Kind::Tensor) ? builder[other.node].type.element : std::nullopt;
  const DType dtype = element.value_or(Element{DType::Bool}).dtype;
  if (dtype != DType::Bool || op == Operator::TrueDiv) value.number.may_be_bool = false;
  if (value.number.may_be_pythons &&
      (element == Element{DType::I64} || element == Element{DType::F64})) {
    value.number.may_be_numpys = false;
  }
  const bool compares = op >= Operator::Lt && op <= Operator::Ne;
  if (is_float(dtype) || op == Operator::TrueDiv || compares) value.is_unsigned = false;
  if (value.is(Kind::Tuple) && other.is(Kind::Tensor)) {
    const TensorType& type = builder[other.node].type;
    if (may_be_number(type) || (op == Operator::Mul && type.shape == Extents{})) {
      reject(builder,
             "Python repeats a sequence, or fails, here: write `int(...)` for a count, or "
             "`array(...)` around the sequence");
    }
  }
  return value;
}

}  // namespace

Value unary_operation(Builder& builder, Operator op, const Value& a) {
  if (op == Operator::Not) return scalar(builder.negate(to_condition(builder, a)));
  if (!a.is(Kind::Tensor)) reject(builder, "a number or a tensor", a);
  const NodeId node = to_tensor(builder, a);
  const std::optional<TensorOp> found = find_operator(op, TensorOp::Neg, TensorOp::Invert);
  if (!found && builder[node].type.element.value_or(Element{DType::Bool}).dtype == DType::Bool) {
    reject(builder, "unary `+` does not take what may be bools: drop it");
  }
  if (op == Operator::Neg && builder[a.node].op == TensorOp::Real) {
    return tensor(builder.add_real(-builder[a.node].real));
  }
  return found ? tensor(builder.build({.op = *found, .operands = {node}})) : tensor(node);
}

Value binary_operation(Builder& builder, Operator op, const Value& a, const Value& b) {
  const bool on_tensors = a.is(Kind::Tensor) || b.is(Kind::Tensor);
  const bool equates = op == Operator::Eq || op == Operator::Ne;
  if ((op >= Operator::Is && op <= Operator::NotIn) || (equates && !on_tensors)) {
    const TermId related = relation(builder, op, a, b);
    const bool negated = op == Operator::Ne || op == Operator::IsNot || op == Operator::NotIn;
    return scalar(negated ? builder.negate(related) : related);
  }
  if (!on_tensors && !(a.is(Kind::Scalar) && b.is(Kind::Scalar)))
    return on_tuples(builder, op, a, b);
  const std::optional<TensorOp> found = find_operator(op, TensorOp::Add, TensorOp::MatMul);
  if (!found)
    reject(builder,
           fmt::format("`{}` on tensors is not supported: write `*` or `//` and a power of two",
                       symbol(op)));
  const NodeId left = to_tensor(builder, as_operand(builder, op, a, b));
  const Value second = as_operand(builder, op, b, a);
  const NodeId right =
      op == Operator::Pow ? exponent(builder, left, second) : to_tensor(builder, second);
  const NodeId result = builder.build({.op = *found, .operands = {left, right}});
  const bool is_pythons_bool = builder[result].type.element == Element{DType::Bool, true};
  return is_pythons_bool ? scalar(to_item(builder, result, DType::Bool)) : tensor(result);
}

NumberClass class_of_result(const NumberClass& a, const NumberClass& b, bool may_wrap) {
  const bool may_be_numpys = a.may_be_numpys || b.may_be_numpys;
  return {.may_be_pythons = a.may_be_pythons && b.may_be_pythons,
          .may_be_numpys = may_be_numpys,
          .may_wrap = may_be_numpys && may_wrap};
}

Value fold_items(Builder& builder, Operator op, const Value& items, Value start) {
  if (items.is(Kind::OpenShape) && op == Operator::Mul) {
    return scalar(builder.query(items.node, Probe::Kind::Size));
  }
  if (!items.is(Kind::Tuple)) reject(builder, "a tuple or a shape", items);
  builder.spend(items.items.size());
  for (const Value& item : items.items) {
    if (!start.is(Kind::Scalar) || !item.is(Kind::Scalar)) {
      start = binary_operation(builder, op, start, item);
      continue;
    }
    start.number = class_of_result(start.number, item.number, true);
    start.term = builder.apply(op == Operator::Mul ? Op::Mul : Op::Add, start.term,
                               to_integer(builder, item));
  }
  return start;
}

Value to_float(Builder& builder, const Value& number) {
  if (is_python_float(builder, number)) return number;
  if (number.is(Kind::Tensor)) {
    return tensor(builder, {.op = TensorOp::Cast,
                            .operands = {to_number(builder, number.node)},
                            .dtype = DType::F64,
                            .is_pythons = true});
  }
  require_exact(builder, number);
  const TermId value = to_integer(builder, number);
  if (const auto known = builder.literal(value)) {
    return tensor(builder.add_real(static_cast<double>(*known)));
  }
  return binary_operation(builder, Operator::Mul, scalar(value), tensor(builder.add_real(1)));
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
  refuse_iterator(builder, value);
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
  return tuple(builder, std::move(counters), Sequence::Range);
}

}  // namespace shapesat::frontend
