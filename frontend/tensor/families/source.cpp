// The operators that make a tensor: inputs, numbers, `array`, `arange` and `full`.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "frontend/tensor/operators.h"

namespace shapesat::frontend {
namespace {

using namespace reference;
using enum TensorOp;

Typing given(const Node& node, Elements /*operands*/) {
  const Element element = node.type.element.value_or(Element{});
  return {element, element.dtype};
}

/// The requested dtype, or else the last operand's.
Typing requested(const Node& node, Elements operands) {
  return typed(node.dtype ? *node.dtype : operands.back().dtype);
}

Reads no_reads(Arithmetic& /*math*/, const Site& /*site*/) { return {}; }

std::string dtype_text(DType dtype) { return fmt::format("dtype={}", name(dtype)); }

Printed scalar_text(const Speller& speller) {
  Printed term = speller.term(speller.node.sizes[0]);
  if (may_be_number(speller.node.type)) return term;
  return call_text(speller.node.computes_in == DType::Bool ? "np.bool_" : "i64", {term.text});
}

template <class Float>
Printed spell_real(Float value) {
  std::string text = fmt::format("{}", value);
  if (!std::isfinite(value)) return {fmt::format("float(\"{}\")", text)};
  if (text.find_first_of(".e") == std::string::npos) text += ".0";
  return {text, std::signbit(value) ? Precedence::Unary : Precedence::Atom};
}

Printed real_text(const Speller& speller) { return spell_real(speller.node.real); }

Tensor array_reference(const Call& call) { return *call.node.constant; }

/// The elements from `next` on, as nested lists for the axes from `axis` on.
std::string spell_elements(const backend::Tensor& tensor, std::size_t axis, std::size_t& next) {
  if (axis < tensor.rank()) {
    Words items;
    for (std::int64_t i = 0; i < tensor.shape()[axis]; ++i) {
      items.push_back(spell_elements(tensor, axis + 1, next));
    }
    return fmt::format("[{}]", commas(items));
  }
  const std::size_t i = next++;
  if (tensor.dtype() == DType::Bool) return integer_at(tensor, i) != 0 ? "True" : "False";
  if (!is_float(tensor.dtype())) return std::to_string(integer_at(tensor, i));
  const double value = real_at(tensor, i);
  return (tensor.dtype() == DType::F64 ? spell_real(value) : spell_real(static_cast<float>(value)))
      .text;
}

Printed array_text(const Speller& speller) {
  const Tensor& constant = *speller.node.constant;
  std::size_t next = 0;
  return call_text(speller.name, {spell_elements(constant, 0, next), dtype_text(constant.dtype())});
}

Extents arange_shape(Sizes& sizes, Node& node, Shapes /*operands*/) {
  return {range_length(sizes, node.sizes[0], node.sizes[1], node.sizes[2])};
}

Tensor arange_reference(const Call& call) {
  const Wide start = call.sizes[0];
  const Wide step = call.sizes[2];
  expect(step != 0, "a step must not be zero");
  Tensor result(call.dtype,
                {to_extent(std::max<Wide>(0, -rules::floor_div(start - call.sizes[1], step)))});
  for (std::size_t i = 0; i < result.size(); ++i) {
    store(result, i, static_cast<std::int64_t>(start + step * static_cast<Wide>(i)));
  }
  return result;
}

Printed arange_text(const Speller& speller) {
  Words words = speller.sizes();
  if (words[2] == "1") words.pop_back();
  if (words.size() == 2 && words[0] == "0") words.erase(words.begin());
  if (speller.node.computes_in != DType::I64) words.push_back(dtype_text(speller.node.computes_in));
  return call_text(speller.name, words);
}

Extents full_shape(Sizes& sizes, Node& node, Shapes operands) {
  return broadcast_to_shape(sizes, operands[0], operands.size() > 1 ? operands[1] : node.sizes);
}

Tensor full_reference(const Call& call) {
  return broadcast_to(call.operands[0],
                      call.node.op == FullLike ? call.operands[1].shape() : call.sizes);
}

Printed full_text(const Speller& speller) {
  const Node& node = speller.node;
  const bool like = node.op == FullLike;
  Words arguments{like ? speller.operand(1).text : one_or_tuple(speller.sizes())};
  std::string function = "full";
  if ((node.dtype || like) && speller.is_literal(0, 0)) function = "zeros";
  if ((node.dtype || like) && speller.is_literal(0, 1)) function = "ones";
  if (function == "full") arguments.push_back(speller.operand(0).text);
  if (node.dtype) arguments.push_back(dtype_text(*node.dtype));
  return call_text(like ? function + "_like" : function, arguments);
}

}  // namespace

std::vector<TensorOperator> source_operators() {
  return {
      {TensorOp::Input, "input", Pattern::Source, given, nullptr, no_reads},
      {Joined, "join", Pattern::Source, given, nullptr, no_reads},
      {Scalar, "scalar", Pattern::Source, given, nullptr, no_reads, nullptr, scalar_text},
      {Real, "float", Pattern::Source, given, nullptr, no_reads, nullptr, real_text},
      {Constant, "array", Pattern::Source, given, nullptr, no_reads, array_reference, array_text},
      {Arange, "arange", Pattern::Source, requested, arange_shape, no_reads, arange_reference,
       arange_text},
      {Full, "full", Pattern::Move, requested, full_shape, fill_reads, full_reference, full_text},
      {FullLike, "full_like", Pattern::Move, requested, full_shape, fill_reads, full_reference,
       full_text},
      {BroadcastTo, "broadcast_to", Pattern::Move, like_first, full_shape, fill_reads,
       full_reference, function_text},
  };
}

TermId source_term(Arithmetic& math, const Site& site) {
  const Extents& sizes = site.node.sizes;
  if (site.node.op == TensorOp::Scalar) return math.terms().as_number(sizes[0]);
  return math.add(sizes[0], math.mul(site.index[0], sizes[2]));
}

}  // namespace shapesat::frontend
