#include "rules/text/lexer.h"

#include <fmt/format.h>
#include <unicode/bytestream.h>
#include <unicode/normalizer2.h>

#include <algorithm>
#include <array>
#include <utility>

#include "rules/text/source.h"

namespace shapesat::rules {
namespace {

using namespace std::string_view_literals;

constexpr std::size_t kTabWidth = 8;

/// Longer symbols come before their prefixes.
constexpr std::array kLongSymbols{"<->"sv, "..."sv, "**="sv, "//="sv, "<<="sv, ">>="sv, "->"sv,
                                  "~>"sv,  "**"sv,  "//"sv,  "<="sv,  ">="sv,  "=="sv,  "!="sv,
                                  "<<"sv,  ">>"sv,  "+="sv,  "-="sv,  "*="sv,  "/="sv,  "%="sv,
                                  "@="sv,  "&="sv,  "|="sv,  "^="sv};
constexpr std::string_view kShortSymbols = "()[]{},:;.+-*/%@<>=&|^~";

constexpr std::array kStringPrefixes{"f"sv, "r"sv, "u"sv, "rf"sv, "fr"sv};

/// Habits from other languages, and what to write instead.
constexpr auto kHabits = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"&&", "`and`"},
    {"||", "`or`"},
    {"===", "`==`"},
    {"!==", "`!=`"},
    {"<>", "`!=`"},
    {"~=", "`!=`"},
    {"=<", "`<=`"},
    {"=>", "`>=`, or in a rule `->`,"},
    {":=", "`=`, on a line of its own,"},
    {"/*", "`#` before a comment,"},
    {"!", "`not`"},
    {"?", "`a if condition else b`"},
    {"÷", "`//`"},
    {"·", "`*`"},
    {"²", "`**2`"},
    {"³", "`**3`"},
    {"⌊", "`a // b`"},
    {"⌈", "`ceildiv(a, b)`"},
    {"∧", "`and`"},
    {"∨", "`or`"},
    {"¬", "`not`"},
});

bool is_digit(char c) { return c >= '0' && c <= '9'; }

/// What has no width, and so does not indent a line. 0x1A ends the files of some old editors.
bool is_invisible(char32_t c) {
  return c == '\f' || c == 0x1A || c == 0xAD || (c >= 0x200B && c <= 0x200F) ||
         (c >= 0x202A && c <= 0x202E) || (c >= 0x2060 && c <= 0x2069) || c == 0xFEFF;
}

bool is_blank(char32_t c) {
  if (c > ' ' && c < 0x80) return false;
  return c == ' ' || c == '\t' || c == '\r' || c == 0xA0 || (c >= 0x2000 && c <= 0x200A) ||
         c == 0x202F || c == 0x205F || c == 0x3000 || is_invisible(c);
}

std::string_view without_blanks(std::string_view text) {
  while (is_blank(first_character(text).code)) text.remove_prefix(first_character(text).length);
  return text;
}

