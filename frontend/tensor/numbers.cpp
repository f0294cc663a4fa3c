#include "frontend/tensor/numbers.h"

#include <cmath>

namespace shapesat::frontend {
namespace {

using enum TensorOp;
using rules::Op;

/// Three levels of products of such literals and of integers neither overflow nor underflow.
constexpr double kModerate = 1e30;
constexpr int kLevels = 3;
/// Nor does an integer to such a power.
constexpr double kModeratePower = 16;

bool divides(TensorOp op) { return op >= TrueDiv && op <= Mod; }

std::optional<double> literal_of(const Sizes& sizes, const Node& node) {
  if (node.op == Real && !std::isnan(node.real)) return node.real;
  const auto integer = node.op == Scalar ? sizes.literal(node.sizes[0]) : std::nullopt;
  return integer ? std::optional(static_cast<double>(*integer)) : std::nullopt;
}

/// An integer term with the sign of the Python number `id`, or `kNoTerm`.
TermId sign_of(Sizes& sizes, const Program& program, NodeId id, int levels = kLevels) {
  const Node& node = program.nodes[id];
  if (node.op == Scalar) return sizes.terms().as_number(node.sizes[0]);
  if (node.op == Real) {
    if (node.real == 0) return sizes.integer(0);
    const double size = std::abs(node.real);
    return size < kModerate && size > 1 / kModerate ? sizes.integer(node.real < 0 ? -1 : 1)
                                                    : kNoTerm;
  }
  if (levels == 0 || node.operands.empty()) return kNoTerm;
  const TermId a = sign_of(sizes, program, node.operands.front(), levels - 1);
  const TermId b = sign_of(sizes, program, node.operands.back(), levels - 1);
  if (a == kNoTerm || b == kNoTerm) return kNoTerm;
  if (node.op == Mul || node.op == TrueDiv) return sizes.mul(a, b);
  if (node.op == Add && sizes.is_natural(a) && sizes.is_natural(b)) return sizes.add(a, b);
  const double power = literal_of(sizes, program.nodes[node.operands.back()]).value_or(0);
  const bool is_root = node.op == Sqrt || (node.op == Pow && power != 0 && std::abs(power) <= 1);
  return is_root ? a : kNoTerm;
}

/// False if the checks do not cover every failure.
bool check_by_sign(Sizes& sizes, const Program& program, const Node& node) {
  const Node& base = program.nodes[node.operands.front()];
  const std::optional<double> first = literal_of(sizes, base);
  const std::optional<double> last = literal_of(sizes, program.nodes[node.operands.back()]);
  if (first && last && (node.op == Exp || node.op == Pow)) {
    const double result = node.op == Exp ? std::exp(*first) : std::pow(*first, *last);
    if (fails_in_python(node, *first, *last, result)) sizes.refuse({python_failure(node)});
    return true;
  }
  const TermId sign = sign_of(sizes, program, node.operands[divides(node.op) ? 1 : 0]);
  if (sign == kNoTerm || node.op == Cast) return false;
  const auto require = [&](Op op) {
    sizes.require(sizes.compare(sign, op, 0), {python_failure(node)});
    return true;
  };
  if (divides(node.op)) return require(Op::Ne);
  if (node.op == Exp) return sizes.holds(sizes.compare(sign, Op::Le, 0));
  if (node.op != Pow) return require(node.op == Log ? Op::Gt : Op::Ge);
  if (!last || std::abs(*last) > (base.op == Scalar ? kModeratePower : 1)) return false;
  if (*last < 0) require(Op::Ne);
  // A printed program gives Python's complex root, which a run refuses.
  return *last == std::trunc(*last) || sizes.holds(sizes.compare(sign, Op::Ge, 0));
}

}  // namespace

bool needs_exact_integers(TensorOp op, DType a, DType b) {
  if (op == TrueDiv) return !is_float(a) && !is_float(b);
  return op >= Lt && op <= Ne && is_float(a) != is_float(b);
}

std::string_view python_failure(const Node& node) {
  if (divides(node.op)) return "division by zero";
  if (node.op == Pow) return "the power of a Python number must be finite and real";
  if (node.op == Exp) return "the result is too large for a float";
  if (node.op == Log) return "the number must be positive";
  if (node.op == Sqrt) return "the number must not be negative";
  return node.op == Cast && node.dtype == DType::I64 ? "the number must fit int64" : "";
}

bool fails_in_python(const Node& node, double a, double b, double result) {
  if (python_failure(node).empty()) return false;
  if (divides(node.op)) return b == 0;
  if (node.op == Cast) return std::isnan(a) || a < -0x1p63 || a >= 0x1p63;
  if (std::isnan(result)) return !std::isnan(a) && !std::isnan(b);
  return std::isinf(result) && std::isfinite(a) && std::isfinite(b);
}

void check_python_arithmetic(Sizes& sizes, const Program& program, Node& node) {
  if (!may_be_number(node.type) || python_failure(node).empty()) return;
  const Node& divisor = program.nodes[node.operands.back()];
  if (divides(node.op) && literal_of(sizes, divisor).value_or(0) != 0) return;
  node.may_fail |= !node.type.element || !check_by_sign(sizes, program, node);
}

}  // namespace shapesat::frontend
