// Functions and methods that are a short way to write others.
#include <algorithm>
#include <array>
#include <utility>

#include "frontend/program/calls.h"
#include "frontend/program/operations.h"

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

/// Tensors are values, so one is its own copy.
Value copy(Builder& builder, Values args) { return call(builder, "array", {args[0]}); }

Value clip(Builder& builder, Values args) {
  Value result = copy(builder, args);
  // All three promote together, which two steps would not always do.
  std::vector<Element> elements;
  std::vector<Value> operands{result, args[1], args[2]};
  for (Value& operand : operands) {
    if (operand.is(Kind::None)) continue;
    operand = tensor(to_tensor(builder, operand));
    if (const auto element = builder[operand.node].type.element) elements.push_back(*element);
  }
  if (elements.size() == operands.size()) {
    result = tensor(to_array(builder, result, promote(elements).dtype));
  }
  if (!args[1].is(Kind::None)) result = call(builder, "maximum", {result, operands[1]});
  return args[2].is(Kind::None) ? result : call(builder, "minimum", {result, operands[2]});
}

/// The method. Without axes it is NumPy's too.
Value flatten(Builder& builder, Values args) {
  if (args[1].is(Kind::None) && args[2].is(Kind::None)) return call(builder, "flatten", {args[0]});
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
    {"clip", "x min max", 1, clip},
    {"copy", "x", 1, copy},
    {"moveaxis", "a source destination", 3, moveaxis},
    {"swapaxes", "a axis1 axis2", 3, swapaxes},
});

constexpr auto kTorchMethods = std::to_array<Function>({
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
