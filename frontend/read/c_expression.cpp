#include "frontend/read/c_expression.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <boost/algorithm/string/replace.hpp>
#include <utility>

#include "frontend/read/advice.h"
#include "rules/text/parser.h"
#include "rules/text/stack.h"

namespace shapesat::frontend {
namespace {

using rules::Expr;
using rules::Operator;
using Typed = CExpressionParser::Typed;

struct Infix {
  std::string_view symbol;
  Operator op;
  int rank;
};

constexpr auto kInfixes = std::to_array<Infix>({
    // clang-format off
    {"||", Operator::Or, 1}, {"&&", Operator::And, 2},
    {"|", Operator::BitOr, 3}, {"^", Operator::BitXor, 4}, {"&", Operator::BitAnd, 5},
    {"==", Operator::Eq, 6}, {"!=", Operator::Ne, 6},
    {"<", Operator::Lt, 7}, {"<=", Operator::Le, 7}, {">", Operator::Gt, 7}, {">=", Operator::Ge, 7},
    {"<<", Operator::ShiftLeft, 8}, {">>", Operator::ShiftRight, 8},
    {"+", Operator::Add, 9}, {"-", Operator::Sub, 9},
    {"*", Operator::Mul, 10}, {"/", Operator::TruncDiv, 10}, {"%", Operator::TruncMod, 10},
    // clang-format on
});

constexpr std::string_view kQualifiers = " auto const constexpr register static ";
constexpr std::string_view kSignedTypes = " int int32_t int64_t long ptrdiff_t signed ssize_t ";
constexpr std::string_view kUnsignedTypes = " size_t uint uint32_t uint64_t unsigned ";
constexpr std::string_view kWideTypes = " int64_t long ptrdiff_t size_t ssize_t uint64_t ";
constexpr std::string_view kOtherTypes =
    " char double float half int16_t int8_t short uint16_t uint8_t void ";
constexpr std::string_view kStatements =
    " break case continue do else for goto if return sizeof struct switch typedef while ";
constexpr std::string_view kCudaVectors = " blockDim blockIdx gridDim threadIdx ";

bool is_type_word(std::string_view word) {
  return word == "bool" ||
         std::ranges::any_of(std::array{kQualifiers, kSignedTypes, kUnsignedTypes, kOtherTypes},
                             [&](std::string_view words) { return is_among(word, words); });
}

Typed literal(std::size_t offset, rules::Wide value) {
  return {{.kind = Expr::Kind::Integer, .offset = offset, .integer = value}};
}

bool is_meant_to_wrap(Operator op, const Typed& a, const Typed& b) {
  const CType type = op == Operator::ShiftLeft ? a.type : std::max(a.type, b.type);
  const int half = type == CType::Unsigned ? 16 : 32;
  const auto reaches = [](const Typed& operand, rules::Wide least) {
    return operand.expr.kind == Expr::Kind::Integer && operand.expr.integer >= least;
  };
  const rules::Wide huge = rules::Wide{1} << (op == Operator::Mul ? half + 8 : 2 * half - 1);
  if (!is_unsigned(type)) return false;
  if (op == Operator::ShiftLeft) return type == CType::Unsigned && reaches(b, half);
  return op >= Operator::Add && op <= Operator::Mul && (reaches(a, huge) || reaches(b, huge));
}

template <class... Operands>
std::vector<Typed> all_of(Operands&&... operands) {
  std::vector<Typed> all;
  (all.push_back(std::forward<Operands>(operands)), ...);
  return all;
}

}  // namespace

CExpressionParser::CExpressionParser(std::shared_ptr<const rules::Source> source,
                                     CNotation& notation)
    : source_(std::move(source)), notation_(notation), token_(next_c_token(source_, 0)) {}

CToken CExpressionParser::next() { return std::exchange(token_, peek_second()); }

bool CExpressionParser::accept(std::string_view word) {
  if (!token_.is(word)) return false;
  next();
  return true;
}

void CExpressionParser::expect(std::string_view word) {
  if (!accept(word)) fail_expected(fmt::format("`{}`", word));
}

void CExpressionParser::fail(std::size_t offset, std::string message) const {
  throw rules::Error({source_, offset}, std::move(message));
}

void CExpressionParser::fail_expected(std::string_view wanted) const {
  if (token_.is("++") || token_.is("--"))
    fail(token_.offset,
         fmt::format("`{}` is not read: write an assignment of its own", token_.text));
  fail(token_.offset,
       fmt::format("expected {}, but found {}", wanted,
                   token_.text.empty() ? "the end" : fmt::format("`{}`", token_.text)));
}

bool CExpressionParser::accept_type(std::optional<CType>& type) {
  const auto is_next = [&] {
    return token_.kind == CToken::Kind::Name && is_type_word(token_.text);
  };
  if (!is_next()) return false;
  bool is_wide = false;
  bool has_sign = true;
  type.reset();
  for (; is_next(); next()) {
    if (is_among(token_.text, kOtherTypes))
      fail(token_.offset,
           fmt::format("`{}` is not read: only `bool` and integers of 32 or 64 bits are",
                       token_.text));
    is_wide |= is_among(token_.text, kWideTypes);
    has_sign &= !is_among(token_.text, kUnsignedTypes);
    if (!is_among(token_.text, kQualifiers)) type = token_.is("bool") ? CType::Bool : CType::Int;
  }
  if (token_.is("*") || token_.is("&"))
    fail(token_.offset, "pointers and references are not read: give the index alone");
  if (is_wide) type = has_sign ? CType::Long : CType::UnsignedLong;
  if (!is_wide && !has_sign) type = CType::Unsigned;
  notation_.is_wide |= is_wide;
  return true;
}

std::string CExpressionParser::name_of(std::string_view spelling, std::size_t offset,
                                       std::size_t subscripts) {
  std::string name(spelling);
  for (const std::string_view joint : {".", "->", "::"}) boost::replace_all(name, joint, "_");
  if (rules::is_keyword(name)) name += '_';
  const auto [known, is_new] = spellings_.try_emplace(name, spelling);
  if (known->second != spelling)
    fail(offset, fmt::format("`{}` and `{}` would both be called `{}`: rename one", known->second,
                             spelling, name));
  const std::size_t dot = spelling.find('.');
  const bool is_cudas =
      dot != std::string_view::npos && is_among(spelling.substr(0, dot), kCudaVectors);
  if (name != spelling || subscripts > 0) {
    notation_.inputs.try_emplace(
        name, CNotation::Input{std::string(spelling), is_cudas ? CType::Unsigned : CType::Int,
                               subscripts});
  }
  return name;
}

std::optional<CType> CExpressionParser::type_of(const std::string& name) const {
  if (const auto found = assigned_.find(name); found != assigned_.end()) return found->second.type;
  const auto input = notation_.inputs.find(name);
  return input == notation_.inputs.end() ? std::nullopt : std::optional(input->second.type);
}

Typed CExpressionParser::read_name(const CToken& token) {
  std::string name = name_of(token.text, token.offset);
  if (const auto found = assigned_.find(name); found != assigned_.end())
    found->second.was_read = true;
  const CType type = type_of(name).value_or(CType::Int);
  return {{.kind = Expr::Kind::Name, .offset = token.offset, .text = std::move(name)}, type};
}

Typed CExpressionParser::node(Expr expr, CType type, std::vector<Typed> operands) const {
  Typed result{std::move(expr), type};
  for (Typed& operand : operands) {
    result.depth = std::max(result.depth, operand.depth + 1);
    result.expr.operands.push_back(std::move(operand.expr));
  }
  if (result.depth > rules::kMaxNesting)
    fail(result.expr.offset,
         fmt::format("this nests deeper than the limit of {}", rules::kMaxNesting));
  return result;
}

Typed CExpressionParser::prefixed(Operator op, std::size_t offset, CType type, Typed operand) {
  return node({.kind = Expr::Kind::Unary, .offset = offset, .links = {{op, offset}}}, type,
              all_of(std::move(operand)));
}

Typed CExpressionParser::exact(Typed value) {
  if (!is_unsigned(value.type) ||
      (value.expr.kind == Expr::Kind::Integer && value.expr.integer >= 0))
    return value;
  const std::size_t offset = value.expr.offset;
  const CType type = value.type;
  return prefixed(Operator::Unsigned, offset, type, std::move(value));
}

Typed CExpressionParser::convert(Typed value, CType type) {
  const std::size_t offset = value.expr.offset;
  if (value.type == type) return value;
  if (type == CType::Bool) return binary("!=", offset, std::move(value), literal(offset, 0));
  if (value.type == CType::Bool) return prefixed(Operator::Plus, offset, type, std::move(value));
  if (value.type == CType::Unsigned && type >= CType::Long) value = exact(std::move(value));
  // A small negative literal stays so beside an unsigned operand, as it adds and masks the same.
  if (type < CType::Long && value.expr.kind == Expr::Kind::Integer && value.type != CType::Int) {
    const auto low_bits = static_cast<std::uint32_t>(value.expr.integer);
    value.expr.integer = type == CType::Int ? rules::Wide{static_cast<std::int32_t>(low_bits)}
                                            : rules::Wide{low_bits};
  } else if (type < CType::Long && value.type >= CType::Long) {
    value = prefixed(Operator::Unsigned, offset, type, std::move(value));
    value.expr.integer = type == CType::Int ? INT32_MAX : UINT32_MAX;
  }
  value.type = type;
  return value;
}

void CExpressionParser::balance(Typed& a, Typed& b) {
  const CType common = std::max({a.type, b.type, CType::Int});
  a = convert(std::move(a), common);
  b = convert(std::move(b), common);
}

Typed CExpressionParser::binary(std::string_view symbol, std::size_t offset, Typed a, Typed b) {
  const Operator op = std::ranges::find(kInfixes, symbol, &Infix::symbol)->op;
  const bool is_lazy = op <= Operator::And;
  if (is_meant_to_wrap(op, a, b)) {
    if (std::max(a.type, b.type) == CType::UnsignedLong)
      fail(offset, "this would wrap at 64 bits, which is beyond the C that is read");
    notation_.is_wide = true;
    // With its nearest signed value, a product stays within 64 bits.
    for (Typed* operand : {&a, &b}) {
      if (op == Operator::Mul && operand->expr.kind == Expr::Kind::Integer)
        *operand = convert(std::move(*operand), CType::Int);
    }
    a.type = b.type = CType::Long;
    Typed whole = binary(symbol, offset, std::move(a), std::move(b));
    whole = binary("&", offset, std::move(whole), literal(offset, UINT32_MAX));
    whole.type = CType::Unsigned;
    return whole;
  }
  const bool compares = op >= Operator::Lt && op <= Operator::Ne;
  if (is_lazy || op == Operator::ShiftLeft || op == Operator::ShiftRight) {
    const CType left = is_lazy ? CType::Bool : std::max(a.type, CType::Int);
    a = convert(std::move(a), left);
    b = convert(std::move(b), is_lazy ? CType::Bool : CType::Int);
  } else {
    balance(a, b);
  }
  if (compares || op == Operator::ShiftRight || op >= Operator::TruncDiv) {
    a = exact(std::move(a));
    b = exact(std::move(b));
  }
  const CType type = compares ? CType::Bool : a.type;
  const auto goes_on = [&](Operator first) {
    return is_lazy ? first == op : first > Operator::And;
  };
  if (!compares && a.expr.kind == Expr::Kind::Chain && goes_on(a.expr.links[0].op)) {
    // A chain is evaluated from the left, so it stays flat however long it grows.
    a.expr.links.push_back({op, offset});
    Typed longer = node(std::move(a.expr), type, all_of(std::move(b)));
    longer.depth = std::max(longer.depth, a.depth);
    return longer;
  }
  Expr joined{.kind = compares ? Expr::Kind::Comparison : Expr::Kind::Chain,
              .offset = a.expr.offset,
              .links = {{op, offset}}};
  return node(std::move(joined), type, all_of(std::move(a), std::move(b)));
}

Typed CExpressionParser::expression() {
  Typed test = operators(1);
  if (!token_.is("?")) return test;
  if (++nesting_ > rules::kMaxNesting)
    fail(token_.offset, fmt::format("this nests deeper than the limit of {}", rules::kMaxNesting));
  next();
  Typed then = expression();
  expect(":");
  Typed otherwise = expression();
  --nesting_;
  if (then.type != otherwise.type) balance(then, otherwise);
  const CType type = then.type;
  Expr choice{.kind = Expr::Kind::Conditional, .offset = test.expr.offset};
  return node(std::move(choice), type,
              all_of(convert(std::move(test), CType::Bool), std::move(then), std::move(otherwise)));
}

Typed CExpressionParser::operators(int least_rank) {
  Typed left = unary();
  for (bool has_ordered = false;;) {
    const auto* infix = std::ranges::find(kInfixes, token_.text, &Infix::symbol);
    if (infix == kInfixes.end() || infix->rank < least_rank) return left;
    const std::size_t offset = next().offset;
    const bool orders = infix->op >= Operator::Lt && infix->op <= Operator::Ge;
    if (std::exchange(has_ordered, orders) && orders)
      fail(offset, "in C `a <= b < c` compares a truth value with `c`: write `a <= b && b < c`");
    Typed right = operators(infix->rank + 1);
    left = binary(infix->symbol, offset, std::move(left), std::move(right));
  }
}

Typed CExpressionParser::unary() {
  const std::size_t offset = token_.offset;
  rules::check_stack(source_, offset);
  if (++nesting_ > rules::kMaxNesting)
    fail(offset, fmt::format("this nests deeper than the limit of {}", rules::kMaxNesting));
  Typed result;
  std::optional<CType> cast;
  if (accept("!")) {
    result = prefixed(Operator::Not, offset, CType::Bool, convert(unary(), CType::Bool));
  } else if (token_.is("-") || token_.is("~") || token_.is("+")) {
    const CToken sign = next();
    result = unary();
    const CType type = std::max(result.type, CType::Int);
    result = convert(std::move(result), type);
    if (sign.is("-") && result.expr.kind == Expr::Kind::Integer && !is_unsigned(type)) {
      result.expr.integer = -result.expr.integer;
    } else if (!sign.is("+")) {
      result = prefixed(sign.is("-") ? Operator::Neg : Operator::Invert, offset, type,
                        std::move(result));
    }
  } else if (token_.is("static_cast") || (token_.is("(") && is_type_word(peek_second().text))) {
    const bool is_named = accept("static_cast");
    expect(is_named ? "<" : "(");
    if (!accept_type(cast) || !cast) fail_expected("an integer type");
    // What began as a cast may be `(int(a) + 1)`.
    if (!is_named && token_.is("(")) {
      move_to(offset);
      result = atom();
    } else {
      expect(is_named ? ">" : ")");
      result = convert(unary(), *cast);
    }
  } else if (accept_type(cast)) {
    if (!cast || !token_.is("(")) fail_expected("`(`");
    result = convert(atom(), *cast);
  } else {
    result = atom();
  }
  --nesting_;
  return result;
}

Typed CExpressionParser::atom() {
  if (accept("(")) {
    Typed inner = expression();
    expect(")");
    return inner;
  }
  if (token_.kind != CToken::Kind::Name && token_.kind != CToken::Kind::Integer)
    fail_expected("an expression");
  if (is_among(token_.text, kStatements))
    fail(token_.offset,
         fmt::format("`{}` is beyond the C that is read: integer expressions and assignments",
                     token_.text));
  const CToken word = next();
  if (word.kind == CToken::Kind::Integer) {
    notation_.is_wide |= word.type >= CType::Long;
    return {literal(word.offset, word.value).expr, word.type};
  }
  if (word.is("true") || word.is("false"))
    return {{.kind = Expr::Kind::Bool, .offset = word.offset, .integer = word.is("true") ? 1 : 0},
            CType::Bool};
  return token_.is("(") || token_.is("[") ? call(word) : read_name(word);
}

Typed CExpressionParser::call(const CToken& name) {
  const bool is_array = token_.is("[");
  std::vector<Typed> arguments;
  if (is_array) {
    for (; accept("["); expect("]")) arguments.push_back(exact(expression()));
  } else {
    for (expect("("); !accept(")");) {
      if (!arguments.empty()) expect(",");
      arguments.push_back(expression());
    }
  }
  std::string function = name_of(name.text, name.offset, is_array ? arguments.size() : 0);
  if (!is_array && (function == "labs" || function == "llabs")) function = "abs";
  // Of two types, `min` and `max` take the greater.
  CType type = CType::Int;
  if (function == "min" || function == "max" || function == "abs") {
    for (const Typed& argument : arguments) type = std::max(type, argument.type);
  }
  for (Typed& argument : arguments) {
    const CType passed = std::max(type, argument.type);
    if (!is_array) argument = exact(convert(std::move(argument), passed));
  }
  return node({.kind = Expr::Kind::Call, .offset = name.offset, .text = std::move(function)}, type,
              std::move(arguments));
}

}  // namespace shapesat::frontend
