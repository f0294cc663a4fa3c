#include "rules/diagnostic.h"

#include <fmt/core.h>

#include <algorithm>
#include <string_view>
#include <utility>

namespace shapesat::rules {
namespace {

/// Of a very long line, this many bytes are shown on each side of the caret.
constexpr std::size_t kContextBytes = 100;

bool continues_character(char byte) { return (static_cast<unsigned char>(byte) & 0xC0U) == 0x80U; }

/// The place's line, split at the place.
std::pair<std::string_view, std::string_view> split_line(const Place& place) {
  const std::string_view text = place.source->text;
  const std::string_view before = text.substr(0, place.offset);
  const std::string_view after = text.substr(before.size());
  return {before.substr(before.rfind('\n') + 1), after.substr(0, after.find_first_of("\r\n"))};
}

std::string excerpt(const Place& place) {
  auto [before, after] = split_line(place);
  std::string line;
  if (before.size() > kContextBytes) {
    before.remove_prefix(before.size() - kContextBytes);
    while (!before.empty() && continues_character(before.front())) before.remove_prefix(1);
    line = "...";
  }
  line += before;
  std::string caret;
  for (const char byte : line) {
    if (!continues_character(byte)) caret += byte == '\t' ? '\t' : ' ';
  }
  std::size_t shown = std::min(after.size(), kContextBytes);
  while (shown < after.size() && continues_character(after[shown])) ++shown;
  return fmt::format("{}{}{}\n{}^", line, after.substr(0, shown), shown < after.size() ? "..." : "",
                     caret);
}

std::string describe(const Place& place, const std::string& message) {
  if (!place.source) return message;
  return fmt::format("{}: {}\n{}", to_string(place), message, excerpt(place));
}

}  // namespace

std::string to_string(const Place& place) {
  if (!place.source) return {};
  const std::string_view before = std::string_view(place.source->text).substr(0, place.offset);
  const auto line = std::ranges::count(before, '\n');
  const auto column = std::ranges::count_if(split_line(place).first,
                                            [](char byte) { return !continues_character(byte); });
  return fmt::format("{}:{}:{}", place.source->name, line + 1, column + 1);
}

Error::Error(Place place, std::string message)
    : std::runtime_error(describe(place, message)),
      place_(std::move(place)),
      message_(std::move(message)) {}

}  // namespace shapesat::rules
