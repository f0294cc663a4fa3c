#include "rules/text/term_builder.h"

#include <fmt/format.h>

#include <algorithm>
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
           each.python == written && !is_application(each.op);
  });
  return found == kScalarOperators.end() ? nullptr : found;
}

std::string_view advice(Operator op) {
  switch (op) {
    case Operator::TrueDiv:
      return "write `//` to round down, or `ceildiv(a, b)` to round up";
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

std::optional<FunctionType> function_type(const Expr& annotation,
                                          const std::shared_ptr<const Source>& source) {
  const std::span<const Expr> steps = annotation.operands;
  const bool is_access = annotation.kind == Kind::Access;
  if ((is_access ? steps[0] : annotation).text != "Callable") return std::nullopt;
  const auto fail = [&](const Expr& at, std::string_view why) {
    throw Error({source, at.offset}, fmt::format("{}, as in `Callable[[int, int], dim]`", why));
  };
  if (!is_access || steps.size() != 2 || steps[1].kind != Kind::Subscript ||
      steps[1].operands.size() != 2 || steps[1].operands[0].kind != Kind::List) {
    fail(annotation, "expected a list of the parameters' types and the result's");
  }
  const auto is = [](const Expr& type, std::string_view name) {
    return type.kind == Kind::Name && type.text == name;
  };
  const Expr& parameters = steps[1].operands[0];
  const Expr& result = steps[1].operands[1];
  if (parameters.operands.empty() || parameters.operands.size() > kMaxParameters)
    fail(parameters, fmt::format("a function takes 1 to {} arguments", kMaxParameters));
  for (const Expr& parameter : parameters.operands) {
    if (!is(parameter, "int") && !is(parameter, "dim")) fail(parameter, "expected `int`");
  }
  if (!is(result, "int") && !is(result, "dim")) fail(result, "expected `int` or `dim`");
  return FunctionType{parameters.operands.size(), is(result, "dim") ? Sort::Dim : Sort::Int};
}

TermBuilder::TermBuilder(Terms& terms, const RuleSet& rules, std::shared_ptr<const Source> source)
    : terms_(terms), rules_(rules), source_(std::move(source)) {}

void TermBuilder::fail(std::size_t offset, std::string message) const {
  throw Error({source_, offset}, std::move(message));
}

void TermBuilder::fail_unknown_function(std::string_view name, std::size_t offset,
                                        std::span<const std::string_view> others) const {
  std::vector<std::string_view> known{"min", "max", "abs", "tdiv", "tmod"};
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
  const bool is_of_c = link.op == Operator::TruncDiv || link.op == Operator::TruncMod;
  const ScalarOperator* found = find_operator(symbol(link.op), is_of_c);
  if (found == nullptr)
    fail(link.offset, fmt::format("`{}` is not for sizes: {}", symbol(link.op), advice(link.op)));
  if (is_shift(found->op)) return shift(link, a, b);
  const TermId plain = is_bitwise(found->op) ? bitwise(link, a, b) : kNoTerm;
  return plain != kNoTerm ? plain : terms_.apply(found->op, a, b);
}

/// By a literal, it is read as a product or a quotient.
TermId TermBuilder::shift(Expr::Link link, TermId a, TermId count) {
  const bool is_left = link.op == Operator::ShiftLeft;
  const Term literal = terms_[count];
  if (literal.op != Op::Int || literal.value == kLargestShift)
    return terms_.apply(is_left ? Op::ShiftLeft : Op::ShiftRight, a, count);
  if (literal.value < 0 || literal.value > kMaxExponent) {
    fail(link.offset, fmt::format("`{}` takes a literal count from 0 to the limit of {}, not {}",
                                  symbol(link.op), kMaxExponent, literal.value));
  }
  const TermId factor = literal.value < kLargestShift ? terms_.integer(power_of_two(literal.value))
                                                      : power(terms_.integer(2), literal.value);
  return terms_.apply(is_left ? Op::Mul : Op::Div, a, factor);
}

/// `kNoTerm` unless it is read as logic, or as a remainder.
TermId TermBuilder::bitwise(Expr::Link link, TermId a, TermId b) {
  if (terms_[a].is_bool && terms_[b].is_bool) {
    if (link.op == Operator::BitXor) return terms_.apply(Op::Ne, a, b);
    const bool is_and = link.op == Operator::BitAnd;
    if (!terms_[b].may_fail) return terms_.apply(is_and ? Op::And : Op::Or, a, b);
    // Unlike `and` and `or`, these evaluate both sides.
    return terms_.as_condition(terms_.apply(is_and ? Op::Min : Op::Max, a, b));
  }
  if (terms_[b].op != Op::Int) std::swap(a, b);
  if (link.op != Operator::BitAnd || terms_[b].op != Op::Int) return kNoTerm;
  const Wide modulus = Wide{terms_[b].value} + 1;
  if (!is_power_of_two(modulus) || !fits_int64(modulus)) return kNoTerm;
  return terms_.apply(Op::Mod, a, terms_.integer(static_cast<std::int64_t>(modulus)));
}

std::int64_t TermBuilder::exponent(Expr::Link link, TermId written) const {
  const Term& term = terms_[written];
  if (term.op == Op::Int && term.value >= 0 && term.value <= kMaxExponent) return term.value;
  fail(link.offset,
       fmt::format("`**` takes a literal exponent from 0 to the limit of {}{}", kMaxExponent,
                   term.op == Op::Int ? ""
                                      : "; write `1 << k` for a power of two, and declare any "
                                        "other power as an input"));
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
  const Definition* definition = source_ ? rules_.resolve_call(name) : rules_.find_definition(name);
  if (definition == nullptr) {
    const ScalarOperator* found = find_operator(name, true);
    if (found == nullptr) return kNoTerm;
    if (found->op != Op::Min && found->op != Op::Max) {
      check_argument_count({source_, offset}, name, arguments.size(), found->arity);
      return terms_.apply(found->op, arguments[0], found->arity > 1 ? arguments[1] : kNoTerm);
    }
    if (arguments.size() < 2) fail(offset, fmt::format("`{}` takes at least 2 arguments", name));
    return std::accumulate(arguments.begin() + 1, arguments.end(), arguments[0],
                           [&](TermId a, TermId b) { return terms_.apply(found->op, a, b); });
  }
  check_argument_count({source_, offset}, name, arguments.size(),
                       definition->terms.variables().size());
  return terms_.import(definition->terms, definition->body, arguments);
}

TermId TermBuilder::read_call(const Expr& expr, const Names& names) {
  std::vector<TermId> arguments;
  arguments.reserve(expr.operands.size());
  for (const Expr& operand : expr.operands) arguments.push_back(read(operand, names));
  if (const auto function = terms_.find_variable(expr.text);
      function && terms_.is_function(*function)) {
    check_argument_count({source_, expr.offset}, expr.text, arguments.size(),
                         terms_.variable_of(*function).parameters);
    return terms_.call(*function, arguments);
  }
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
    case Kind::Name: {
      const TermId value = names(expr);
      if (terms_.is_function(value))
        fail(expr.offset, fmt::format("`{}` is a function: call it", expr.text));
      return value;
    }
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
