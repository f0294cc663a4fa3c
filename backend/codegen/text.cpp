#include "backend/codegen/text.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <map>
#include <ranges>
#include <set>
#include <vector>

namespace shapesat::backend {
namespace {

std::string_view support_text(std::string_view file) {
  static const std::map<std::string_view, std::string_view> texts{
#include "support_texts.inc"
  };
  return texts.at(file);
}

bool is_word_character(char c) {
  return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') || c == '_';
}

/// Leaves out comments and string literals, where a user's words may stand.
std::set<std::string_view> words_of(std::string_view code) {
  std::set<std::string_view> words;
  while (!code.empty()) {
    auto length =
        static_cast<std::size_t>(std::ranges::find_if_not(code, is_word_character) - code.begin());
    if (length > 0) words.insert(code.substr(0, length));
    if (code.starts_with("//")) length = code.find('\n');
    if (code.starts_with('"')) length = code.find('"', 1) + 1;
    code.remove_prefix(std::clamp<std::size_t>(length, 1, code.size()));
  }
  return words;
}

template <class Real>
std::string real_literal(Real value, std::string_view suffix) {
  if (std::isnan(value)) return "not_a_number()";
  if (std::isinf(value)) return value > 0 ? "infinity()" : "-infinity()";
  const std::string digits = fmt::format("{}", value);
  const bool whole = digits.find_first_of(".e") == std::string::npos;
  return fmt::format("{}{}{}", digits, whole ? ".0" : "", suffix);
}

}  // namespace

void Text::put(std::string_view line) {
  if (!line.empty() && !line.starts_with('#')) text_.append(2 * depth_, ' ');
  text_ += line;
  text_ += '\n';
}

void Text::open(std::string_view header) {
  line("{}{}{{", header, header.empty() ? "" : " ");
  ++depth_;
}

void Text::close(std::string_view after) {
  --depth_;
  line("}}{}", after);
}

std::string_view type_name(DType dtype) { return dtype == DType::Bool ? "u8" : name(dtype); }

std::string integer_literal(std::int64_t value) {
  if (value == std::numeric_limits<std::int64_t>::min()) return "(-9223372036854775807LL - 1)";
  const bool small = std::abs(value) <= std::numeric_limits<std::int32_t>::max();
  return std::to_string(value) + (small ? "" : "LL");
}

std::string element_literal(DType dtype, std::int64_t integer, double real) {
  if (is_short_float(dtype)) return fmt::format("{:#06x}", to_short_float(dtype, real));
  if (dtype == DType::F32) return real_literal(static_cast<float>(real), "f");
  return dtype == DType::F64 ? real_literal(real, "") : integer_literal(integer);
}

std::string string_literal(std::string_view text) {
  std::string result = "\"";
  for (const char c : text) {
    const bool plain = c >= ' ' && c <= '~' && c != '"' && c != '\\' && c != '?';
    result += plain ? std::string(1, c) : fmt::format("\\{:03o}", static_cast<unsigned char>(c));
  }
  return result + '"';
}

std::string comment_text(std::string_view text) {
  constexpr std::string_view kHarmless = " .,-[]()=";
  std::string result(text);
  std::ranges::replace_if(
      result,
      [&](char c) { return !is_word_character(c) && kHarmless.find(c) == std::string::npos; }, '_');
  return result;
}

std::string c_expression(std::string_view pattern, std::string_view type,
                         std::span<const std::string> operands) {
  return fmt::format(fmt::runtime(pattern), operands.front(), operands[operands.size() / 2],
                     operands.back(), fmt::arg("T", type));
}

std::string buffer_name(const Module& module, BufferId buffer) {
  const auto input = std::ranges::find(module.inputs, buffer, &Input::buffer);
  if (input != module.inputs.end()) return fmt::format("in{}", input - module.inputs.begin());
  const auto output = std::ranges::find(module.outputs, std::optional(buffer), &Output::buffer);
  if (output != module.outputs.end()) return fmt::format("out{}", output - module.outputs.begin());
  return fmt::format("tmp{}", buffer);
}

std::string with_support(std::initializer_list<std::string_view> files, const std::string& code) {
  std::set<std::string_view> mentioned = words_of(code);
  std::string support;
  for (const std::string_view file : std::views::reverse(files)) {
    std::string_view text = support_text(file);
    text = text.substr(0, text.find("\n//.\n"));
    for (std::size_t at = text.rfind("\n//:"); at != std::string::npos; at = text.rfind("\n//:")) {
      const std::string_view section = text.substr(at + 4);
      text = text.substr(0, at);
      const std::size_t end_of_names = section.find('\n');
      const auto names = words_of(section.substr(0, end_of_names));
      const auto wanted = [&](std::string_view name) { return mentioned.contains(name); };
      if (!names.empty() && std::ranges::none_of(names, wanted)) continue;
      support.insert(0, std::string(section.substr(end_of_names + 1)) + '\n');
      mentioned.merge(words_of(section.substr(end_of_names)));
    }
  }
  return support + code;
}

}  // namespace shapesat::backend
