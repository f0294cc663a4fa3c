#include "rules/text/literal.h"

#include <unicode/unistr.h>

#include <algorithm>
#include <cctype>
#include <charconv>

namespace shapesat::rules {
namespace {

bool is_finite(Wide value) { return value > -kInfinity && value < kInfinity; }

Wide saturating_product(Wide a, Wide b) {
  Wide product = 0;
  return __builtin_mul_overflow(a, b, &product) || !is_finite(product) ? kInfinity : product;
}

Wide saturating_power(Wide base, Wide exponent) {
  Wide result = 1;
  for (; exponent > 0; exponent /= 2) {
    if (exponent % 2 == 1) result = saturating_product(result, base);
    base = saturating_product(base, base);
  }
  return result;
}

std::string without_underscores(std::string_view text) {
  std::string digits(text);
  if (!text.ends_with('_')) std::erase(digits, '_');
  return digits;
}

/// Appends what the escape after a backslash stands for, and gives its length. As in Python, an
/// unknown one keeps its backslash.
std::size_t append_escape(std::string& value, std::string_view text) {
  if (text.starts_with('\n')) return 1;
  const std::size_t simple = std::string_view("\\'\"abfnrtv").find(text.empty() ? ' ' : text[0]);
  if (simple != std::string_view::npos) {
    value += "\\'\"\a\b\f\n\r\t\v"[simple];
    return 1;
  }
  const bool is_hex = text.starts_with('x') || text.starts_with('u');
  const std::size_t longest = text.starts_with('u') ? 5 : 3;
  unsigned code = 0;
  const auto [end, error] =
      std::from_chars(text.data() + (is_hex ? 1 : 0), text.data() + std::min(longest, text.size()),
                      code, is_hex ? 16 : 8);
  const auto length = static_cast<std::size_t>(end - text.data());
  if (error != std::errc{} || (is_hex && length < longest) || (code >= 0xD800 && code < 0xE000)) {
    value += '\\';
    return 0;
  }
  icu::UnicodeString(static_cast<UChar32>(code)).toUTF8String(value);
  return length;
}

}  // namespace

std::optional<Wide> integer_value(std::string_view text) {
  int base = 10;
  if (text.size() > 2 && text[0] == '0') {
    const int letter = std::tolower(static_cast<unsigned char>(text[1]));
    if (letter == 'x') base = 16;
    if (letter == 'o') base = 8;
    if (letter == 'b') base = 2;
  }
  Wide value = 0;
  for (const char c : without_underscores(text.substr(base == 10 ? 0 : 2))) {
    const auto lower = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
    const std::size_t digit = std::string_view("0123456789abcdef", base).find(lower);
    if (digit == std::string_view::npos) return std::nullopt;
    value = std::min(value * base + digit, kInfinity);
  }
  // Python refuses `010`, which C would read as octal.
  if (base == 10 && text[0] == '0' && value != 0) return std::nullopt;
  return value;
}

std::optional<double> float_value(std::string_view text) {
  std::string digits = without_underscores(text);
  // The lexer lets through one character beyond ASCII: a typographic minus in the exponent.
  if (const std::size_t at = digits.find('\xE2'); at != std::string::npos) {
    digits.erase(at + 1, 2)[at] = '-';
  }
  const char* const last = digits.data() + digits.size();
  double value = 0;
  const auto [end, error] = std::from_chars(digits.data(), last, value);
  if (end != last || error != std::errc{}) return std::nullopt;
  return value;
}

std::string string_value(std::string_view text) {
  std::string value;
  for (std::size_t i = 0; i < text.size(); ++i) {
    if (text[i] == '\\') {
      i += append_escape(value, text.substr(i + 1));
    } else {
      value += text[i];
    }
  }
  return value;
}

std::optional<Wide> fold_literals(Operator op, Wide a, Wide b) {
  if (!is_finite(a) || !is_finite(b)) return std::nullopt;
  if (op == Operator::Pow && b >= 0) return saturating_power(a, b);
  if (op == Operator::ShiftLeft && b >= 0) return saturating_product(a, saturating_power(2, b));
  if (op == Operator::ShiftRight && b >= 0) return a >> std::min<Wide>(b, 127);
  if (op == Operator::BitAnd) return a & b;
  if (op == Operator::BitOr) return a | b;
  if (fits_int64(a) && fits_int64(b)) return std::nullopt;
  if (op == Operator::Add) return a + b;
  if (op == Operator::Sub) return a - b;
  if (op == Operator::Mul) return saturating_product(a, b);
  if (op == Operator::FloorDiv && b != 0) return floor_div(a, b);
  if (op == Operator::Mod && b != 0) return floor_mod(a, b);
  return std::nullopt;
}

}  // namespace shapesat::rules
