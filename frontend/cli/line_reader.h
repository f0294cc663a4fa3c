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
  /// As UTF-8, without its line end. Nothing if it is beyond the limit on sources.
  std::optional<std::string> decoded;

  /// Throws `rules::Error` if the line was too long.
  [[nodiscard]] const std::string& text() const;
  [[nodiscard]] bool is_blank() const {
    return decoded && decoded->find_first_not_of(" \t") == std::string::npos;
  }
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
  /// The first bytes that are waiting, which stay to be read.
  [[nodiscard]] std::string peek();

  std::streambuf& bytes_;
  std::string encoding_;
  std::size_t number_ = 0;
  int previous_ = 0;
  bool ended_ = false;
};

}  // namespace shapesat::cli
