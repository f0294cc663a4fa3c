// The operators that work on each element, with broadcasting.
#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "frontend/tensor/operators.h"

namespace shapesat::frontend {
namespace {

using namespace reference;
using enum TensorOp;

Typing cast(const Node& node, Elements /*operands*/) {
  const DType dtype = node.dtype.value_or(DType::F64);
  return {{dtype, node.is_pythons}, dtype};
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
  return typed(promote(operands.last(2)).dtype);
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
  if (is_float(operands[0].dtype)) return typed(operands[0].dtype);
  return typed(promote(std::array{Element{operands[0].dtype}, Element{DType::F16}}).dtype);
}

/// Integers are compared exactly, however large a Python number is.
Typing compared(const Node& /*node*/, Elements operands) {
  const Element common = promote(operands);
  const bool widened = !is_float(common.dtype) && (operands[0].weak || operands[1].weak);
  return {{DType::Bool, common.weak}, widened ? DType::I64 : common.dtype};
}

Extents shape_of_all(Sizes& sizes, Node& /*node*/, Shapes operands) {
  Extents shape = operands[0];
  for (const Extents& other : operands.subspan(1)) shape = broadcast_shape(sizes, shape, other);
  return shape;
}

Reads reads_of_all(Arithmetic& math, const Site& site) {
  std::vector<Read> reads;
  for (const NodeId operand : site.node.operands) {
    const Extents& from = shape_of(site.program.nodes[operand]);
    reads.push_back({operand, stretch(math, site.index, shape_of(site.node), from)});
  }
  return reads;
}

template <class Number>
Number compare(TensorOp op, Number a, Number b) {
  const std::array results{(a < b), (a <= b), (a > b), (a >= b), (a == b), (a != b)};
  return results[static_cast<std::size_t>(op) - static_cast<std::size_t>(Lt)] ? 1 : 0;
}

/// The remainder takes the divisor's sign, and the quotient is made to match it.
std::pair<double, double> divide(double a, double b) {
  double rest = std::fmod(a, b);
  if (b == 0) return {a / b, rest};
  double quotient = (a - rest) / b;
  if (rest != 0 && (rest < 0) != (b < 0)) {
    rest += b;
    quotient -= 1;
  }
  return {quotient == 0 ? std::copysign(0.0, a / b) : std::round(quotient),
          rest == 0 ? std::copysign(0.0, b) : rest};
}

std::int64_t wrap(Wide value) { return static_cast<std::int64_t>(value); }

std::int64_t integer_power(std::int64_t base, std::int64_t exponent) {
  std::int64_t result = 1;
  for (; exponent > 0; exponent /= 2) {
    if (exponent % 2 == 1) result = wrap(Wide{result} * base);
    base = wrap(Wide{base} * base);
  }
  return result;
}

Tensor values_of(const Call& call) {
  if (call.node.op == Cast) return call.operands[0];
  std::vector<Tensor> operands = call.operands;
  Shape shape;
  for (const Tensor& operand : operands) shape = common_shape(shape, operand.shape());
  for (Tensor& operand : operands) operand = broadcast_to(operand, shape);
  const Tensor& last = operands.back();
  const TensorOp op = call.node.op == Invert && call.dtype == DType::Bool ? Eq : call.node.op;
  Tensor values(call.dtype, shape);
  const std::size_t size = values.size();
  with_number(last.dtype(), [&]<class Number>(Number zero) {
    for (std::size_t i = 0; i < size; ++i) {
      if (op == Where) {
        store(values, i, number_at<Number>(real_at(operands[0], i) != 0 ? operands[1] : last, i));
      } else {
        const Number second = operands.size() > 1 ? number_at<Number>(last, i) : zero;
        store(values, i, compute(op, number_at<Number>(operands[0], i), second));
      }
    }
  });
  return values;
}

Printed text_of(const Speller& speller) {
  using enum Precedence;
  const Node& node = speller.node;
  const TensorOp op = node.op;
  if (op == Cast) {
    if (!node.is_pythons) return speller.method({std::string(name(node.computes_in))});
    return call_text(node.computes_in == DType::I64 ? "int" : "float", speller.operands());
  }
  if (op == Neg || op == Invert)
    return {std::string(speller.name) + speller.operand(0).at(Unary), Unary};
  if (op < Add || op == Maximum || op == Minimum || op == Where) {
    return {(node.is_pythons ? "math." : "") + function_text(speller).text};
  }
  if (op <= Sub) return speller.infix(Precedence::Sum, Precedence::Sum, Product);
  if (op == Pow) return speller.infix(Unary, Atom, Unary);
  // `&`, `|` and `^` pass for comparisons, and their operands for sums, which errs toward brackets.
  if (op > Pow) return speller.infix(Comparison, Precedence::Sum, Precedence::Sum);
  const Printed text = speller.infix(Product, Product, Unary);
  // A text without tensors can divide two integers only in `float(...)`.
  const auto is_tensor = [](const frontend::Input& input) { return input.value.tensor != kNoNode; };
  const bool is_lone = op == TrueDiv && may_be_number(node.type) &&
                       speller.source(0).op == Scalar && speller.source(1).op == Scalar &&
                       std::ranges::none_of(speller.program.inputs, is_tensor);
  return is_lone ? call_text("float", {text.text}) : text;
}

TensorOperator entry(TensorOp op, std::string_view name, decltype(TensorOperator::typing) typing) {
  return {op, name, Pattern::Elementwise, typing, shape_of_all, reads_of_all, values_of, text_of};
}

}  // namespace

std::vector<TensorOperator> elementwise_operators() {
  return {
      entry(Cast, "astype", cast),       entry(Neg, "-", numeric),
      entry(Abs, "abs", promoted),       entry(Invert, "~", bitwise),
      entry(Exp, "exp", real),           entry(Log, "log", real),
      entry(Sqrt, "sqrt", real),         entry(Tanh, "tanh", real),
      entry(Add, "+", promoted),         entry(Sub, "-", numeric),
      entry(Mul, "*", promoted),         entry(TrueDiv, "/", quotient),
      entry(FloorDiv, "//", numeric),    entry(Mod, "%", numeric),
      entry(Pow, "**", power),           entry(BitAnd, "&", bitwise),
      entry(BitOr, "|", bitwise),        entry(BitXor, "^", bitwise),
      entry(Maximum, "maximum", chosen), entry(Minimum, "minimum", chosen),
      entry(Where, "where", chosen),     entry(Lt, "<", compared),
      entry(Le, "<=", compared),         entry(Gt, ">", compared),
      entry(Ge, ">=", compared),         entry(Eq, "==", compared),
      entry(Ne, "!=", compared),
  };
}

double reference::compute(TensorOp op, double a, double b) {
  switch (op) {
      // clang-format off
    case Neg: return -a;
    case Abs: return std::abs(a);
    case Exp: return std::exp(a);
    case Log: return std::log(a);
    case Sqrt: return std::sqrt(a);
    case Tanh: return std::tanh(a);
    case Add: return a + b;
    case Sub: return a - b;
    case Mul: return a * b;
    case TrueDiv: return a / b;
    case FloorDiv: return divide(a, b).first;
    case Mod: return divide(a, b).second;
    case Pow: return b == 0.5 ? std::sqrt(a) : std::pow(a, b);
    case Maximum: return std::isnan(a) || a > b ? a : b;
    case Minimum: return std::isnan(a) || a < b ? a : b;
    default: return compare(op, a, b);
      // clang-format on
  }
}

std::int64_t reference::compute(TensorOp op, std::int64_t a, std::int64_t b) {
  const Wide wide = a;
  switch (op) {
      // clang-format off
    case Neg: return wrap(-wide);
    case Abs: return wrap(std::max(wide, -wide));
    case Invert: return ~a;
    case Add: return wrap(wide + b);
    case Sub: return wrap(wide - b);
    case Mul: return wrap(wide * b);
    case FloorDiv: return wrap(rules::floor_div<Wide>(a, b));
    case Mod: return b == 0 ? 0 : rules::floor_mod(a, b);
    case Pow: return integer_power(a, b);
    case BitAnd: return a & b;
    case BitOr: return a | b;
    case BitXor: return a ^ b;
    case Maximum: return std::max(a, b);
    case Minimum: return std::min(a, b);
    default: return compare(op, a, b);
      // clang-format on
  }
}

}  // namespace shapesat::frontend
