#include "rules/text/lexer.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <utility>

#include "rules/text/source.h"

namespace shapesat::rules {
namespace {

using namespace std::string_view_literals;

constexpr std::size_t kTabWidth = 8;

/// Longer symbols come before their prefixes.
constexpr std::array kLongSymbols{"<->"sv, "..."sv, "**="sv, "//="sv, "->"sv, "~>"sv,
                                  "**"sv,  "//"sv,  "<="sv,  ">="sv,  "=="sv, "!="sv,
                                  "<<"sv,  ">>"sv,  "+="sv,  "-="sv,  "*="sv, "/="sv,
                                  "%="sv,  "@="sv,  "&="sv,  "|="sv,  "^="sv};
constexpr std::string_view kShortSymbols = "()[]{},:;.+-*/%@<>=&|^~";

/// Habits from other languages, and what to write instead.
constexpr std::array<std::pair<std::string_view, std::string_view>, 4> kHabits{
    {{"&&", "and"}, {"||", "or"}, {"!", "not"}, {"?", "a if condition else b"}}};

bool is_digit(char c) { return c >= '0' && c <= '9'; }

bool is_blank(char32_t c) {
  if (c < 0x80) return c == ' ' || c == '\t' || c == '\f' || c == '\r';
  return c == 0xA0 || (c >= 0x2000 && c <= 0x200B) || c == 0x202F || c == 0x3000 || c == 0xFEFF;
}

/// Beyond ASCII, everything outside the blocks of punctuation and symbols counts as a letter.
bool is_letter(char32_t c) {
  if (c < 0x80) return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_';
  if (c < 0xC0) return c == 0xB5;
  if (c >= 0x2000 && c < 0x3040) return c >= 0x2100 && c < 0x2150;
  return c != 0xD7 && c != 0xF7 && (c < 0xFE00 || (c > 0xFFFF && (c < 0x1F000 || c > 0x1FFFF)));
}

/// What a symbol pasted from a paper or a web page stands for, if anything.
std::string_view plain_form(char32_t c) {
  if (c == 0x2212 || (c >= 0x2010 && c <= 0x2015)) return "-";
  switch (c) {
    case 0xD7:
      return "*";
    case 0x2026:
      return "...";
    case 0x2260:
      return "!=";
    case 0x2264:
      return "<=";
    case 0x2265:
      return ">=";
    default:
      return {};
  }
}

}  // namespace

Lexer::Lexer(std::shared_ptr<const Source> source)
    : source_(std::move(source)), text_(source_->text) {}

void Lexer::fail(std::string message) const {
  throw Error({source_, position_}, std::move(message));
}

void Lexer::skip_blanks() {
  while (position_ < text_.size()) {
    const auto [c, length] = first_character(rest());
    if (is_blank(c)) {
      if (!line_has_token_) indent_ += c == '\t' ? kTabWidth - indent_ % kTabWidth : 1;
      position_ += length;
    } else if (c == '#') {
      position_ = std::min(text_.find('\n', position_), text_.size());
    } else if (c == '\n' && (!line_has_token_ || !brackets_.empty())) {
      if (!line_has_token_) indent_ = 0;
      ++position_;
    } else if (rest() == "\\" || rest() == "\\\n") {
      throw UnfinishedError({source_, position_}, "nothing follows the backslash");
    } else if (rest().starts_with("\\\n")) {
      position_ += 2;
    } else {
      return;
    }
  }
}

Token Lexer::take(Token::Kind kind, std::size_t length) {
  const Token token{kind, text_.substr(position_, length), position_, position_ + length, indent_};
  position_ += length;
  line_has_token_ = kind != Token::Kind::Newline && kind != Token::Kind::End;
  if (!line_has_token_) indent_ = 0;
  return token;
}

Token Lexer::next() {
  skip_blanks();
  const std::string_view text = rest();
  if (text.empty()) {
    if (!brackets_.empty()) {
      throw UnfinishedError({source_, brackets_.back()},
                            fmt::format("`{}` is never closed", text_[brackets_.back()]));
    }
    if (line_has_token_) return take(Token::Kind::Newline, 0);
    indent_ = 0;
    return take(Token::Kind::End, 0);
  }
  if (text[0] == '\n') return take(Token::Kind::Newline, 1);
  if (is_digit(text[0]) || (text[0] == '.' && text.size() > 1 && is_digit(text[1])))
    return number();
  if (text[0] == '"' || text[0] == '\'') return string();
  return is_letter(first_character(text).code) ? name() : symbol();
}

Token Lexer::name() {
  const std::string_view text = rest();
  std::size_t length = 0;
  while (length < text.size()) {
    const Character c = first_character(text.substr(length));
    if (!is_letter(c.code) && !is_digit(text[length])) break;
    length += c.length;
  }
  return take(Token::Kind::Name, length);
}

/// Takes all that could belong to the number; the parser judges its digits.
Token Lexer::number() {
  const std::string_view text = rest();
  const bool hex = text.starts_with("0x") || text.starts_with("0X");
  bool is_float = false;
  std::size_t length = 0;
  for (; length < text.size(); ++length) {
    const char c = text[length];
    const bool after_e = length > 0 && (text[length - 1] == 'e' || text[length - 1] == 'E');
    if (!hex && (c == '.' || c == 'e' || c == 'E' || (after_e && (c == '-' || c == '+')))) {
      is_float = true;
    } else if (!is_digit(c) && !is_letter(static_cast<char32_t>(std::max<int>(c, 0)))) {
      break;
    }
  }
  return take(is_float ? Token::Kind::Float : Token::Kind::Integer, length);
}

Token Lexer::string() {
  const std::string_view text = rest();
  const bool triple = text.starts_with(R"(""")") || text.starts_with("'''");
  const std::string_view quote = text.substr(0, triple ? 3 : 1);
  for (std::size_t i = quote.size(); i < text.size() && (triple || text[i] != '\n'); ++i) {
    if (text.substr(i).starts_with(quote)) return take(Token::Kind::String, i + quote.size());
    if (text[i] == '\\') ++i;
  }
  if (triple) throw UnfinishedError({source_, position_}, "this string is never closed");
  fail("this string is never closed");
}

Token Lexer::symbol() {
  const std::string_view text = rest();
  for (const std::string_view symbol : kLongSymbols) {
    if (symbol[0] == text[0] && text.starts_with(symbol)) {
      return take(Token::Kind::Symbol, symbol.size());
    }
  }
  for (const auto& [habit, advice] : kHabits) {
    if (text.starts_with(habit)) fail(fmt::format("write `{}` instead of `{}`", advice, habit));
  }
  if (text[0] == '(' || text[0] == '[') brackets_.push_back(position_);
  if (text[0] == ')' || text[0] == ']') {
    if (brackets_.empty()) fail(fmt::format("`{}` closes nothing", text[0]));
    brackets_.pop_back();
  }
  if (kShortSymbols.find(text[0]) != std::string_view::npos) return take(Token::Kind::Symbol, 1);
  const Character c = first_character(text);
  const std::string_view plain = plain_form(c.code);
  if (plain.empty()) {
    if (c.code > ' ' && c.code < 0x7F) fail(fmt::format("unexpected character `{}`", text[0]));
    fail(fmt::format("unexpected character U+{:04X}", static_cast<unsigned>(c.code)));
  }
  Token token = take(Token::Kind::Symbol, c.length);
  token.text = plain;
  return token;
}

}  // namespace shapesat::rules
