// Functions and methods that are a short way to write others.
#include <algorithm>
#include <array>
#include <utility>

#include "frontend/read/calls.h"
#include "frontend/read/dtype_names.h"
#include "frontend/read/operations.h"
#include "frontend/tensor/elements.h"

namespace shapesat::frontend {
namespace {

using Kind = Value::Kind;

Value number(Builder& builder, std::int64_t value) { return scalar(builder.integer(value)); }

Extents known_shape(Builder& builder, const Value& value) {
  const NodeId node = to_tensor(builder, value);
  if (!builder[node].type.shape) reject(builder, "this needs a known rank: declare one");
  builder.blame_operand(node);
  return shape_of(builder[node]);
}

Axes axes_in(Builder& builder, const Value& axes, std::size_t rank) {
  if (axes.is(Kind::None)) reject(builder, "an axis", axes);
  return resolve_axes(builder, *to_axes(builder, axes), rank);
}

std::size_t axis_in(Builder& builder, const Value& axis, std::size_t rank) {
  return resolve_axis(builder, to_constant(builder, axis), rank);
}

Value permuted(Builder& builder, const Value& operand, const Axes& order) {
  return tensor(builder, {.op = TensorOp::Transpose,
                          .operands = {to_tensor(builder, operand)},
                          .axes = std::vector<std::int64_t>(order.begin(), order.end())});
}

Value swapaxes(Builder& builder, Values args) {
  Axes order = axes_of({}, known_shape(builder, args[0]).size());
  const std::size_t first = axis_in(builder, args[1], order.size());
  std::swap(order[first], order[axis_in(builder, args[2], order.size())]);
  return permuted(builder, args[0], order);
}

Value moveaxis(Builder& builder, Values args) {
  const std::size_t rank = known_shape(builder, args[0]).size();
  const Axes sources = axes_in(builder, args[1], rank);
  const Axes destinations = axes_in(builder, args[2], rank);
  if (sources.size() != destinations.size()) builder.refuse({"each axis needs one destination"});
  Axes order(rank, rank);
  for (std::size_t i = 0; i < sources.size(); ++i) order[destinations[i]] = sources[i];
  for (std::size_t axis = 0; axis < rank; ++axis) {
    if (std::ranges::count(sources, axis) == 0) *std::ranges::find(order, rank) = axis;
  }
  return permuted(builder, args[0], order);
}

/// Whether the extents of some tensor include `factors`, whose product then fits int64.
bool is_part_of_a_shape(Builder& builder, Extents factors) {
  std::ranges::sort(factors);
  const std::vector<Node>& nodes = builder.program().nodes;
  return std::any_of(nodes.rbegin(), nodes.rend(), [&](const Node& node) {
    builder.spend(1);
    Extents shape = node.type.shape.value_or(Extents{});
    std::ranges::sort(shape);
    return std::ranges::includes(shape, factors);
  });
}

Value prod(Builder& builder, Values args) {
  if (args[0].is(Kind::Tensor)) reject(builder, "`prod` takes a tuple or a shape, not a tensor");
  if (args[0].is(Kind::OpenShape)) {
    Value size = scalar(builder.query(args[0].node, Probe::Kind::Size));
    size.number = kNumpys;
    return size;
  }
  const Extents factors = to_integers(builder, args[0]);
  if (factors.empty()) return tensor(to_array(builder, number(builder, 1), DType::F64));
  Value product = scalar(builder.product(factors));
  product.number = kNumpys;
  product.number.may_wrap = factors.size() > 1 && !is_part_of_a_shape(builder, factors);
  return product;
}

/// `all`, or else `any`.
template <bool kAll>
Value quantify(Builder& builder, Values args) {
  const auto is_scalar = [](const Value& item) { return item.is(Kind::Scalar); };
  if (args[0].is(Kind::Tuple) && args[1].is(Kind::None) && args[2].is(Kind::None) &&
      std::ranges::all_of(args[0].items, is_scalar)) {
    Value result = find_builtin(kAll ? "all" : "any")->apply(builder, args);
    result.number = kNumpys;
    return result;
  }
  const Value as_bools{.kind = Kind::DType, .dtype = DType::Bool};
  const auto flip = [&](const Value& bools) {
    return kAll ? unary_operation(builder, rules::Operator::Invert, bools) : bools;
  };
  const Value witnesses = flip(call(builder, "astype", {args[0], as_bools}));
  return flip(call(builder, "sum", {witnesses, args[1], as_bools, args[2]}));
}

Value divmod(Builder& builder, Values args) {
  const auto as_numpys = [&](const Value& number) { return tensor(to_tensor(builder, number)); };
  const Value a = as_numpys(args[0]);
  const Value b = as_numpys(args[1]);
  const bool on_numbers =
      may_be_number(builder[a.node].type) && may_be_number(builder[b.node].type);
  return find_builtin("divmod")->apply(
      builder, std::array{on_numbers ? tensor(to_array(builder, a, std::nullopt)) : a, b});
}

Value item(Builder& builder, Values args) {
  const NodeId node = args[0].is(Kind::Tensor) ? args[0].node : to_tensor(builder, args[0]);
  const DType dtype = *to_dtype(builder, {.kind = Kind::DType, .node = node});
  if (is_float(dtype)) return to_float(builder, tensor(to_rank_zero(builder, node)));
  return scalar(to_item(builder, node, dtype == DType::Bool ? dtype : DType::I64));
}

Value copy(Builder& builder, Values args) { return call(builder, "array", {args[0]}); }

Value clip(Builder& builder, Values args) {
  Value result = copy(builder, args);
  const DType own = builder[result.node].type.element.value_or(Element{}).dtype;
  // All three promote together, which two steps would not always do.
  std::vector<Element> elements;
  std::vector<Value> operands{result, args[1], args[2]};
  // A Python integer beyond that end of the dtype clips nothing.
  for (std::size_t i = 1; i < operands.size() && (own == DType::U8 || own == DType::I32); ++i) {
    Value& bound = operands[i];
    if (!bound.is(Kind::Scalar) || bound.number != NumberClass{} || may_be_bool(builder, bound))
      continue;
    const auto [low, high] = integer_range(own);
    bound.term = builder.apply(i == 1 ? rules::Op::Max : rules::Op::Min, to_integer(builder, bound),
                               builder.integer(i == 1 ? low : high));
  }
  std::vector<NodeId> nodes;
  for (Value& operand : operands) {
    if (operand.is(Kind::None)) continue;
    operand = tensor(nodes.emplace_back(to_tensor(builder, operand)));
    if (const auto element = builder[operand.node].type.element) elements.push_back(*element);
  }
  if (elements.size() == operands.size()) {
    builder.check_promotion(TensorOp::Maximum, nodes, promote(elements).dtype);
    result = tensor(to_array(builder, result, promote(elements).dtype));
  }
  for (std::size_t i = 1; i < operands.size(); ++i) {
    if (args[i].is(Kind::None)) continue;
    const bool is_low = i == 1;
    const auto is_beyond_bytes = [&] {
      const auto [low, high] = integer_range(DType::U8);
      return builder.holds(builder.compare(args[i].term, is_low ? rules::Op::Lt : rules::Op::Gt,
                                           is_low ? low : high));
    };
    // An unknown dtype may not hold such a bound, which `maximum` would then refuse.
    if (!builder[result.node].type.element && args[i].is(Kind::Scalar) && is_beyond_bytes()) {
      const auto beyond = is_low ? rules::Operator::Lt : rules::Operator::Gt;
      const Value is_outside = binary_operation(builder, beyond, result, operands[i]);
      result = call(builder, "where", {is_outside, operands[i], result});
    } else {
      result = call(builder, is_low ? "maximum" : "minimum", {result, operands[i]});
    }
  }
  return result;
}

/// The method. Without axes it is NumPy's too.
Value flatten(Builder& builder, Values args) {
  if (args[1].is(Kind::None) && args[2].is(Kind::None)) return call(builder, "flatten", {args[0]});
  if (args[1].text == "C") return call(builder, "flatten", {args[0]});
  if (args[1].text == "F") return call(builder, "flatten", {call(builder, "transpose", {args[0]})});
  const Extents shape = known_shape(builder, args[0]);
  const std::size_t first = args[1].is(Kind::None) ? 0 : axis_in(builder, args[1], shape.size());
  const std::size_t last =
      axis_in(builder, args[2].is(Kind::None) ? number(builder, -1) : args[2], shape.size());
  if (first > last) builder.refuse({"the first axis comes after the last"});
  Extents sizes(shape.data(), shape.data() + first);
  sizes.push_back(builder.product(std::span(shape).subspan(first, last - first + 1)));
  sizes.insert(sizes.end(), shape.data() + last + 1, shape.data() + shape.size());
  return tensor(builder, {.op = TensorOp::Reshape,
                          .operands = {to_tensor(builder, args[0])},
                          .sizes = std::move(sizes)});
}

template <DType kDType>
Value cast(Builder& builder, Values args) {
  return call(builder, "astype", {args[0], {.kind = Kind::DType, .dtype = kDType}});
}

Value to(Builder& builder, Values args) {
  if (!args[1].is(Kind::DType)) {
    reject(builder, "`to` takes only a dtype; declare a device, as in `x: f32[n] @ cuda`");
  }
  return call(builder, "astype", {args[0], args[1]});
}

Value numel(Builder& builder, Values args) { return call(builder, "size", {args[0]}); }

/// `x.size()` is the shape, and `x.size(0)` an extent.
Value size(Builder& builder, Values args) {
  if (args[1].is(Kind::None)) return call(builder, "shape", {args[0], args[2]});
  return call(builder, "size", {args[0], args[1], args[2]});
}

/// PyTorch's order, but for `condition.where(x, y)`, which PyTorch would refuse.
Value where(Builder& builder, Values args) {
  const auto may_be_bool = [&](const Value& value) {
    const auto element = builder[to_tensor(builder, value)].type.element;
    return !element || element->dtype == DType::Bool;
  };
  if (!may_be_bool(args[1]) && may_be_bool(args[0]))
    return call(builder, "where", {args[0], args[1], args[2]});
  return call(builder, "where", {args[1], args[0], args[2]});
}

constexpr auto kFunctions = std::to_array<Function>({
    {"all", "x axis =keepdims", 1, quantify<true>},
    {"any", "x axis =keepdims", 1, quantify<false>},
    {"clip", "x min max", 1, clip},
    {"copy", "x", 1, copy},
    {"divmod", "x y", 2, divmod},
    {"item", "a", 1, item},
    {"moveaxis", "a source destination", 3, moveaxis},
    {"prod", "x", 1, prod},
    {"swapaxes", "a axis1 axis2", 3, swapaxes},
});

constexpr auto kTorchMethods = std::to_array<Function>({
    {"bfloat16", "a", 1, cast<DType::BF16>},
    {"bool", "a", 1, cast<DType::Bool>},
    {"clamp", "a min max", 1, clip},
    {"clone", "a", 1, copy},
    {"contiguous", "a", 1, copy},
    {"detach", "a", 1, copy},
    {"double", "a", 1, cast<DType::F64>},
    {"flatten", "a start_dim end_dim", 1, flatten},
    {"float", "a", 1, cast<DType::F32>},
    {"half", "a", 1, cast<DType::F16>},
    {"int", "a", 1, cast<DType::I32>},
    {"long", "a", 1, cast<DType::I64>},
    {"numel", "a", 1, numel},
    {"size", "a axis optimize", 1, size},
    {"to", "a dtype", 2, to},
    {"where", "a condition other", 3, where},
});

}  // namespace

std::span<const Function> derived_functions() { return kFunctions; }

std::span<const Function> torch_methods() { return kTorchMethods; }

}  // namespace shapesat::frontend
