// Turns files, as people save them, into sources.
#pragma once

#include <cstddef>
#include <filesystem>
#include <istream>
#include <memory>
#include <string>
#include <string_view>

#include "rules/term/diagnostic.h"

namespace shapesat::rules {

inline constexpr std::size_t kMaxSourceBytes = std::size_t{16} << 20U;

/// The form of Unicode that ICU finds the bytes to be in, or Windows-1252, which includes Latin-1.
[[nodiscard]] const char* encoding_of(std::string_view bytes);

/// Drops a byte-order mark. What means nothing in `encoding` becomes U+FFFD.
[[nodiscard]] std::string to_utf8(std::string_view bytes, const char* encoding);

/// Every line end becomes `\n`. Throws `Error` beyond `kMaxSourceBytes`.
[[nodiscard]] std::shared_ptr<const Source> decode_source(std::string name, std::string_view bytes,
                                                          Syntax syntax = Syntax::Python);

/// Decodes what is left in `stream`, and stops reading once that is too long.
[[nodiscard]] std::shared_ptr<const Source> read_source(std::string name, std::istream& stream);

/// Throws `Error` if the file cannot be read.
[[nodiscard]] std::shared_ptr<const Source> read_source(const std::filesystem::path& path);

/// What to throw for more than `kMaxSourceBytes`.
[[nodiscard]] Error too_long(std::string_view name);
/// What to throw for `std::bad_alloc`, once reading has got to `place`.
[[nodiscard]] Error out_of_memory(Place place);

struct Character {
  char32_t code = 0;
  /// Its length in bytes: 0 if the text is empty or does not start with valid UTF-8.
  std::size_t length = 0;
};

[[nodiscard]] Character first_character(std::string_view text);

}  // namespace shapesat::rules