bool ends_line(std::string_view text) { return text.empty() || text[0] == '\n' || text[0] == '#'; }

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
  // The full-width forms of East Asian keyboards follow the order of ASCII.
  if (c > 0xFF00 && c < 0xFF5F) {
    const std::size_t at = kShortSymbols.find(static_cast<char>(c - 0xFF00 + ' '));
    if (at != std::string_view::npos) return kShortSymbols.substr(at, 1);
  }
  switch (c) {
    case 0xD7:
    case 0x2217:
    case 0x22C5:
      return "*";
    case 0x2192:
      return "->";
    case 0x2194:
      return "<->";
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

/// How many bytes at the start of `text` spell `symbol`, typographic forms included, or 0.
std::size_t spelled_length(std::string_view text, std::string_view symbol) {
  std::size_t length = 0;
  while (!symbol.empty()) {
    const Character c = first_character(text.substr(length));
    const std::string_view plain = c.length == 1 ? text.substr(length, 1) : plain_form(c.code);
    if (plain.empty() || !symbol.starts_with(plain)) return 0;
    symbol.remove_prefix(plain.size());
    length += c.length;
  }
  return length;
}

/// The ASCII quote that this stands for, or 0.
char quote_of(char32_t c) {
  if (c == '\'' || (c >= 0x2018 && c <= 0x201B)) return '\'';
  return c == '"' || (c >= 0x201C && c <= 0x201F) ? '"' : '\0';
}

/// The bytes of `count` quotes at the start of `text` that pair with `opener`, or 0. Typographic
/// quotes are plain text in a string that an ASCII one opened.
std::size_t quotes_length(std::string_view text, char32_t opener, int count) {
  std::size_t length = 0;
  for (; count > 0; --count) {
    const Character c = first_character(text.substr(length));
    if (opener < 0x80 ? c.code != opener : quote_of(c.code) != quote_of(opener)) return 0;
    length += c.length;
  }
  return length;
}

std::string unexpected(std::string_view text) {
  const auto [code, length] = first_character(text);
  if (code > ' ' && code < 0x7F) return fmt::format("unexpected character `{}`", text[0]);
  const std::string message =
      fmt::format("unexpected character U+{:04X}", static_cast<unsigned>(code));
  if (code < 0xA0) return message + "; is this a text file?";
  return fmt::format("{}, `{}`", message, text.substr(0, length));
}

}  // namespace

std::string normalized(std::string_view name) {
  UErrorCode status = U_ZERO_ERROR;
  std::string text;
  icu::StringByteSink sink(&text);
  const icu::Normalizer2* nfkc = icu::Normalizer2::getNFKCInstance(status);
  if (nfkc != nullptr) nfkc->normalizeUTF8(0, name, sink, nullptr, status);
  if (U_FAILURE(status) != 0) throw Error({}, fmt::format("ICU: {}", u_errorName(status)));
  return text;
}

Lexer::Lexer(std::shared_ptr<const Source> source)
    : source_(std::move(source)), text_(source_->text) {
  std::string_view first = without_blanks(text_);
  while (!first.empty() && ends_line(first)) {
    first = without_blanks(first.substr(std::min(first.find('\n'), first.size() - 1) + 1));
  }
  has_prompts_ = first.starts_with(">>>");
}

void Lexer::fail(std::string message) const {
  throw Error({source_, position_}, std::move(message));
}

void Lexer::skip_prompt() {
  const std::string_view line = without_blanks(rest());
  if (ends_line(line)) return;
  position_ = text_.size() - line.size();
  if (!line.starts_with(">>>") && !line.starts_with("...")) {
    fail("this line has no `>>>` or `...`, unlike the first: remove what the session printed");
  }
  position_ += 3;
}

void Lexer::skip_backslash() {
  const std::string_view after = without_blanks(rest().substr(1));
  if (!ends_line(after)) fail("a backslash must end its line; to divide, write `//`");
  const std::size_t end = text_.find('\n', position_);
  if (end == std::string_view::npos || end + 1 == text_.size()) {
    throw UnfinishedError({source_, position_}, "nothing follows the backslash");
  }
  position_ = end + 1;
}

void Lexer::skip_blanks() {
  while (position_ < text_.size()) {
    if (has_prompts_ && (position_ == 0 || text_[position_ - 1] == '\n')) skip_prompt();
    const auto [c, length] = first_character(rest());
    if (is_blank(c)) {
      if (!line_has_token_ && !is_invisible(c)) {
        indent_ += c == '\t' ? kTabWidth - indent_ % kTabWidth : 1;
      }
      position_ += length;
    } else if (c == '#') {
      position_ = std::min(text_.find('\n', position_), text_.size());
    } else if (c == '\n' && (!line_has_token_ || !brackets_.empty())) {
      if (!line_has_token_) indent_ = 0;
      ++position_;
    } else if (c == '\\') {
      skip_backslash();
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
      throw UnfinishedError(
          {source_, brackets_.back()},
          fmt::format("`{}` is never closed",
                      spelled_length(text_.substr(brackets_.back()), "(") > 0 ? '(' : '['));
    }
    if (line_has_token_) return take(Token::Kind::Newline, 0);
    indent_ = 0;
    return take(Token::Kind::End, 0);
  }
  if (text[0] == '\n') return take(Token::Kind::Newline, 1);
  if (is_digit(text[0]) || (text[0] == '.' && text.size() > 1 && is_digit(text[1])))
    return number();
  const char32_t first = first_character(text).code;
  if (quote_of(first) != 0) return string(0);
  return is_letter(first) ? name() : symbol();
}

