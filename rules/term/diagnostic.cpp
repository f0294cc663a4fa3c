#include "rules/term/diagnostic.h"

#include <fmt/format.h>

#include <algorithm>
#include <clocale>
#include <cwchar>
#include <string_view>
#include <utility>
#include <vector>

#include "rules/text/source.h"

namespace shapesat::rules {
namespace {

/// Of a very long line, this many bytes are shown on each side of the caret.
constexpr std::size_t kContextBytes = 100;
/// A word of a message that is longer than this is cut short.
constexpr std::size_t kLongestWord = 300;

bool continues_character(char byte) { return (static_cast<unsigned char>(byte) & 0xC0U) == 0x80U; }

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

/// The cells that a terminal gives the character, whatever the program's locale.
std::size_t width_of(char32_t code) {
  if (code < 0x80) return 1;
  static const locale_t utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr);
  const locale_t before = uselocale(utf8);
  const int width = wcwidth(static_cast<wchar_t>(code));
  uselocale(before);
  return width < 0 ? 1 : static_cast<std::size_t>(width);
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
  for (std::size_t i = 0; i < line.size(); ++i) {
    if (continues_character(line[i])) continue;
    const char32_t code = first_character(std::string_view(line).substr(i)).code;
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
