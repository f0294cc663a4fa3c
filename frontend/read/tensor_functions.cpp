// NumPy's functions that make a node or ask about one.
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <limits>
#include <utility>

#include "frontend/limits.h"
#include "frontend/read/dtype_names.h"
#include "frontend/read/functions.h"
#include "frontend/read/operations.h"
#include "frontend/read/padding.h"
#include "frontend/tensor/elements.h"

namespace shapesat::frontend {
namespace {

using Kind = Value::Kind;
using Numbers = std::vector<std::int64_t>;
using rules::Op;

Value or_number(Builder& builder, const Value& value, std::int64_t fallback) {
  return value.is(Kind::None) ? scalar(builder.integer(fallback)) : value;
}

/// Indexes `node` with `item` on each of `axes`. New axes are counted in the result.
Value along(Builder& builder, NodeId node, const Numbers& axes, const Subscript& item) {
  builder.blame_operand(node);
  const std::optional<Extents>& shape = builder[node].type.shape;
  const bool at_end = !shape && std::ranges::any_of(axes, [](auto axis) { return axis < 0; });
  if (at_end && std::ranges::any_of(axes, [](auto axis) { return axis >= 0; })) {
    reject(builder, "with an unknown rank, the axes must all count from the same end");
  }
  const std::size_t added = item.kind == Subscript::Kind::NewAxis ? axes.size() : 0;
  std::vector<Subscript> items(shape ? shape->size() + added : backend::kMaxRank);
  for (const std::size_t axis : resolve_axes(builder, axes, items.size())) items[axis] = item;
  if (!shape && !axes.empty()) {
    const auto [least, most] = std::ranges::minmax(axes);
    items.erase(at_end ? items.begin() : items.begin() + most + 1,
                at_end ? items.end() + least : items.end());
  }
  if (!shape && axes.empty()) items.clear();
  if (at_end) items.insert(items.begin(), {Subscript::Kind::Ellipsis});
  return tensor(builder,
                {.op = TensorOp::Index, .operands = {node}, .subscripts = std::move(items)});
}

Value array(Builder& builder, Values args) {
  return tensor(to_array(builder, args[0], to_dtype(builder, args[1])));
}

Value arange(Builder& builder, Values args) {
  const bool from_zero = args[1].is(Kind::None);
  if (std::ranges::any_of(args,
                          [&](const Value& each) { return is_python_float(builder, each); })) {
    reject(builder,
           "no float computes a size, so `arange` takes integers: write `arange(n) * 0.5`");
  }
  const TermId first = to_integer(builder, from_zero ? args[0] : or_number(builder, args[0], 0));
  const TermId stop = from_zero ? first : to_integer(builder, args[1]);
  const TermId start = from_zero ? builder.integer(0) : first;
  const TermId step = to_integer(builder, or_number(builder, args[2], 1));
  const DType dtype = to_dtype(builder, args[3]).value_or(DType::I64);
  if (dtype == DType::Bool) reject(builder, "`arange` does not make bools; use `astype`");
  if (dtype == DType::U8 || dtype == DType::I32) {
    // NumPy checks the first two items, and lets the others wrap.
    const auto [low, high] = integer_range(dtype);
    const TermId count = range_length(builder, start, stop, step);
    for (std::int64_t i = 0; const TermId item : {start, builder.add(start, step)}) {
      const TermId fits =
          builder.both(builder.compare(item, Op::Ge, low), builder.compare(item, Op::Le, high));
      builder.require(builder.either(builder.compare(count, Op::Le, i++), fits),
                      {"the number must fit the dtype"});
    }
  }
  return tensor(builder, {.op = TensorOp::Arange, .sizes = {start, stop, step}, .dtype = dtype});
}

Value full(Builder& builder, Values args) {
  const NodeId fill = to_tensor(builder, args[1]);
  std::optional<DType> dtype = to_dtype(builder, args[2]);
  if (!args[0].is(Kind::OpenShape)) {
    return tensor(builder, {.op = TensorOp::Full,
                            .operands = {fill},
                            .sizes = to_sizes(builder, args[0]),
                            .dtype = dtype});
  }
  if (!dtype) dtype = to_dtype(builder, {.kind = Kind::DType, .node = fill});
  return tensor(builder,
                {.op = TensorOp::FullLike, .operands = {fill, args[0].node}, .dtype = dtype});
}

Value full_like(Builder& builder, Values args) {
  const NodeId like = to_tensor(builder, args[0]);
  Node node{.op = TensorOp::FullLike,
            .operands = {to_tensor(builder, args[1]), like},
            .dtype = to_dtype(builder, args[2])};
  const TensorType& type = builder[like].type;
  if (builder.scope().folds() && type.shape && (type.element || node.dtype)) {
    node.op = TensorOp::Full;
    node.operands.pop_back();
    node.sizes = *type.shape;
    node.type.device = type.device;
    if (!node.dtype && type.element) node.dtype = type.element->dtype;
  }
  return tensor(builder, std::move(node));
}

template <std::int64_t kFill>
Value filled(Builder& builder, Values args) {
  if (args[0].is(Kind::Scalar) && args[1].is(Kind::Scalar)) {
    reject(builder, "the shape is one tuple, and a dtype follows it: write `zeros((n, m), f32)`");
  }
  const Value dtype =
      args[1].is(Kind::None) ? Value{.kind = Kind::DType, .dtype = DType::F64} : args[1];
  return full(builder, std::array{args[0], scalar(builder.integer(kFill)), dtype});
}

template <std::int64_t kFill>
Value filled_like(Builder& builder, Values args) {
  return full_like(builder, std::array{args[0], scalar(builder.integer(kFill)), args[1]});
}

/// An operator on one tensor and some sizes.
template <TensorOp kOp>
Value sized(Builder& builder, Values args) {
  return tensor(builder, {.op = kOp,
                          .operands = {to_tensor(builder, args[0])},
                          .sizes = kOp == TensorOp::Tile ? to_integers(builder, args[1])
                                                         : to_sizes(builder, args[1])});
}

Value specify_shape(Builder& builder, Values args) {
  Node node{.op = TensorOp::SpecifyShape, .operands = {to_tensor(builder, args[0])}};
  for (const Value& extent : args[1].is(Kind::Tuple) ? Values(args[1].items) : args.subspan(1)) {
    node.sizes.push_back(extent.is(Kind::None) ? kNoTerm : to_integer(builder, extent));
  }
  return tensor(builder, std::move(node));
}

Value transpose(Builder& builder, Values args) {
  const NodeId node = to_tensor(builder, args[0]);
  const std::optional<Numbers> axes = to_axes(builder, args[1]);
  const std::optional<Extents>& shape = builder[node].type.shape;
  if (axes && axes->size() == 2 && shape && shape->size() > 2) {
    builder.blame_operand(node);
    builder.refuse({"each axis must be named once; to exchange two, write `swapaxes`"});
  }
  return tensor(builder, {.op = TensorOp::Transpose, .operands = {node}, .axes = axes});
}

Value astype(Builder& builder, Values args) {
  return tensor(builder,
                {.op = TensorOp::Cast,
                 .operands = {args[0].is_unsigned ? args[0].node : to_tensor(builder, args[0])},
                 .dtype = to_dtype(builder, args[1]).value_or(DType::F64)});
}

template <TensorOp kOp>
Value elementwise(Builder& builder, Values args) {
  Node node{.op = kOp};
  for (const Value& argument : args) node.operands.push_back(to_tensor(builder, argument));
  return tensor(builder, std::move(node));
}

Value abs(Builder& builder, Values args) {
  if (!args[0].is(Kind::Scalar) || may_be_bool(builder, args[0])) {
    const NodeId node = to_tensor(builder, args[0]);
    const bool is_number = may_be_number(builder[node].type);
    return tensor(builder,
                  {.op = TensorOp::Abs,
                   .operands = {is_number ? to_array(builder, args[0], std::nullopt) : node}});
  }
  require_exact(builder, args[0]);
  Value size = scalar(builder.apply(Op::Abs, to_integer(builder, args[0])));
  size.number = kNumpys;
  size.number.may_wrap = !builder.is_natural(args[0].term);
  return size;
}

/// Of one integer or a tuple of them, which stays a scalar. Nothing for any other `operand`.
std::optional<Value> reduce_integers(Builder& builder, TensorOp op, const Value& operand) {
  const Values items = operand.is(Kind::Tuple) ? Values(operand.items) : Values(&operand, 1);
  const auto is_integer = [&](const Value& item) {
    return item.is(Kind::Scalar) && (op == TensorOp::Sum || !may_be_bool(builder, item));
  };
  builder.spend(items.size());
  if (op == TensorOp::Mean || items.empty() || !std::ranges::all_of(items, is_integer)) return {};
  const Op combine = op == TensorOp::Max ? Op::Max : Op::Min;
  Value result = scalar(kNoTerm);
  for (const Value& item : items) {
    require_exact(builder, item);
    const TermId term = to_integer(builder, item);
    result.term = result.term == kNoTerm
                      ? term
                      : builder.apply(op == TensorOp::Sum ? Op::Add : combine, result.term, term);
  }
  result.number = kNumpys;
  result.number.may_wrap = op == TensorOp::Sum && items.size() > 1;
  return result;
}

template <TensorOp kOp>
Value reduce(Builder& builder, Values args) {
  if (args[1].is(Kind::None) && args[2].is(Kind::None)) {
    if (std::optional<Value> result = reduce_integers(builder, kOp, args[0])) return *result;
  } else if (args[0].is(Kind::Scalar) && args[1].is(Kind::Scalar)) {
    reject(builder,
           "NumPy takes an array and an axis here; for two numbers write `max(a, b)`, "
           "`min(a, b)` or `a + b`");
  }
  if (builder.is_pytorch() && args[1].is(Kind::Tuple) && args[1].items.empty()) {
    reject(builder,
           "PyTorch takes no axes as all, and NumPy as none: write `x.sum()`, or `x` alone");
  }
  if (!builder.is_pytorch() && args[1].sequence != Sequence::Tuple) {
    reject(builder, "NumPy takes several axes only as a tuple: write `axis=(0, 1)`");
  }
  return tensor(builder, {.op = kOp,
                          .operands = {to_tensor(builder, args[0])},
                          .axes = to_axes(builder, args[1]),
                          .keepdims = to_flag(builder, args[2], false)});
}

/// A sum or a mean. A `dtype` is that of the items as they are added, and of the result.
template <TensorOp kOp>
Value accumulate(Builder& builder, Values args) {
  const std::optional<DType> dtype = to_dtype(builder, args[2]);
  if (kOp == TensorOp::Mean && dtype && !is_float(*dtype)) {
    reject(builder, "a mean needs a float `dtype`");
  }
  Value items = dtype ? astype(builder, std::array{args[0], args[2]}) : args[0];
  const auto is_tensor = [](const Value& item) {
    return item.is(Kind::Tensor) || item.is(Kind::Tuple);
  };
  if (std::ranges::any_of(items.items, is_tensor)) items = tensor(to_tensor(builder, items));
  const bool adds_bytes = kOp == TensorOp::Sum && items.is(Kind::Tensor) &&
                          builder[items.node].type.element == Element{DType::U8};
  if (adds_bytes) items = tensor(to_array(builder, items, DType::I64));
  Value total = reduce<kOp>(builder, std::array{items, args[1], args[3]});
  if (dtype) return astype(builder, std::array{total, args[2]});
  total.is_unsigned = adds_bytes && !builder.is_pytorch();
  return total;
}

template <TensorOp kOp>
Value join_parts(Builder& builder, Values args) {
  if (!args[0].is(Kind::Tuple)) reject(builder, "a list of tensors, as in `[x, y]`", args[0]);
  if (args[0].items.empty()) builder.refuse({"it needs at least one tensor"});
  Node node{.op = kOp, .axes = {{to_constant(builder, or_number(builder, args[1], 0))}}};
  node.operands = to_tensors(builder, args[0].items);
  return tensor(builder, std::move(node));
}

Value split(Builder& builder, Values args) {
  const NodeId whole = to_tensor(builder, args[0]);
  const std::int64_t axis = to_constant(builder, or_number(builder, args[2], 0));
  builder.blame_operand(whole);
  const TermId extent = builder.property(whole, Probe::Kind::Extent, axis);
  std::vector<TermId> cuts;
  if (args[1].is(Kind::Tuple)) {
    cuts = to_integers(builder, args[1]);
  } else {
    const std::int64_t count = to_constant(builder, args[1]);
    if (count < 1 || count > kMaxSplitParts) {
      reject(builder, fmt::format("`split` makes from 1 to the limit of {} parts", kMaxSplitParts));
    }
    builder.require(builder.compare(builder.mod(extent, builder.integer(count)), Op::Eq, 0),
                    {"the parts must be equal", extent});
    const TermId each = builder.simplify(builder.div(extent, builder.integer(count)));
    for (std::int64_t i = 1; i < count; ++i) cuts.push_back(builder.mul(builder.integer(i), each));
  }
  cuts.push_back(kNoTerm);
  std::vector<Value> parts;
  for (TermId start = kNoTerm; const TermId stop : cuts) {
    parts.push_back(
        along(builder, whole, {axis}, {.start = std::exchange(start, stop), .stop = stop}));
  }
  return tuple(builder, std::move(parts), Sequence::List);
}

/// What `source` is padded with. NumPy wraps it into a `u8`, but it must fit a signed dtype.
NodeId padding_value(Builder& builder, NodeId source, const Value& value) {
  if (value.is(Kind::Tuple)) reject(builder, "`pad` takes one value: pad each side by itself");
  const NodeId node = to_tensor(builder, value);
  const DType dtype = builder[source].type.element.value_or(Element{}).dtype;
  const DType own = builder[node].type.element.value_or(Element{}).dtype;
  if ((dtype != DType::I32 && dtype != DType::I64) || own <= dtype) return node;
  const TermId whole = to_item(builder, node, DType::I64);
  const auto [low, high] = integer_range(dtype);
  builder.require(
      builder.both(builder.compare(whole, Op::Ge, low), builder.compare(whole, Op::Le, high)),
      {"the number must fit the dtype"});
  return node;
}

Value pad(Builder& builder, Values args) {
  const NodeId source = to_tensor(builder, args[0]);
  Node node{.op = TensorOp::Pad,
            .operands = {source, padding_value(builder, source, or_number(builder, args[3], 0))}};
  const bool nested = !args[1].items.empty() && args[1].items[0].is(Kind::Tuple);
  for (const Value& pair : nested ? Values(args[1].items) : args.subspan(1, 1)) {
    const std::vector<TermId> widths = to_sizes(builder, pair);
    if (widths.empty() || widths.size() > 2) builder.refuse({"widths come in pairs"});
    node.sizes.insert(node.sizes.end(), {widths.front(), widths.back()});
  }
  if (args[2].is(Kind::None) || args[2].text == "constant") return tensor(builder, std::move(node));
  if (!args[3].is(Kind::None)) reject(builder, "only the mode 'constant' takes `constant_values`");
  return pad_with_own_items(builder, to_array(builder, args[0], std::nullopt), node.sizes,
                            args[2].text);
}

Value roll(Builder& builder, Values args) {
  Node node{.op = TensorOp::Roll,
            .operands = {to_tensor(builder, args[0])},
            .sizes = to_integers(builder, args[1]),
            .axes = to_axes(builder, args[2])};
  if (!node.axes) {
    TermId total = builder.integer(0);
    for (const TermId shift : node.sizes) total = builder.add(total, shift);
    node.sizes = {total};
  } else if (node.sizes.size() == 1) {
    node.sizes = Extents(node.axes->size(), node.sizes[0]);
  } else if (node.axes->size() == 1) {
    node.axes = Numbers(node.sizes.size(), node.axes->front());
  } else if (node.axes->size() != node.sizes.size()) {
    builder.refuse({"it takes one shift for each axis"});
  }
  return tensor(builder, std::move(node));
}

Value flip(Builder& builder, Values args) {
  const NodeId node = to_tensor(builder, args[0]);
  std::optional<Numbers> axes = to_axes(builder, args[1]);
  if (!axes) {
    const Axes all = axes_of({}, shape_of(builder[node]).size());
    axes.emplace(all.begin(), all.end());
  }
  return along(builder, node, *axes, {.step = builder.integer(-1)});
}

Value flatten(Builder& builder, Values args) {
  return sized<TensorOp::Reshape>(builder, std::array{args[0], scalar(builder.integer(-1))});
}

Value take(Builder& builder, Values args) {
  const Value source = args[2].is(Kind::None) ? flatten(builder, args) : args[0];
  return tensor(builder, {.op = TensorOp::Take,
                          .operands = {to_tensor(builder, source), to_tensor(builder, args[1])},
                          .axes = {{to_constant(builder, or_number(builder, args[2], 0))}}});
}

Value expand_dims(Builder& builder, Values args) {
  const std::optional<Numbers> axes = to_axes(builder, args[1]);
  if (!axes) reject(builder, "an axis", args[1]);
  return along(builder, to_tensor(builder, args[0]), *axes, {Subscript::Kind::NewAxis});
}

/// The axes whose extent is 1, if that is decided for each.
std::optional<Numbers> unit_axes(Builder& builder, NodeId node) {
  if (!builder[node].type.shape) return std::nullopt;
  Numbers axes;
  for (std::int64_t axis = 0; const TermId extent : shape_of(builder[node])) {
    const std::optional<bool> is_unit = builder.scope().decide(builder.compare(extent, Op::Eq, 1));
    if (!is_unit) return std::nullopt;
    if (*is_unit) axes.push_back(axis);
    ++axis;
  }
  return axes;
}

Value squeeze(Builder& builder, Values args) {
  const NodeId node = to_tensor(builder, args[0]);
  const auto axes = args[1].is(Kind::None) ? unit_axes(builder, node) : to_axes(builder, args[1]);
  if (!axes) return tensor(builder, {.op = TensorOp::Squeeze, .operands = {node}});
  builder.blame_operand(node);
  for (const std::int64_t axis : *axes) {
    const TermId extent = builder.property(node, Probe::Kind::Extent, axis);
    builder.require(builder.compare(extent, Op::Eq, 1), {"the extent must be 1", extent});
  }
  return along(builder, node, *axes, {Subscript::Kind::At, builder.integer(0)});
}

Value shape(Builder& builder, Values args) {
  return shape_value(builder, to_tensor(builder, args[0]), !to_flag(builder, args[1], true));
}

Value size(Builder& builder, Values args) {
  const NodeId node = to_tensor(builder, args[0]);
  const bool opts_out = !to_flag(builder, args[2], true);
  if (args[1].is(Kind::None)) return scalar(builder.query(node, Probe::Kind::Size, 0, opts_out));
  return scalar(builder.query(node, Probe::Kind::Extent, to_constant(builder, args[1]), opts_out));
}

Value rank(Builder& builder, Values args) {
  const NodeId node = to_tensor(builder, args[0]);
  return scalar(builder.query(node, Probe::Kind::Rank, 0, !to_flag(builder, args[1], true)));
}

Value cuda(Builder& builder, Values args) {
  const std::int64_t index = to_constant(builder, args[0]);
  if (index < 0 || index > std::numeric_limits<int>::max()) reject(builder, "there is no such GPU");
  return {.kind = Kind::Device, .device = {Device::Kind::Cuda, static_cast<int>(index)}};
}

using enum TensorOp;

constexpr auto kFunctions = std::to_array<Function>({
    {"abs", "x", 1, abs},
    {"arange", "start stop step dtype", 0, arange},
    {"array", "object dtype", 1, array},
    {"astype", "a dtype", 2, astype},
    {"broadcast_to", "a shape", 2, sized<BroadcastTo>},
    {"concatenate", "arrays axis", 1, join_parts<Concatenate>},
    {"cuda", "index", 1, cuda},
    {"dim", "a optimize", 1, rank},
    {"exp", "x", 1, elementwise<Exp>},
    {"expand_dims", "a axis", 2, expand_dims},
    {"flatten", "a", 1, flatten},
    {"flip", "a *axis", 1, flip},
    {"full", "shape fill_value dtype", 2, full},
    {"full_like", "a fill_value dtype", 2, full_like},
    {"log", "x", 1, elementwise<Log>},
    {"matmul", "a b", 2, elementwise<MatMul>},
    {"max", "x axis =keepdims", 1, reduce<Max>},
    {"maximum", "x y", 2, elementwise<Maximum>},
    {"mean", "a axis dtype =keepdims", 1, accumulate<Mean>},
    {"min", "x axis =keepdims", 1, reduce<Min>},
    {"minimum", "x y", 2, elementwise<Minimum>},
    {"ndim", "a optimize", 1, rank},
    {"ones", "shape dtype", 1, filled<1>},
    {"ones_like", "a dtype", 1, filled_like<1>},
    {"pad", "a pad_width mode constant_values", 2, pad},
    {"rank", "a optimize", 1, rank},
    {"reshape", "a *shape", 2, sized<Reshape>},
    {"roll", "a shift axis", 2, roll},
    {"shape", "a optimize", 1, shape},
    {"size", "a axis optimize", 1, size},
    {"specify_shape", "a shape", 2, specify_shape},
    {"split", "a indices_or_sections axis", 2, split},
    {"sqrt", "x", 1, elementwise<Sqrt>},
    {"squeeze", "a axis", 1, squeeze},
    {"stack", "arrays axis", 1, join_parts<Stack>},
    {"sum", "a axis dtype =keepdims", 1, accumulate<Sum>},
    {"take", "a indices axis", 2, take},
    {"tanh", "x", 1, elementwise<Tanh>},
    {"tile", "a *reps", 2, sized<Tile>},
    {"transpose", "a *axes", 1, transpose},
    {"where", "condition x y", 3, elementwise<Where>},
    {"zeros", "shape dtype", 1, filled<0>},
    {"zeros_like", "a dtype", 1, filled_like<0>},
});

}  // namespace

std::span<const Function> tensor_functions() { return kFunctions; }

}  // namespace shapesat::frontend
