#include "rules/term/diagnostic.h"

#include <fmt/format.h>
#include <unicode/uchar.h>
#include <unicode/utf8.h>

#include <algorithm>
#include <cstdint>
#include <string_view>
#include <utility>
#include <vector>

namespace shapesat::rules {
namespace {

/// Of a very long line, this many bytes are shown on each side of the caret.
constexpr std::size_t kContextBytes = 100;
/// A word of a message that is longer than this is cut short.
constexpr std::size_t kLongestWord = 300;

bool continues_character(char byte) { return U8_IS_TRAIL(byte); }

struct Position {
  std::size_t line = 1;
  std::size_t column = 1;

  [[nodiscard]] Position after(std::string_view text) const {
    Position next = *this;
    for (const char byte : text) {
      if (byte == '\n') next = {next.line + 1, 0};
      if (!continues_character(byte)) ++next.column;
    }
    return next;
  }
};

/// A program can raise an error on every line, in branches that are then ruled out. So positions
/// at regular steps in the last source are kept, and none is counted from the start again.
Position position_of(const Place& place) {
  constexpr std::size_t kStep = 1024;
  thread_local std::weak_ptr<const Source> last;
  thread_local std::vector<Position> steps;
  if (last.lock() != place.source) {
    last = place.source;
    steps.assign(1, {});
  }
  const std::string_view before = std::string_view(place.source->text).substr(0, place.offset);
  const std::size_t step = before.size() / kStep;
  while (steps.size() <= step) {
    steps.push_back(steps.back().after(before.substr((steps.size() - 1) * kStep, kStep)));
  }
  return steps[step].after(before.substr(step * kStep));
}

/// The cells that a terminal gives the character.
std::size_t width_of(UChar32 code) {
  if ((U_GET_GC_MASK(code) & (U_GC_MN_MASK | U_GC_ME_MASK | U_GC_CF_MASK)) != 0) return 0;
  const std::int32_t width = u_getIntPropertyValue(code, UCHAR_EAST_ASIAN_WIDTH);
  return width == U_EA_WIDE || width == U_EA_FULLWIDTH ? 2 : 1;
}

/// At most about `limit` bytes, and `...` for the others.
std::string start_of(std::string_view text, std::size_t limit) {
  while (limit < text.size() && continues_character(text[limit])) ++limit;
  return fmt::format("{}{}", text.substr(0, limit), limit < text.size() ? "..." : "");
}

/// The place's line, and a caret below it.
std::string excerpt(const Place& place) {
  const std::string_view text = place.source->text;
  const std::size_t at = std::min(place.offset, text.size());
  std::size_t start = at;
  while (start > 0 && text[start - 1] != '\n' && at - start < kContextBytes) --start;
  std::string line = start > 0 && text[start - 1] != '\n' ? "..." : "";
  while (start < at && continues_character(text[start])) ++start;
  line += text.substr(start, at - start);
  std::string caret;
  for (std::size_t i = 0; i < line.size();) {
    UChar32 code = 0;
    U8_NEXT_OR_FFFD(line, i, line.size(), code);
    caret.append(width_of(code), code == '\t' ? '\t' : ' ');
  }
  const std::string_view after = text.substr(at, 2 * kContextBytes);
  line += start_of(after.substr(0, after.find_first_of("\r\n")), kContextBytes);
  // A control character would end the message, or steer the terminal.
  std::ranges::replace_if(
      line, [](unsigned char byte) { return (byte < ' ' && byte != '\t') || byte == 0x7F; }, '?');
  return fmt::format("{}\n{}^", line, caret);
}

std::string with_short_words(std::string_view message) {
  std::string text;
  while (!message.empty()) {
    const std::string_view word = message.substr(0, message.find_first_of(" `", 1));
    text += start_of(word, word.size() > kLongestWord ? kContextBytes : kLongestWord);
    message.remove_prefix(word.size());
  }
  return text;
}

std::string describe(const Place& place, const std::string& message) {
  if (!place.source) return message;
  return fmt::format("{}: {}\n{}", to_string(place), with_short_words(message), excerpt(place));
}

}  // namespace

std::string to_string(const Place& place) {
  if (!place.source) return {};
  const auto [line, column] = position_of(place);
  return fmt::format("{}:{}:{}", place.source->name, line, column);
}

Error::Error(Place place, std::string message)
    : std::runtime_error(describe(place, message)),
      place_(std::move(place)),
      message_(std::move(message)) {}

}  // namespace shapesat::rules
