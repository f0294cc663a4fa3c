#include "rules/text/term_builder.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <numeric>
#include <utility>
#include <vector>

#include "rules/text/stack.h"

namespace shapesat::rules {
namespace {

using Kind = Expr::Kind;

/// The operator that is written so, as a call or between two operands. Null if there is none.
const ScalarOperator* find_operator(std::string_view written, bool is_call) {
  const auto* found = std::ranges::find_if(kScalarOperators, [&](const ScalarOperator& each) {
    return (is_call ? each.arity > 0 && each.precedence == Precedence::Atom : each.arity == 2) &&
           each.python == written;
  });
  return found == kScalarOperators.end() ? nullptr : found;
}

std::string_view advice(Operator op) {
  switch (op) {
    case Operator::TrueDiv:
      return "write `//` to round down, or `ceildiv(a, b)` to round up";
    case Operator::BitAnd:
      return "write `and` between comparisons, or `% 8` for the low bits";
    case Operator::BitOr:
      return "write `or` between comparisons";
    case Operator::BitXor:
      return "write `**` for a power, or `!=` between bools";
    case Operator::MatMul:
      return "write `*`";
    case Operator::In:
    case Operator::NotIn:
      return "write a tuple after it, or compare with `==`";
    default:
      return "write `==` or `!=`";
  }
}

}  // namespace

void check_argument_count(const Place& place, std::string_view function, std::size_t given,
                          std::size_t wanted, std::string_view names) {
  if (given == wanted) return;
  throw Error(place, fmt::format("`{}` takes {} argument{}{}, not {}", function, wanted,
                                 wanted == 1 ? "" : "s", names, given));
}

TermBuilder::TermBuilder(Terms& terms, const RuleSet& rules, std::shared_ptr<const Source> source)
    : terms_(terms), rules_(rules), source_(std::move(source)) {}

void TermBuilder::fail(std::size_t offset, std::string message) const {
  throw Error({source_, offset}, std::move(message));
}

void TermBuilder::fail_unknown_function(std::string_view name, std::size_t offset,
                                        std::span<const std::string_view> others) const {
  std::vector<std::string_view> known{"min", "max", "abs"};
  for (const Definition& definition : rules_.definitions) known.emplace_back(definition.name);
  known.insert(known.end(), others.begin(), others.end());
  fail(offset, fmt::format("unknown function `{}`{}", name, suggestion(name, known)));
}

TermId TermBuilder::integer(const Expr& literal) {
  if (!fits_int64(literal.integer)) {
    fail(literal.offset, "this literal lies beyond int64, which is -2**63 to 2**63 - 1");
  }
  return terms_.integer(static_cast<std::int64_t>(literal.integer));
}

TermId TermBuilder::unary(Expr::Link link, TermId a) {
  if (link.op == Operator::Invert) {
    if (terms_[a].is_bool) fail(link.offset, "`~` is not for bools: write `not`");
    if (terms_[a].op == Op::Int) return terms_.integer(~terms_[a].value);
    return terms_.apply(Op::Sub, terms_.integer(-1), a);
  }
  if (link.op == Operator::Plus) return terms_.as_number(a);
  return terms_.apply(link.op == Operator::Neg ? Op::Neg : Op::Not, a);
}

void TermBuilder::fail_not_bool(Expr::Link link, TermId operand) const {
  const bool is_name = operand != kNoTerm && terms_[operand].op == Op::Var;
  const std::string_view meant = is_name ? constant_advice(terms_.variable_of(operand).name) : "";
  fail(link.offset, fmt::format("`{}` takes bools only{}", symbol(link.op),
                                meant.empty() ? ": compare the number, as in `n != 0`" : meant));
}

TermId TermBuilder::binary(Expr::Link link, TermId a, TermId b) {
  if (link.op == Operator::Pow) return power(terms_.as_number(a), exponent(link, b));
  if (link.op == Operator::And || link.op == Operator::Or) {
    if (!terms_[a].is_bool || !terms_[b].is_bool) fail_not_bool(link, terms_[a].is_bool ? b : a);
  }
  if (const auto* found = find_operator(symbol(link.op), false))
    return terms_.apply(found->op, a, b);
  if (const TermId result = bitwise(link, a, b); result != kNoTerm) return result;
  fail(link.offset, fmt::format("`{}` is not for sizes: {}", symbol(link.op), advice(link.op)));
}

/// `kNoTerm` unless the core operators can say it exactly.
TermId TermBuilder::bitwise(Expr::Link link, TermId a, TermId b) {
  if (link.op == Operator::ShiftLeft || link.op == Operator::ShiftRight) {
    const std::int64_t bits = exponent(link, b);
    const TermId factor =
        bits < 63 ? terms_.integer(std::int64_t{1} << bits) : power(terms_.integer(2), bits);
    return terms_.apply(link.op == Operator::ShiftLeft ? Op::Mul : Op::Div, a, factor);
  }
  if (terms_[a].is_bool && terms_[b].is_bool) {
    if (link.op == Operator::BitXor) return terms_.apply(Op::Ne, a, b);
    if (link.op != Operator::BitAnd && link.op != Operator::BitOr) return kNoTerm;
    const bool is_and = link.op == Operator::BitAnd;
    if (!terms_[b].may_fail) return terms_.apply(is_and ? Op::And : Op::Or, a, b);
    // Unlike `and` and `or`, these evaluate both sides.
    return terms_.as_condition(terms_.apply(is_and ? Op::Min : Op::Max, a, b));
  }
  if (terms_[b].op != Op::Int) std::swap(a, b);
  if (link.op != Operator::BitAnd || terms_[b].op != Op::Int) return kNoTerm;
  // A mask of the low bits, or of all the others.
  const std::int64_t mask = terms_[b].value;
  const std::uint64_t modulus = static_cast<std::uint64_t>(mask < 0 ? ~mask : mask) + 1;
  if (!std::has_single_bit(modulus) || !fits_int64(modulus)) return kNoTerm;
  const TermId unit = terms_.integer(static_cast<std::int64_t>(modulus));
  if (mask >= 0) return terms_.apply(Op::Mod, a, unit);
  return terms_.apply(Op::Mul, terms_.apply(Op::Div, a, unit), unit);
}

std::int64_t TermBuilder::exponent(Expr::Link link, TermId written) const {
  const Term& term = terms_[written];
  if (term.op == Op::Int && term.value >= 0 && term.value <= kMaxExponent) return term.value;
  fail(link.offset,
       fmt::format("`{}` takes a literal {} from 0 to the limit of {}{}", symbol(link.op),
                   link.op == Operator::Pow ? "exponent" : "count", kMaxExponent,
                   term.op == Op::Int ? "" : "; declare any other power as an input"));
}

TermId TermBuilder::power(TermId base, std::int64_t exponent) {
  if (exponent == 0) {
    const TermId one = terms_.integer(1);
    // The base is still evaluated.
    return terms_[base].may_fail ? terms_.apply(Op::If, base, one, one) : one;
  }
  TermId result = kNoTerm;
  while (true) {
    if (exponent % 2 == 1) result = result == kNoTerm ? base : terms_.apply(Op::Mul, result, base);
    exponent /= 2;
    if (exponent == 0) return result;
    base = terms_.apply(Op::Mul, base, base);
  }
}

TermId TermBuilder::call(std::string_view name, std::size_t offset,
                         std::span<const TermId> arguments) {
  if (const ScalarOperator* found = find_operator(name, true)) {
    if (found->arity == 1) {
      check_argument_count({source_, offset}, name, arguments.size(), 1);
      return terms_.apply(found->op, arguments[0]);
    }
    if (arguments.size() < 2) fail(offset, fmt::format("`{}` takes at least 2 arguments", name));
    return std::accumulate(arguments.begin() + 1, arguments.end(), arguments[0],
                           [&](TermId a, TermId b) { return terms_.apply(found->op, a, b); });
  }
  const Definition* definition = source_ ? rules_.resolve_call(name) : rules_.find_definition(name);
  if (definition == nullptr) return kNoTerm;
  check_argument_count({source_, offset}, name, arguments.size(),
                       definition->terms.variables().size());
  return terms_.import(definition->terms, definition->body, arguments);
}

TermId TermBuilder::read_call(const Expr& expr, const Names& names) {
  std::vector<TermId> arguments;
  arguments.reserve(expr.operands.size());
  for (const Expr& operand : expr.operands) arguments.push_back(read(operand, names));
  const TermId result = call(expr.text, expr.offset, arguments);
  if (result == kNoTerm) fail_unknown_function(expr.text, expr.offset);
  return result;
}

TermId TermBuilder::read_comparison(const Expr& expr, const Names& names) {
  TermId all = kNoTerm;
  TermId left = read(expr.operands[0], names);
  for (std::size_t i = 0; i < expr.links.size(); ++i) {
    const TermId right = read(expr.operands[i + 1], names);
    const TermId link = binary(expr.links[i], std::exchange(left, right), right);
    all = all == kNoTerm ? link : terms_.apply(Op::And, all, link);
  }
  return all;
}

TermId TermBuilder::read(const Expr& expr, const Names& names) {
  check_stack(source_, expr.offset);
  switch (expr.kind) {
    case Kind::Integer:
      return integer(expr);
    case Kind::Bool:
      return terms_.boolean(expr.integer != 0);
    case Kind::Name:
      return names(expr);
    case Kind::Unary:
      return unary(expr.links[0], read(expr.operands[0], names));
    case Kind::Chain: {
      TermId result = read(expr.operands[0], names);
      for (std::size_t i = 0; i < expr.links.size(); ++i) {
        result = binary(expr.links[i], result, read(expr.operands[i + 1], names));
      }
      return result;
    }
    case Kind::Comparison:
      return read_comparison(expr, names);
    case Kind::Conditional: {
      // In the order of the text, which numbers the variables.
      const TermId when_true = read(expr.operands[1], names);
      const TermId condition = read(expr.operands[0], names);
      return terms_.apply(Op::If, condition, when_true, read(expr.operands[2], names));
    }
    case Kind::Call:
      return read_call(expr, names);
    default:
      fail(expr.offset, "expected an expression over integers and bools");
  }
}

}  // namespace shapesat::rules
