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

/// Takes UTF-8 or UTF-16, with or without a byte-order mark; anything else is read as
/// Windows-1252, which includes Latin-1. Every line end becomes `\n`. Throws `Error` beyond
/// `kMaxSourceBytes`.
[[nodiscard]] std::shared_ptr<const Source> decode_source(std::string name, std::string_view bytes);

/// Decodes what is left in `stream`, and stops reading once that is too long.
[[nodiscard]] std::shared_ptr<const Source> read_source(std::string name, std::istream& stream);

/// Throws `Error` if the file cannot be read.
[[nodiscard]] std::shared_ptr<const Source> read_source(const std::filesystem::path& path);

/// What to throw for `std::bad_alloc`, once reading has got to `place`.
[[nodiscard]] Error out_of_memory(Place place);

struct Character {
  char32_t code = 0;
  /// Its length in bytes: 0 if the text is empty or does not start with valid UTF-8.
  std::size_t length = 0;
};

[[nodiscard]] Character first_character(std::string_view text);

}  // namespace shapesat::rules
