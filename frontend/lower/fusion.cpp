#include "frontend/lower/fusion.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "frontend/lower/layout.h"
#include "frontend/lower/not_compilable.h"
#include "frontend/tensor/elements.h"

namespace shapesat::frontend {
namespace {

using backend::Operation;
using backend::ValueId;

Operation operation_of(TensorOp op) {
  using enum TensorOp;
  static const std::map<TensorOp, Operation> operations{
      // clang-format off
      {Neg, Operation::Neg}, {Abs, Operation::Abs}, {Invert, Operation::Invert},
      {Exp, Operation::Exp}, {Log, Operation::Log}, {Sqrt, Operation::Sqrt}, {Tanh, Operation::Tanh},
      {Add, Operation::Add}, {Sub, Operation::Sub}, {Mul, Operation::Mul}, {TrueDiv, Operation::Div},
      {FloorDiv, Operation::FloorDiv}, {Mod, Operation::Mod}, {Pow, Operation::Pow},
      {BitAnd, Operation::And}, {BitOr, Operation::Or}, {BitXor, Operation::Xor},
      {Maximum, Operation::Max}, {Minimum, Operation::Min}, {Where, Operation::Select},
      {Lt, Operation::Lt}, {Le, Operation::Le}, {Gt, Operation::Gt}, {Ge, Operation::Ge},
      {Eq, Operation::Eq}, {Ne, Operation::Ne},
      {Sum, Operation::Add}, {Mean, Operation::Add}, {Max, Operation::Max}, {Min, Operation::Min},
      // clang-format on
  };
  return operations.at(op);
}

NotCompilable unknown_type(const Node& node) {
  return {node.place, "the rank or dtype of this tensor is not known until it is computed"};
}

}  // namespace

DType known_dtype(const Node& node) {
  if (!node.type.element || !node.type.shape) throw unknown_type(node);
  return node.type.element->dtype;
}

const Extents& known_shape(const Node& node) {
  if (!node.type.element || !node.type.shape) throw unknown_type(node);
  return *node.type.shape;
}

DType total_dtype(const Node& reduction) {
  const DType dtype = known_dtype(reduction);
  return is_short_float(dtype) ? DType::F32 : dtype;
}

NodeId before_reshapes(const Program& program, NodeId node) {
  for (;; node = program.nodes[node].operands[0]) {
    const TensorOp op = program.nodes[node].op;
    if (op != TensorOp::Reshape && op != TensorOp::SpecifyShape) return node;
  }
}

Fusion::Fusion(const Program& program, rules::Terms& terms, Buffers& buffers, const Extents& shape)
    : program_(&program),
      terms_(&terms),
      buffers_(&buffers),
      math_(terms),
      point_(add_loops(shape, kernel_.loops)),
      row_(backend::indices(kernel_.loops)) {
  if (!row_.empty()) row_.pop_back();
}

Fusion::Index Fusion::add_loops(const Extents& extents, std::vector<backend::Loop>& loops) {
  Index index;
  for (const TermId extent : extents) {
    const bool unit = math_.literal(extent) == 1;
    index.push_back(unit ? math_.integer(0) : backend::fresh_variable(*terms_));
    if (!unit) loops.push_back({index.back(), extent});
  }
  return index;
}

ValueId Fusion::element(NodeId node, const Index& index, TermId guard) {
  if (guard == kNoTerm) guard = math_.boolean(true);
  std::tuple key{node, index, guard};
  if (const auto found = elements_.find(key); found != elements_.end()) return found->second;
  const ValueId value = compute(node, index, guard);
  return elements_[std::move(key)] = value;
}

ValueId Fusion::compute(NodeId id, const Index& index, TermId guard) {
  const Node& node = program_->nodes[id];
  const DType dtype = known_dtype(node);
  const NodeId base = before_reshapes(*program_, id);
  if (const auto buffer = buffers_->stored(base))
    return load(*buffer, dtype, index, known_shape(node), guard);
  if (base != id) {
    // However many reshapes there are, one will do.
    const Node reshape{.op = TensorOp::Reshape, .operands = {base}, .type = node.type};
    return element(base, reads(reshape, index)[0].index, guard);
  }
  if (const StridedBuffer* input = buffers_->strided(id)) {
    return kernel_.load(input->buffer, dtype, offset_of(*terms_, index, input->strides), guard);
  }
  switch (operator_of(node.op).pattern) {
    case Pattern::Source:
      return cast(source(node, index), dtype);
    case Pattern::Move:
      return move(node, reads(node, index), guard);
    case Pattern::Elementwise:
      return elementwise(node, index, guard);
    case Pattern::Gather:
      return gather(node, index, guard);
    case Pattern::Reduce:
      break;
  }
  return reduction(id, index, guard);
}

std::vector<Read> Fusion::reads(const Node& node, const Index& index, const Index& inner) {
  return operator_of(node.op).reads(math_, {*program_, node, index, inner});
}

ValueId Fusion::load(backend::BufferId buffer, DType dtype, const Index& index,
                     const Extents& shape, TermId guard) {
  return kernel_.load(buffer, dtype, backend::flatten(*terms_, index, shape).id(), guard);
}

ValueId Fusion::source(const Node& node, const Index& index) {
  if (node.op == TensorOp::Real) return kernel_.add({.dtype = DType::F64, .real = node.real});
  if (node.op != TensorOp::Constant) return number(source_term(math_, {*program_, node, index}));
  // Constants of more than one element are stored.
  const backend::Tensor& constant = *node.constant;
  if (constant.size() == 0) return number(math_.integer(0));
  return kernel_.add({.dtype = constant.dtype(),
                      .integer = integer_at(constant, 0),
                      .real = real_at(constant, 0)});
}

ValueId Fusion::number(TermId term) {
  const DType dtype = (*terms_)[term].is_bool ? DType::Bool : DType::I64;
  if (const auto literal = math_.literal(term)) {
    return kernel_.add(
        {.dtype = dtype, .integer = *literal, .real = static_cast<double>(*literal)});
  }
  return kernel_.add({.operation = Operation::Term, .dtype = dtype, .term = term});
}

ValueId Fusion::cast(ValueId value, DType dtype) {
  const backend::Value& given = kernel_.values[value];
  if (given.dtype == dtype) return value;
  // A Python number is written in the dtype that it takes, where rounding twice cannot matter.
  constexpr double kExact = 0x1p53;
  const bool is_exact =
      given.dtype == DType::F64 || (given.dtype == DType::I64 && std::abs(given.real) < kExact);
  if (given.operation == Operation::Constant && is_exact && is_float(dtype)) {
    return kernel_.add({.dtype = dtype, .real = given.real});
  }
  return kernel_.add({Operation::Cast, dtype, {value}});
}

ValueId Fusion::apply(Operation operation, std::vector<ValueId> operands) {
  const DType dtype =
      operation >= Operation::Lt ? DType::Bool : kernel_.values[operands.back()].dtype;
  return kernel_.add({operation, dtype, std::move(operands)});
}

/// In the operator table, a read is in range as soon as its own condition holds and that of the
/// read before it does not.
ValueId Fusion::move(const Node& node, std::span<const Read> reads, TermId guard) {
  ValueId otherwise = backend::kNoValue;
  for (std::size_t k = reads.size(); k-- > 0;) {
    const Read& read = reads[k];
    TermId chosen = k == 0 ? guard : math_.both(guard, math_.negate(reads[k - 1].when));
    if (read.when != kNoTerm) chosen = math_.both(chosen, read.when);
    const ValueId value = cast(element(read.operand, read.index, chosen), known_dtype(node));
    otherwise = read.when == kNoTerm
                    ? value
                    : apply(Operation::Select, {number(read.when), value, otherwise});
  }
  return otherwise;
}

ValueId Fusion::operand(const Node& node, std::size_t k) {
  const Read read = reads(node, point_)[k];
  return element(read.operand, read.index);
}

ValueId Fusion::elementwise(const Node& node, const Index& index, TermId guard) {
  std::vector<ValueId> values;
  for (const Read& read : reads(node, index)) {
    const bool is_condition = node.op == TensorOp::Where && values.empty();
    values.push_back(cast(element(read.operand, read.index, guard),
                          is_condition ? DType::Bool : node.computes_in));
  }
  if (node.op == TensorOp::Cast) return values[0];
  const backend::Value& last = kernel_.values[values.back()];
  if (node.op == TensorOp::Pow && last.operation == Operation::Constant && is_float(last.dtype)) {
    // As in NumPy.
    if (last.real == 2) return apply(Operation::Mul, {values[0], values[0]});
    if (last.real == 0.5) return apply(Operation::Sqrt, {values[0]});
  }
  return apply(operation_of(node.op), values);
}

ValueId Fusion::gather(const Node& node, const Index& index, TermId guard) {
  const TermId extent = inner_extents(*program_, node)[0];
  const Read indices = reads(node, index, {extent})[1];
  const ValueId position = element(indices.operand, indices.index, guard);
  const auto [lookup, is_new] = lookups_.try_emplace({position, extent});
  if (is_new) {
    lookup->second = backend::fresh_variable(*terms_);
    kernel_.add({.operation = Operation::Lookup,
                 .dtype = DType::I64,
                 .operands = {cast(position, DType::I64)},
                 .loops = {{lookup->second, extent}}});
  }
  const Read table = reads(node, index, {lookup->second})[0];
  return element(table.operand, table.index, guard);
}

bool Fusion::shares_row(const Node& node, const Index& index, TermId guard) const {
  const std::size_t rank = known_shape(program_->nodes[node.operands[0]]).size();
  Index loops = index;
  std::erase_if(loops, [this](TermId id) { return math_.literal(id) == 0; });
  return !row_.empty() && loops == row_ && math_.literal(guard) == 1 &&
         axes_of(node, rank) == std::vector{rank - 1};
}

ValueId Fusion::reduction(NodeId id, const Index& index, TermId guard) {
  const Node& node = program_->nodes[id];
  const DType dtype = total_dtype(node);
  ValueId value = shares_row(node, index, guard)
                      ? reduce(node, index)
                      : load(buffers_->totals(id), dtype, index, known_shape(node), guard);
  if (node.op == TensorOp::Mean) {
    value = apply(Operation::Div,
                  {value, cast(number(math_.product(inner_extents(*program_, node))), dtype)});
  }
  return cast(value, known_dtype(node));
}

ValueId Fusion::total(NodeId reduction) {
  row_ = backend::indices(kernel_.loops);
  return reduce(program_->nodes[reduction], point_);
}

ValueId Fusion::reduce(const Node& node, const Index& index) {
  std::vector<backend::Loop> loops;
  const Read read = reads(node, index, add_loops(inner_extents(*program_, node), loops))[0];
  const ValueId term = cast(element(read.operand, read.index), total_dtype(node));
  return kernel_.add({.operation = Operation::Reduce,
                      .dtype = total_dtype(node),
                      .operands = {term},
                      .combine = operation_of(node.op),
                      .loops = std::move(loops)});
}

}  // namespace shapesat::frontend
