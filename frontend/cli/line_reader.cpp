#include "frontend/cli/line_reader.h"

#include <cstdio>
#include <utility>

#include "rules/text/source.h"

namespace shapesat::cli {

std::string Line::text() const {
  return rules::decode_source("line " + std::to_string(number), bytes)->text;
}

void LineReader::read_byte_order_mark() {
  const int first = bytes_.sgetc();
  const std::streamsize length = first == 0xEF ? 3 : first >= 0xFE ? 2 : 0;
  mark_.resize(static_cast<std::size_t>(length));
  bytes_.sgetn(mark_.data(), length);
  if (length > 0 || bytes_.in_avail() < 2) return;
  // Without a mark, UTF-16 shows by the zero byte in its first character.
  const int second = bytes_.snextc();
  bytes_.sungetc();
  if ((first == 0) != (second == 0)) mark_ = first == 0 ? "\xFE\xFF" : "\xFF\xFE";
}

std::optional<Line> LineReader::next() {
  if (ended_) return std::nullopt;
  if (number_ == 0) read_byte_order_mark();
  const bool wide = mark_.size() == 2;
  const bool big_endian = mark_ == "\xFE\xFF";
  Line line{++number_, mark_};
  while (true) {
    const int first = bytes_.sbumpc();
    const int second = wide ? bytes_.sbumpc() : 0;
    ended_ = first == EOF || second == EOF;
    if (ended_) return line;
    const int unit = big_endian ? first * 256 + second : first + second * 256;
    const bool after_return = std::exchange(previous_, unit) == '\r';
    if (unit == '\n' && after_return) continue;
    if (unit == '\n' || unit == '\r') return line;
    line.is_blank = line.is_blank && (unit == ' ' || unit == '\t');
    if (line.bytes.size() > rules::kMaxSourceBytes) continue;
    line.bytes += static_cast<char>(first);
    if (wide) line.bytes += static_cast<char>(second);
  }
}

}  // namespace shapesat::cli
