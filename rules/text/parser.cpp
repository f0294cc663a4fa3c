#include "rules/text/parser.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <utility>

#include "rules/text/literal.h"
#include "rules/text/stack.h"

namespace shapesat::rules {
namespace {

using namespace std::string_view_literals;
using Kind = Expr::Kind;

struct Spelling {
  std::string_view text;
  Precedence precedence = Precedence::Atom;
};

constexpr Spelling scalar(Op op) { return {about(op).python, about(op).precedence}; }

/// In the order of `Operator`. Python has more operators than terms do.
constexpr std::array<Spelling, static_cast<std::size_t>(Operator::Unsigned) + 1> kOperators{{
    // clang-format off
    scalar(Op::Or), scalar(Op::And), scalar(Op::Not),
    scalar(Op::Lt), scalar(Op::Le), scalar(Op::Gt), scalar(Op::Ge), scalar(Op::Eq), scalar(Op::Ne),
    {"is", Precedence::Comparison}, {"is not", Precedence::Comparison},
    {"in", Precedence::Comparison}, {"not in", Precedence::Comparison},
    scalar(Op::BitOr), scalar(Op::BitXor), scalar(Op::BitAnd),
    scalar(Op::ShiftLeft), scalar(Op::ShiftRight), scalar(Op::Add), scalar(Op::Sub),
    scalar(Op::Mul), {"/", Precedence::Product}, scalar(Op::Div), scalar(Op::Mod), {"@", Precedence::Product},
    scalar(Op::Neg), {"+", Precedence::Unary}, {"~", Precedence::Unary}, {"**", Precedence::Power},
    scalar(Op::TruncDiv), scalar(Op::TruncMod), {"unsigned", Precedence::Unary},
    // clang-format on
}};

/// Sorted.
constexpr std::array kKeywords{
    "False"sv,  "None"sv,   "True"sv,    "and"sv,      "as"sv,       "assert"sv, "async"sv,
    "await"sv,  "break"sv,  "class"sv,   "continue"sv, "def"sv,      "del"sv,    "elif"sv,
    "else"sv,   "except"sv, "finally"sv, "for"sv,      "from"sv,     "global"sv, "if"sv,
    "import"sv, "in"sv,     "is"sv,      "lambda"sv,   "nonlocal"sv, "not"sv,    "or"sv,
    "pass"sv,   "raise"sv,  "return"sv,  "try"sv,      "while"sv,    "with"sv,   "yield"sv};

Precedence precedence(Operator op) { return kOperators[static_cast<std::size_t>(op)].precedence; }

Expr around(Kind kind, Expr first) {
  Expr outer{.kind = kind, .offset = first.offset};
  outer.operands.reserve(2);
  outer.operands.push_back(std::move(first));
  return outer;
}

/// Appends `link` and `right` to `left`, which is already a chain of that precedence if `open`.
/// Returns whether it is one now.
bool extend(Expr& left, bool open, Expr::Link link, Expr right) {
  if (left.kind == Kind::Integer && right.kind == Kind::Integer) {
    if (const auto value = fold_literals(link.op, left.integer, right.integer)) {
      left.integer = *value;
      return false;
    }
  }
  const Kind kind = precedence(link.op) == Precedence::Comparison ? Kind::Comparison : Kind::Chain;
  if (!open) left = around(kind, std::move(left));
  left.links.push_back(link);
  left.operands.push_back(std::move(right));
  return true;
}

/// What may have been meant by `found`, where it cannot stand.
std::string_view advice(const Token& found, std::string_view wanted) {
  if (found.is("=")) return "; to compare, write `==`";
  if (found.is("mod") || found.is("div")) return "; write `%` and `//`";
  if (found.is("AND") || found.is("OR")) return "; write `and` and `or`";
  if (wanted == "an expression") {
    if (found.kind == Token::Kind::Newline)
      return "; to go on in the next line, put brackets around it";
    if (found.is("//")) return "; a comment starts with `#`";
    return found.is(">>") ? "; remove the prompt, or give every line one" : "";
  }
  if (wanted == "`else`") return "; an `if` needs both arms, and a rule's condition follows `when`";
  if (wanted == "`:`" && found.is("if")) return "; write `elif`";
  const bool is_operand = found.is("(") || found.kind == Token::Kind::Integer ||
                          (found.kind == Token::Kind::Name && !is_keyword(found.text));
  const bool ends = wanted.ends_with("line") || wanted.ends_with(")`") || wanted.ends_with("]`");
  return is_operand && ends ? "; is an operator or a comma missing?" : "";
}

std::string not_a_number(std::string_view text) {
  std::string message = fmt::format("`{:.40}` is not a number", text);
  const std::string_view rest =
      text.substr(std::min(text.find_first_not_of("0123456789_"), text.size()));
  if (text[0] == '0') return rest.empty() ? message + "; drop the leading zeros" : message;
  if (rest.empty() || rest.find('.') != std::string_view::npos) return message;
  return message + "; a product needs `*`, as in `2 * n`, and a literal takes no suffix";
}

}  // namespace

std::string_view symbol(Operator op) { return kOperators[static_cast<std::size_t>(op)].text; }

bool is_keyword(std::string_view word) { return std::ranges::binary_search(kKeywords, word); }

class Parser::Nesting {
 public:
  explicit Nesting(Parser& parser) : parser_(parser) {
    if (parser.nesting_ == kMaxNesting) {
      parser.fail(parser.peek().offset,
                  fmt::format("brackets and operators nest deeper than the limit of {}; give "
                              "some of the parts names",
                              kMaxNesting));
    }
    check_stack(parser.source_, parser.consumed_);
    ++parser.nesting_;
  }
  Nesting(const Nesting&) = delete;
  Nesting& operator=(const Nesting&) = delete;
  ~Nesting() { --parser_.nesting_; }

