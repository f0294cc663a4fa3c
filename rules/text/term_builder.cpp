#include "rules/text/term_builder.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <numeric>
#include <utility>
#include <vector>

namespace shapesat::rules {
namespace {

using Kind = Expr::Kind;

constexpr std::array<std::pair<Operator, Op>, 13> kCoreOperators{{{Operator::Add, Op::Add},
                                                                  {Operator::Sub, Op::Sub},
                                                                  {Operator::Mul, Op::Mul},
                                                                  {Operator::FloorDiv, Op::Div},
                                                                  {Operator::Mod, Op::Mod},
                                                                  {Operator::Lt, Op::Lt},
                                                                  {Operator::Le, Op::Le},
                                                                  {Operator::Gt, Op::Gt},
                                                                  {Operator::Ge, Op::Ge},
                                                                  {Operator::Eq, Op::Eq},
                                                                  {Operator::Ne, Op::Ne},
                                                                  {Operator::And, Op::And},
                                                                  {Operator::Or, Op::Or}}};

std::string_view advice(Operator op) {
  switch (op) {
    case Operator::TrueDiv:
      return "write `//` to round down, or `ceildiv(a, b)` to round up";
    case Operator::BitAnd:
      return "write `and` between bools, or `%` for the low bits";
    case Operator::BitOr:
      return "write `or`";
    case Operator::BitXor:
      return "write `**` for a power, or `!=` between bools";
    case Operator::ShiftLeft:
      return "write `a * 2**k`";
    case Operator::ShiftRight:
      return "write `a // 2**k`";
    case Operator::MatMul:
      return "write `*`";
    case Operator::Invert:
      return "write `not`";
    default:
      return "write `==` or `!=`";
  }
}

/// How many characters must be added, removed or changed; swapping two neighbours counts once.
std::size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<std::size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  std::vector<std::size_t> above;
  for (std::size_t i = 1; i <= a.size(); ++i) {
    const std::vector<std::size_t> two_above = std::exchange(above, row);
    row[0] = i;
    for (std::size_t j = 1; j <= b.size(); ++j) {
      const std::size_t change = above[j - 1] + (a[i - 1] == b[j - 1] ? 0 : 1);
      row[j] = std::min({above[j] + 1, row[j - 1] + 1, change});
      if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1]) {
        row[j] = std::min(row[j], two_above[j - 2] + 1);
      }
    }
  }
  return row.back();
}

}  // namespace

std::string suggestion(std::string_view word, std::span<const std::string_view> known) {
  constexpr std::size_t kLongestWord = 64;
  if (word.size() > kLongestWord) return {};
  std::size_t least = word.size() / 3 + 1;
  std::string best;
  for (const std::string_view candidate : known) {
    if (const std::size_t distance = edit_distance(word, candidate); distance < least) {
      least = distance;
      best = fmt::format("; did you mean `{}`?", candidate);
    }
  }
  return best;
}

TermBuilder::TermBuilder(Terms& terms, const RuleSet& rules, std::shared_ptr<const Source> source)
    : terms_(terms), rules_(rules), source_(std::move(source)) {}

void TermBuilder::fail(std::size_t offset, std::string message) const {
  throw Error({source_, offset}, std::move(message));
}

void TermBuilder::fail_unknown_function(const Expr& call,
                                        std::span<const std::string_view> others) const {
  std::vector<std::string_view> known{"min", "max", "abs"};
  for (const Definition& definition : rules_.definitions) known.emplace_back(definition.name);
  known.insert(known.end(), others.begin(), others.end());
  fail(call.offset,
       fmt::format("unknown function `{}`{}", call.text, suggestion(call.text, known)));
}

TermId TermBuilder::integer(const Expr& literal) {
  if (!fits_int64(literal.integer)) {
    fail(literal.offset, "this literal lies beyond int64, which is -2**63 to 2**63 - 1");
  }
  return terms_.integer(static_cast<std::int64_t>(literal.integer));
}

TermId TermBuilder::unary(Expr::Link link, TermId a) {
  if (link.op == Operator::Invert) {
    fail(link.offset, fmt::format("`~` is not for scalars: {}", advice(link.op)));
  }
  if (link.op == Operator::Plus) return terms_.as_number(a);
  return terms_.apply(link.op == Operator::Neg ? Op::Neg : Op::Not, a);
}

TermId TermBuilder::binary(Expr::Link link, TermId a, TermId b) {
  if (link.op == Operator::Pow) return power(link.offset, terms_.as_number(a), b);
  const bool on_bools = terms_[a].is_bool && terms_[b].is_bool;
  if ((link.op == Operator::And || link.op == Operator::Or) && !on_bools) {
    fail(link.offset,
         fmt::format("`{}` takes bools only: compare the number, as in `n != 0`", symbol(link.op)));
  }
  for (const auto& [written, op] : kCoreOperators) {
    if (written == link.op) return terms_.apply(op, a, b);
  }
  fail(link.offset, fmt::format("`{}` is not for sizes: {}", symbol(link.op), advice(link.op)));
}

TermId TermBuilder::power(std::size_t offset, TermId base, TermId exponent) {
  std::int64_t left = terms_[exponent].value;
  if (terms_[exponent].op != Op::Int || left < 0 || left > kMaxExponent) {
    fail(offset, fmt::format("`**` takes a literal exponent from 0 to {}", kMaxExponent));
  }
  if (left == 0) {
    const TermId one = terms_.integer(1);
    // The base is still evaluated.
    return terms_[base].may_fail ? terms_.apply(Op::If, base, one, one) : one;
  }
  TermId result = kNoTerm;
  while (true) {
    if (left % 2 == 1) result = result == kNoTerm ? base : terms_.apply(Op::Mul, result, base);
    left /= 2;
    if (left == 0) return result;
    base = terms_.apply(Op::Mul, base, base);
  }
}

TermId TermBuilder::call(std::string_view name, std::size_t offset,
                         std::span<const TermId> arguments) {
  if (name == "min" || name == "max") {
    if (arguments.size() < 2) fail(offset, fmt::format("`{}` takes at least 2 arguments", name));
    const Op op = name == "min" ? Op::Min : Op::Max;
    return std::accumulate(arguments.begin() + 1, arguments.end(), arguments[0],
                           [&](TermId a, TermId b) { return terms_.apply(op, a, b); });
  }
  const Definition* definition = rules_.find_definition(name);
  if (name != "abs" && definition == nullptr) return kNoTerm;
  const std::size_t wanted = name == "abs" ? 1 : definition->terms.variables().size();
  if (arguments.size() != wanted) {
    fail(offset, fmt::format("`{}` takes {} argument{}, not {}", name, wanted,
                             wanted == 1 ? "" : "s", arguments.size()));
  }
  if (name == "abs") return terms_.apply(Op::Abs, arguments[0]);
  return terms_.import(definition->terms, definition->body, arguments);
}

TermId TermBuilder::read_call(const Expr& expr, const Names& names) {
  std::vector<TermId> arguments;
  arguments.reserve(expr.operands.size());
  for (const Expr& operand : expr.operands) arguments.push_back(read(operand, names));
  const TermId result = call(expr.text, expr.offset, arguments);
  if (result == kNoTerm) fail_unknown_function(expr);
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
