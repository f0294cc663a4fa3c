// Lines from a stream of any length, as people save them.
#pragma once

#include <cstddef>
#include <istream>
#include <optional>
#include <string>

namespace shapesat::cli {

struct Line {
  /// From 1.
  std::size_t number = 0;
  /// Without its line end, but with the stream's byte-order mark. It is cut short once it is
  /// beyond the limit on sources.
  std::string bytes;
  bool is_blank = true;

  /// As UTF-8. Throws `rules::Error` if the line was too long.
  [[nodiscard]] std::string text() const;
};

/// Splits UTF-8 or UTF-16 at any kind of line end, and never waits for more than one line.
class LineReader {
 public:
  explicit LineReader(std::istream& stream) : bytes_(*stream.rdbuf()) {}

  [[nodiscard]] std::optional<Line> next();
  /// Whether the writer has begun another line, and so is not waiting for answers to those read.
  [[nodiscard]] bool has_more() const {
    constexpr std::streamsize kLongestLineEnd = 4;
    return bytes_.in_avail() > kLongestLineEnd;
  }

 private:
  void read_byte_order_mark();

  std::streambuf& bytes_;
  std::string mark_;
  std::size_t number_ = 0;
  int previous_ = 0;
  bool ended_ = false;
};

}  // namespace shapesat::cli
