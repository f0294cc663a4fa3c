#include "frontend/read/c_lexer.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <charconv>

#include "rules/text/source.h"

namespace shapesat::frontend {
namespace {

using Source = std::shared_ptr<const rules::Source>;

/// The longer ones come first.
constexpr auto kSymbols = std::to_array<std::string_view>(
    {"<<=", ">>=", "<<", ">>", "<=", ">=", "==", "!=", "&&", "||", "++", "--", "+=", "-=",
     "*=",  "/=",  "%=", "&=", "|=", "^=", "+",  "-",  "*",  "/",  "%",  "&",  "|",  "^",
     "~",   "!",   "<",  ">",  "=",  "?",  ":",  ";",  ",",  "(",  ")",  "[",  "]"});
constexpr std::string_view kNoBreakSpace = "\u00A0";

bool is_digit(char c) { return c >= '0' && c <= '9'; }
bool is_word(char c) { return c == '_' || std::isalnum(static_cast<unsigned char>(c)) != 0; }

std::size_t skip_blanks(const Source& source, std::size_t at) {
  const std::string_view text = source->text;
  while (at < text.size()) {
    const std::string_view rest = text.substr(at);
    if (rest.starts_with("/*")) {
      const std::size_t close = rest.find("*/", 2);
      if (close == std::string_view::npos)
        throw rules::Error({source, at}, "this comment is never closed");
      at += close + 2;
    } else if (rest.starts_with("//") || rest.starts_with("# ") || rest.starts_with("#pragma")) {
      at += std::min(rest.find('\n'), rest.size());
    } else if (rest.starts_with(kNoBreakSpace) || rest.starts_with("\\\n")) {
      at += 2;
    } else if (std::isspace(static_cast<unsigned char>(rest[0])) != 0) {
      ++at;
    } else {
      break;
    }
  }
  return at;
}

void read_integer(const Source& source, CToken& token) {
  std::string digits;
  for (const char c : token.text) {
    if (c != '\'') digits += static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  }
  const std::string suffix = digits.substr(digits.find_last_not_of("ul") + 1);
  digits.resize(digits.size() - suffix.size());
  int base = digits.size() > 1 && digits[0] == '0' ? 8 : 10;
  if (digits.starts_with("0x") || digits.starts_with("0b")) {
    base = digits[1] == 'x' ? 16 : 2;
    digits.erase(0, 2);
  }
  std::uint64_t value = 0;
  const auto [end, error] =
      std::from_chars(digits.data(), digits.data() + digits.size(), value, base);
  if (error != std::errc() || end != digits.data() + digits.size() || !rules::fits_int64(value)) {
    throw rules::Error({source, token.offset},
                       fmt::format("expected an integer that fits int64, not `{}`", token.text));
  }
  token.value = value;
  const bool asks_unsigned = suffix.find('u') != std::string::npos;
  if (suffix.find('l') != std::string::npos || value > UINT32_MAX) {
    token.type = asks_unsigned ? CType::UnsignedLong : CType::Long;
  } else if (asks_unsigned || value > INT32_MAX) {
    token.type = asks_unsigned || base != 10 ? CType::Unsigned : CType::Long;
  }
}

/// Where the name that starts at `at` ends, with its members.
std::size_t end_of_name(std::string_view text, std::size_t at) {
  while (true) {
    while (at < text.size() && is_word(text[at])) ++at;
    const std::string_view rest = text.substr(at);
    const std::size_t joint = rest.starts_with('.')                              ? 1
                              : rest.starts_with("->") || rest.starts_with("::") ? 2
                                                                                 : 0;
    if (joint == 0 || joint >= rest.size() || !is_word(rest[joint]) || is_digit(rest[joint]))
      return at;
    at += joint;
  }
}

}  // namespace

CToken next_c_token(const Source& source, std::size_t position) {
  const std::string_view text = source->text;
  const std::size_t start = skip_blanks(source, position);
  const std::string_view rest = text.substr(start);
  CToken token{.offset = start, .end = start};
  token.starts_line = text.substr(position, start - position).find('\n') != std::string_view::npos;
  if (rest.empty()) return token;
  const auto take = [&](CToken::Kind kind, std::size_t length) {
    token.kind = kind;
    token.text = rest.substr(0, length);
    token.end = start + length;
  };
  if (is_digit(rest[0])) {
    const auto goes_on = [](char c) { return is_word(c) || c == '.' || c == '\''; };
    take(CToken::Kind::Integer,
         static_cast<std::size_t>(std::ranges::find_if_not(rest, goes_on) - rest.begin()));
    read_integer(source, token);
  } else if (is_word(rest[0])) {
    take(CToken::Kind::Name, end_of_name(rest, 0));
    if (token.text.starts_with("std::")) token.text.remove_prefix(std::string_view("std::").size());
  } else if (const auto* symbol = std::ranges::find_if(
                 kSymbols, [&](std::string_view each) { return rest.starts_with(each); });
             symbol != kSymbols.end()) {
    take(CToken::Kind::Symbol, symbol->size());
  } else if (rest[0] == '#') {
    throw rules::Error({source, start},
                       "the preprocessor is not run: write a constant as `const int N = 32;`");
  } else {
    const std::size_t length = std::max<std::size_t>(rules::first_character(rest).length, 1);
    throw rules::Error(
        {source, start},
        fmt::format("`{}` is beyond the C that is read: integer expressions and assignments",
                    rest.substr(0, length)));
  }
  return token;
}

}  // namespace shapesat::frontend