Token Lexer::name() {
  const std::string_view text = rest();
  std::size_t length = 0;
  while (length < text.size()) {
    const Character c = first_character(text.substr(length));
    if (!is_letter(c.code) && !is_digit(text[length])) break;
    length += c.length;
  }
  if (quote_of(first_character(text.substr(length)).code) != 0 &&
      std::ranges::count(kStringPrefixes, text.substr(0, length)) > 0) {
    return string(length);
  }
  Token token = take(Token::Kind::Name, length);
  if (std::ranges::any_of(token.text, [](unsigned char c) { return c >= 0x80; })) {
    token.text = *names_.insert(normalized(token.text)).first;
  }
  return token;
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
    if (const std::size_t minus = !hex && after_e ? spelled_length(text.substr(length), "-") : 0) {
      length += minus - 1;
    } else if (!hex && (c == '.' || c == 'e' || c == 'E' || (after_e && c == '+'))) {
      is_float = true;
    } else if (!is_digit(c) && !is_letter(static_cast<char32_t>(std::max<int>(c, 0)))) {
      break;
    }
  }
  return take(is_float ? Token::Kind::Float : Token::Kind::Integer, length);
}

Token Lexer::string(std::size_t prefix) {
  const std::string_view text = rest();
  const char32_t opener = first_character(text.substr(prefix)).code;
  const int count = quotes_length(text.substr(prefix), opener, 3) > 0 ? 3 : 1;
  const std::size_t start = prefix + quotes_length(text.substr(prefix), opener, count);
  for (std::size_t i = start; i < text.size() && (count == 3 || text[i] != '\n'); ++i) {
    if (const std::size_t closer = quotes_length(text.substr(i), opener, count)) {
      Token token = take(Token::Kind::String, i + closer);
      token.text = text.substr(start, i - start);
      return token;
    }
    if (text[i] == '\\') ++i;
  }
  if (count == 3) throw UnfinishedError({source_, position_}, "this string is never closed");
  fail("this string is never closed");
}

Token Lexer::symbol() {
  const std::string_view text = rest();
  const Character first = first_character(text);
  const std::string_view plain = first.length == 1 ? text.substr(0, 1) : plain_form(first.code);
  const char lead = plain.empty() ? '\0' : plain[0];
  std::string_view found;
  if (const std::size_t at = kShortSymbols.find(lead); at != std::string_view::npos) {
    found = kShortSymbols.substr(at, 1);
  }
  const auto* const longer = std::ranges::find_if(kLongSymbols, [&](std::string_view symbol) {
    return symbol[0] == lead && spelled_length(text, symbol) > 0;
  });
  if (longer != kLongSymbols.end()) found = *longer;
  for (const auto& [habit, advice] : kHabits) {
    if (habit[0] == text[0] && habit.size() > found.size() && text.starts_with(habit)) {
      fail(fmt::format("write {} instead of `{}`", advice, habit));
    }
  }
  if (found.empty()) fail(unexpected(text));
  if (found == "(" || found == "[") brackets_.push_back(position_);
  if (found == ")" || found == "]") {
    if (brackets_.empty()) fail(fmt::format("`{}` closes nothing", found));
    brackets_.pop_back();
  }
  Token token = take(Token::Kind::Symbol, spelled_length(text, found));
  token.text = found;
  return token;
}

}  // namespace shapesat::rules