 private:
  Parser& parser_;
};

Parser::Parser(std::shared_ptr<const Source> source, Indent indent)
    : source_(std::move(source)), lexer_(source_), indent_(indent) {}

void Parser::read_token() {
  const Token token = ahead_.emplace_back(held_ ? *std::exchange(held_, {}) : lexer_.next());
  if (indent_ == Indent::OpensBlock) return;
  if (!continued_) continued_ = token.indent;
  if (token.kind != Token::Kind::Newline) return;
  const Token following = lexer_.next();
  if (following.kind != Token::Kind::End) held_ = lexer_.next();
  // The words decide, as editors do not agree on how wide a tab is.
  const bool has_keyword = following.is("def") || following.is("propose") ||
                           following.is("template") || following.is("identity");
  const bool starts = !held_ || held_->is(":") ||
                      (has_keyword && held_->kind == Token::Kind::Name && !is_keyword(held_->text));
  if (!starts && following.indent > 0 && following.indent != *continued_) {
    ahead_.pop_back();
  } else {
    continued_ = following.indent;
  }
  ahead_.push_back(following);
}

const Token& Parser::peek(std::size_t ahead) {
  while (ahead_.size() <= ahead) read_token();
  return ahead_[ahead];
}

Token Parser::next() {
  const Token token = peek();
  ahead_.pop_front();
  consumed_ = token.end;
  return token;
}

bool Parser::accept(std::string_view word) {
  if (!peek().is(word)) return false;
  next();
  return true;
}

Token Parser::expect(std::string_view word) {
  if (!peek().is(word)) fail_expected(fmt::format("`{}`", word));
  return next();
}

Token Parser::expect_name() {
  if (peek().kind != Token::Kind::Name || is_keyword(peek().text)) fail_expected("a name");
  return next();
}

void Parser::expect_newline() {
  if (peek().kind != Token::Kind::Newline) fail_expected("the end of the line");
  next();
}

void Parser::fail(std::size_t offset, std::string message) const {
  throw Error(place(offset), std::move(message));
}

void Parser::fail_expected(std::string_view wanted) {
  const Token& token = peek();
  if (token.is("for")) {
    fail(token.offset,
         "comprehensions are not supported: write a `for` loop with `parts = parts + [item]`");
  }
  if (token.is("lambda")) {
    fail(token.offset, "`lambda` is not supported: write a `def` in a rule file");
  }
  if (token.is("{")) {
    fail(token.offset, wanted == "`:`" ? "write `:` and an indented block instead of braces"
                                       : "dictionaries and sets are not supported: write a tuple");
  }
  std::string found = fmt::format("`{:.40}`{}", token.text, advice(token, wanted));
  if (token.kind == Token::Kind::String) found = "a string";
  if (token.kind == Token::Kind::Newline)
    found = fmt::format("the end of the line{}", advice(token, wanted));
  if (token.kind == Token::Kind::End) found = "the end of the text";
  fail(token.offset, fmt::format("expected {}, but found {}", wanted, found));
}

bool Parser::starts_expression() {
  const Token& token = peek();
  if (token.kind != Token::Kind::Symbol) {
    return token.kind != Token::Kind::Newline && token.kind != Token::Kind::End && !token.is("in");
  }
  return std::ranges::any_of(std::array{"(", "[", "-", "+", "~", "*", "..."},
                             [&](const char* start) { return token.text == start; });
}

Expr Parser::sequence(Expr (Parser::*read_item)()) {
  Expr first = (this->*read_item)();
  if (!peek().is(",")) return first;
  Expr tuple = around(Kind::Tuple, std::move(first));
  while (accept(",") && starts_expression()) tuple.operands.push_back((this->*read_item)());
  return tuple;
}

Expr Parser::expressions() { return sequence(&Parser::item); }

Expr Parser::targets() { return sequence(&Parser::target); }

Expr Parser::target() { return peek().is("*") ? item() : binary(Precedence::BitOr); }

Expr Parser::item() {
  if (!peek().is("*")) return expression();
  Expr starred{.kind = Kind::Starred, .offset = next().offset};
  starred.operands.push_back(binary(Precedence::BitOr));
  return starred;
}

Expr Parser::expression() {
  Expr value = binary(Precedence::Or);
  if (!accept("if")) return value;
  const Nesting nesting(*this);
  Expr conditional{.kind = Kind::Conditional, .offset = value.offset};
  conditional.operands.push_back(binary(Precedence::Or));
  conditional.operands.push_back(std::move(value));
  expect("else");
  conditional.operands.push_back(expression());
  return conditional;
}

std::optional<Operator> Parser::peek_operator() {
  const Token& token = peek();
  if (token.is("not")) return peek(1).is("in") ? std::optional(Operator::NotIn) : std::nullopt;
  if (token.is("is") && peek(1).is("not")) return Operator::IsNot;
  for (std::size_t i = 0; kOperators[i].precedence < Precedence::Unary; ++i) {
    if (token.is(kOperators[i].text)) return static_cast<Operator>(i);
  }
  return std::nullopt;
}

Expr Parser::binary(Precedence least_precedence) {
  const Nesting nesting(*this);
  Expr left = unary(least_precedence);
  bool is_open = false;
  Precedence last = least_precedence;
  while (const std::optional<Operator> op = peek_operator()) {
    const Precedence level = precedence(*op);
    if (level < least_precedence) break;
    const Expr::Link link{*op, next().offset};
    if (op == Operator::IsNot || op == Operator::NotIn) next();
    is_open = extend(left, is_open && last == level, link, binary(tighter(level)));
    last = level;
  }
  return left;
}

Expr Parser::unary(Precedence least_precedence) {
  for (const Operator op : {Operator::Neg, Operator::Not, Operator::Plus, Operator::Invert}) {
    if (!peek().is(symbol(op)) || (op == Operator::Not && least_precedence > Precedence::Not))
      continue;
    const std::size_t offset = next().offset;
    Expr result = binary(precedence(op));
    // The least int64 has no literal for its negation.
    const bool is_integer = result.kind == Kind::Integer && result.integer != INT64_MIN;
    if (op == Operator::Neg && (is_integer || result.kind == Kind::Float)) {
      result.integer = -result.integer;
      result.real = -result.real;
    } else {
      result = around(Kind::Unary, std::move(result));
      result.links.push_back({op, offset});
    }
    result.offset = offset;
    return result;
  }
  return power();
}

Expr Parser::power() {
  Expr base = access();
  if (peek().is("**")) {
    const Expr::Link link{Operator::Pow, next().offset};
    extend(base, false, link, binary(Precedence::Unary));
  }
  return base;
}

Expr Parser::access() {
  Expr result = atom();
  for (bool first = true; peek().is(".") || peek().is("["); first = false) {
    if (first) result = around(Kind::Access, std::move(result));
    if (result.operands.size() > kMaxAccesses) {
      fail(peek().offset, fmt::format("a run of subscripts, attributes and methods is limited to "
                                      "{}; give a part of it a name",
                                      kMaxAccesses));
    }
    Expr& step = result.operands.emplace_back();
    if (accept(".")) {
      const Token name = expect_name();
      step.kind = peek().is("(") ? Kind::Method : Kind::Attribute;
      step.offset = name.offset;
      step.text = name.text;
      if (step.kind == Kind::Method) arguments(step);
    } else {
      step.kind = Kind::Subscript;
      step.offset = next().offset;
      step.operands.push_back(index());
      while (accept(",") && !peek().is("]")) step.operands.push_back(index());
      expect("]");
    }
  }
  return result;
}

Expr Parser::index() {
  const auto part = [&] {
    const bool missing = peek().is(":") || peek().is(",") || peek().is("]");
    return missing ? Expr{.offset = peek().offset} : expression();
  };
  Expr start = peek().is(":") ? part() : expression();
  if (!accept(":")) return start;
  Expr slice = around(Kind::Slice, std::move(start));
  slice.operands.push_back(part());
  slice.operands.push_back(accept(":") ? part() : Expr{.offset = peek().offset});
  return slice;
}

void Parser::arguments(Expr& call) {
  expect("(");
  while (!peek().is(")")) {
    if (peek().kind == Token::Kind::Name && peek(1).is("=")) {
      const Token name = next();
      next();
      Expr& keyword = call.operands.emplace_back(around(Kind::Keyword, expression()));
      keyword.offset = name.offset;
      keyword.text = name.text;
    } else if (!call.operands.empty() && call.operands.back().kind == Kind::Keyword) {
      fail(peek().offset, "an argument without a name cannot follow one with a name");
    } else {
      call.operands.push_back(item());
    }
    if (!accept(",")) break;
  }
  if (!accept(")")) fail_expected("`,` or `)`");
}

Expr Parser::atom() {
  const Token& token = peek();
  if (token.kind == Token::Kind::Name) return named();
  return token.is("(") || token.is("[") ? bracketed() : literal();
}

Expr Parser::literal() {
  const Token& token = peek();
  Expr result{.kind = Kind::Ellipsis, .offset = token.offset};
  if (token.kind == Token::Kind::String) {
    result.kind = Kind::String;
    while (peek().kind == Token::Kind::String) {
      const Token part = next();
      const bool is_raw = source_->text[part.offset] == 'r';
      result.text += is_raw ? std::string(part.text) : string_value(part.text);
    }
    return result;
  }
  if (token.kind == Token::Kind::Integer || token.kind == Token::Kind::Float) {
    const bool exact = token.kind == Token::Kind::Integer;
    const auto integer = exact ? integer_value(token.text) : std::nullopt;
    const auto real = exact ? std::nullopt : float_value(token.text);
    if (!integer && !real) fail(token.offset, not_a_number(token.text));
    result.kind = exact ? Kind::Integer : Kind::Float;
    result.integer = integer.value_or(0);
    result.real = real.value_or(0);
  } else if (!token.is("...")) {
    fail_expected("an expression");
  }
  next();
  return result;
}

Expr Parser::named() {
  Expr result{.offset = peek().offset};
  if (accept("None")) return result;
  if (peek().is("True") || peek().is("False")) {
    result.kind = Kind::Bool;
    result.integer = next().is("True") ? 1 : 0;
    return result;
  }
  if (is_keyword(peek().text)) fail_expected("an expression");
  result.text = next().text;
  if ((result.text == "np" || result.text == "numpy") && accept(".")) {
    result.text = expect_name().text;
    result.integer = 1;
  }
  result.kind = peek().is("(") ? Kind::Call : Kind::Name;
  if (result.kind == Kind::Call) arguments(result);
  return result;
}

Expr Parser::bracketed() {
  const Token open = next();
  const std::string_view close = open.is("(") ? ")" : "]";
  Expr items{.kind = open.is("(") ? Kind::Tuple : Kind::List, .offset = open.offset};
  bool comma = true;
  while (comma && !peek().is(close)) {
    items.operands.push_back(item());
    comma = accept(",");
  }
  expect(close);
  if (!open.is("(") || comma || items.operands.size() != 1) return items;
  return std::move(items.operands[0]);
}

}  // namespace shapesat::rules
