#include "frontend/tensor/operators.h"

#include <algorithm>
#include <array>
#include <utility>

#include "frontend/tensor/index_maps.h"

namespace shapesat::frontend {
namespace {

using Elements = std::span<const Element>;
using Shapes = std::span<const Extents>;

namespace typings {

Typing of(DType dtype) { return {{dtype}, dtype}; }

Typing given(const Node& node, Elements /*operands*/) {
  const Element element = node.type.element.value_or(Element{});
  return {element, element.dtype};
}

/// The requested dtype, or else the last operand's.
Typing requested(const Node& node, Elements operands) {
  const DType dtype = node.dtype.value_or(operands.back().dtype);
  return {{dtype, node.is_pythons}, dtype};
}

Typing first(const Node& /*node*/, Elements operands) { return of(operands[0].dtype); }

/// Python numbers are made arrays first.
Typing joined(const Node& /*node*/, Elements operands) {
  std::vector<Element> strong;
  for (const Element& operand : operands) strong.push_back({operand.dtype});
  return of(promote(strong).dtype);
}

/// Python's bools count as integers, but for `&`, `|` and `^`.
Typing promoted(const Node& node, Elements operands) {
  Element result = promote(operands);
  const bool is_logical = node.op >= TensorOp::BitAnd && node.op <= TensorOp::BitXor;
  if (result == Element{DType::Bool, true} && !is_logical) result.dtype = DType::I64;
  return {result, result.dtype};
}

/// A function gives an array even for Python numbers.
Typing chosen(const Node& /*node*/, Elements operands) {
  return of(promote(operands.last(2)).dtype);
}

Typing numeric(const Node& node, Elements operands) {
  Typing typing = promoted(node, operands);
  if (typing.computes_in == DType::Bool) typing.problem = "it does not take bools; use `astype`";
  return typing;
}

Typing power(const Node& node, Elements operands) {
  const bool gives_int8 = operands[0] == Element{DType::Bool} && !is_float(operands[1].dtype);
  return numeric(node, gives_int8 ? operands.first(1) : operands);
}

Typing bitwise(const Node& node, Elements operands) {
  Typing typing = promoted(node, operands);
  if (is_float(typing.computes_in)) typing.problem = "it does not take floats";
  return typing;
}

Typing quotient(const Node& /*node*/, Elements operands) {
  Element result = promote(operands);
  if (!is_float(result.dtype)) result.dtype = DType::F64;
  return {result, result.dtype};
}

Typing real(const Node& node, Elements operands) {
  if (node.is_pythons) return {{DType::F64, true}, DType::F64};
  return of(promote(std::array{Element{operands[0].dtype}, Element{DType::F16}}).dtype);
}

/// Integers are compared exactly, however large a Python number is.
Typing compared(const Node& /*node*/, Elements operands) {
  const Element common = promote(operands);
  const bool widened = !is_float(common.dtype) && (operands[0].weak || operands[1].weak);
  return {{DType::Bool, common.weak}, widened ? DType::I64 : common.dtype};
}

Typing summed(const Node& /*node*/, Elements operands) {
  return of(is_float(operands[0].dtype) ? operands[0].dtype : DType::I64);
}

Typing averaged(const Node& /*node*/, Elements operands) {
  return of(is_float(operands[0].dtype) ? operands[0].dtype : DType::F64);
}

Typing taken(const Node& node, Elements operands) {
  Typing typing = first(node, operands);
  if (is_float(operands[1].dtype)) typing.problem = "indices must be integers";
  return typing;
}

}  // namespace typings

namespace shapes {

Axes checked_axes(Sizes& sizes, const Node& node, std::size_t rank) {
  return node.axes ? resolve_axes(sizes, *node.axes, rank) : axes_of(node, rank);
}

std::int64_t only_axis(const Node& node) { return node.axes ? node.axes->front() : 0; }

Extents given(Sizes& /*sizes*/, Node& node, Shapes /*operands*/) { return shape_of(node); }

Extents arange(Sizes& sizes, Node& node, Shapes /*operands*/) {
  return {range_length(sizes, node.sizes[0], node.sizes[1], node.sizes[2])};
}

Extents filled(Sizes& sizes, Node& node, Shapes operands) {
  return broadcast_to_shape(sizes, operands[0], operands.size() > 1 ? operands[1] : node.sizes);
}

Extents index(Sizes& sizes, Node& node, Shapes operands) {
  Extents shape = index_shape(sizes, operands[0], node.subscripts);
  node.firsts = first_positions(sizes, operands[0], node.subscripts);
  return shape;
}

Extents reshape(Sizes& sizes, Node& node, Shapes operands) {
  return reshape_shape(sizes, sizes.product(operands[0]), node.sizes);
}

Extents transpose(Sizes& sizes, Node& node, Shapes operands) {
  const Extents& from = operands[0];
  if (!node.axes) return {from.rbegin(), from.rend()};
  if (node.axes->size() != from.size()) sizes.refuse({"each axis must be named once"});
  Extents shape;
  for (const std::size_t axis : checked_axes(sizes, node, from.size())) shape.push_back(from[axis]);
  return shape;
}

Extents specified(Sizes& sizes, Node& node, Shapes operands) {
  std::optional<TensorType> narrowed = meet({.shape = operands[0]}, {.shape = node.sizes},
                                            [&](TermId a, TermId b) { return unify(sizes, a, b); });
  if (!narrowed || !narrowed->shape) sizes.refuse({"the rank is not the one specified"});
  return std::move(*narrowed->shape);
}

Extents concatenate(Sizes& sizes, Node& node, Shapes operands) {
  return concatenate_shape(sizes, operands, only_axis(node));
}

Extents stack(Sizes& sizes, Node& node, Shapes operands) {
  return stack_shape(sizes, operands, only_axis(node));
}

Extents pad(Sizes& sizes, Node& node, Shapes operands) {
  if (!operands[1].empty()) sizes.refuse({"it pads with one number"});
  return pad_shape(sizes, operands[0], node.sizes);
}

Extents roll(Sizes& sizes, Node& node, Shapes operands) {
  for (const std::int64_t axis : node.axes.value_or(std::vector<std::int64_t>{})) {
    static_cast<void>(resolve_axis(sizes, axis, operands[0].size()));
  }
  return operands[0];
}

Extents tile(Sizes& sizes, Node& node, Shapes operands) {
  return tile_shape(sizes, operands[0], node.sizes);
}

Extents take(Sizes& sizes, Node& node, Shapes operands) {
  Extents shape = operands[0];
  const auto axis = static_cast<std::ptrdiff_t>(resolve_axis(sizes, only_axis(node), shape.size()));
  shape.insert(shape.erase(shape.begin() + axis), operands[1].begin(), operands[1].end());
  return shape;
}

Extents broadcast(Sizes& sizes, Node& /*node*/, Shapes operands) {
  Extents shape = operands[0];
  for (const Extents& other : operands.subspan(1)) shape = broadcast_shape(sizes, shape, other);
  return shape;
}

Extents reduce(Sizes& sizes, Node& node, Shapes operands) {
  const Axes axes = checked_axes(sizes, node, operands[0].size());
  return reduce_shape(sizes, operands[0], axes, node.keepdims);
}

Extents extreme(Sizes& sizes, Node& node, Shapes operands) {
  for (const std::size_t axis : checked_axes(sizes, node, operands[0].size())) {
    sizes.require(sizes.compare(operands[0][axis], rules::Op::Gt, 0),
                  {"the axis must not be empty", operands[0][axis]});
  }
  return reduce(sizes, node, operands);
}

Extents matmul(Sizes& sizes, Node& /*node*/, Shapes operands) {
  return matmul_shape(sizes, operands[0], operands[1]);
}

}  // namespace shapes

using enum Notation;
using enum Pattern;
namespace t = typings;
namespace s = shapes;
namespace m = index_maps;

/// In the order of `TensorOp`.
constexpr std::array<TensorOperator, static_cast<std::size_t>(TensorOp::MatMul) + 1> kOperators{{
    // clang-format off
    {"input",         Special,  Source,      t::given,     s::given,       m::nothing},
    {"join",          Special,  Source,      t::given,     s::given,       m::nothing},
    {"scalar",        Special,  Source,      t::given,     s::given,       m::nothing},
    {"float",         Special,  Source,      t::given,     s::given,       m::nothing},
    {"array",         Special,  Source,      t::given,     s::given,       m::nothing},
    {"arange",        Function, Source,      t::requested, s::arange,      m::nothing},
    {"full",          Special,  Move,        t::requested, s::filled,      m::fill},
    {"full_like",     Special,  Move,        t::requested, s::filled,      m::fill},
    {"[]",            Special,  Move,        t::first,     s::index,       m::index},
    {"reshape",       Method,   Move,        t::first,     s::reshape,     m::reshape},
    {"transpose",     Method,   Move,        t::first,     s::transpose,   m::transpose},
    {"broadcast_to",  Function, Move,        t::first,     s::filled,      m::fill},
    {"specify_shape", Function, Move,        t::first,     s::specified,   m::fill},
    {"squeeze",       Function, Move,        t::first,     nullptr,        m::reshape},
    {"concatenate",   Function, Move,        t::joined,    s::concatenate, m::concatenate},
    {"stack",         Function, Move,        t::joined,    s::stack,       m::stack},
    {"pad",           Function, Move,        t::first,     s::pad,         m::pad},
    {"roll",          Function, Move,        t::first,     s::roll,        m::roll},
    {"tile",          Function, Move,        t::first,     s::tile,        m::tile},
    {"take",          Function, Gather,      t::taken,     s::take,        m::take},
    {"astype",        Method,   Elementwise, t::requested, s::broadcast,   m::broadcast},
    {"-",             Prefix,   Elementwise, t::numeric,   s::broadcast,   m::broadcast},
    {"abs",           Function, Elementwise, t::promoted,  s::broadcast,   m::broadcast},
    {"~",             Prefix,   Elementwise, t::bitwise,   s::broadcast,   m::broadcast},
    {"exp",           Function, Elementwise, t::real,      s::broadcast,   m::broadcast},
    {"log",           Function, Elementwise, t::real,      s::broadcast,   m::broadcast},
    {"sqrt",          Function, Elementwise, t::real,      s::broadcast,   m::broadcast},
    {"tanh",          Function, Elementwise, t::real,      s::broadcast,   m::broadcast},
    {"+",             Infix,    Elementwise, t::promoted,  s::broadcast,   m::broadcast},
    {"-",             Infix,    Elementwise, t::numeric,   s::broadcast,   m::broadcast},
    {"*",             Infix,    Elementwise, t::promoted,  s::broadcast,   m::broadcast},
    {"/",             Infix,    Elementwise, t::quotient,  s::broadcast,   m::broadcast},
    {"//",            Infix,    Elementwise, t::numeric,   s::broadcast,   m::broadcast},
    {"%",             Infix,    Elementwise, t::numeric,   s::broadcast,   m::broadcast},
    {"**",            Infix,    Elementwise, t::power,     s::broadcast,   m::broadcast},
    {"&",             Infix,    Elementwise, t::bitwise,   s::broadcast,   m::broadcast},
    {"|",             Infix,    Elementwise, t::bitwise,   s::broadcast,   m::broadcast},
    {"^",             Infix,    Elementwise, t::bitwise,   s::broadcast,   m::broadcast},
    {"maximum",       Function, Elementwise, t::chosen,    s::broadcast,   m::broadcast},
    {"minimum",       Function, Elementwise, t::chosen,    s::broadcast,   m::broadcast},
    {"<",             Infix,    Elementwise, t::compared,  s::broadcast,   m::broadcast},
    {"<=",            Infix,    Elementwise, t::compared,  s::broadcast,   m::broadcast},
    {">",             Infix,    Elementwise, t::compared,  s::broadcast,   m::broadcast},
    {">=",            Infix,    Elementwise, t::compared,  s::broadcast,   m::broadcast},
    {"==",            Infix,    Elementwise, t::compared,  s::broadcast,   m::broadcast},
    {"!=",            Infix,    Elementwise, t::compared,  s::broadcast,   m::broadcast},
    {"where",         Function, Elementwise, t::chosen,    s::broadcast,   m::broadcast},
    {"sum",           Method,   Reduce,      t::summed,    s::reduce,      m::reduce},
    {"mean",          Method,   Reduce,      t::averaged,  s::reduce,      m::reduce},
    {"max",           Method,   Reduce,      t::first,     s::extreme,     m::reduce},
    {"min",           Method,   Reduce,      t::first,     s::extreme,     m::reduce},
    {"@",             Infix,    Reduce,      t::joined,    s::matmul,      m::matmul},
    // clang-format on
}};

}  // namespace

bool refuses_overflow(TensorOp op) {
  return op == TensorOp::Full || op == TensorOp::FullLike ||
         (op >= TensorOp::Add && op <= TensorOp::Minimum && op != TensorOp::TrueDiv);
}

const TensorOperator& operator_of(TensorOp op) { return kOperators[static_cast<std::size_t>(op)]; }

}  // namespace shapesat::frontend
