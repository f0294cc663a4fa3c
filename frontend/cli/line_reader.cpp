#include "frontend/cli/line_reader.h"

#include <algorithm>
#include <cstdio>
#include <utility>

#include "rules/text/source.h"

namespace shapesat::cli {

const std::string& Line::text() const {
  if (!decoded) throw rules::too_long("line " + std::to_string(number));
  return *decoded;
}

std::string LineReader::peek() {
  constexpr std::size_t kEnough = 32;
  std::string head;
  if (bytes_.sgetc() == EOF) return head;
  const auto count = std::min(static_cast<std::size_t>(bytes_.in_avail()), kEnough);
  while (head.size() < count) head += static_cast<char>(bytes_.sbumpc());
  for (std::size_t i = 0; i < count; ++i) bytes_.sungetc();
  return head;
}

std::optional<Line> LineReader::next() {
  if (ended_) return std::nullopt;
  if (number_++ == 0) encoding_ = rules::encoding_of(peek());
  const bool wide = encoding_.starts_with("UTF-16");
  const bool big_endian = encoding_ == "UTF-16BE";
  std::string line;
  while (true) {
    const int first = bytes_.sbumpc();
    const int second = wide ? bytes_.sbumpc() : 0;
    ended_ = first == EOF || second == EOF;
    if (ended_) break;
    const int unit = big_endian ? first * 256 + second : first + second * 256;
    const bool after_return = std::exchange(previous_, unit) == '\r';
    if (unit == '\n' && after_return) continue;
    if (unit == '\n' || unit == '\r') break;
    if (line.size() > rules::kMaxSourceBytes) continue;
    line += static_cast<char>(first);
    if (wide) line += static_cast<char>(second);
  }
  if (line.size() > rules::kMaxSourceBytes) return Line{number_, std::nullopt};
  // Only the width of a line end is the stream's: its first bytes say nothing of later accents.
  return Line{number_, rules::to_utf8(line, wide ? encoding_.c_str() : rules::encoding_of(line))};
}

}  // namespace shapesat::cli
