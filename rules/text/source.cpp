#include "rules/text/source.h"

#include <fmt/format.h>
#include <iconv.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdint>
#include <fstream>
#include <system_error>
#include <utility>

namespace shapesat::rules {
namespace {

bool is_surrogate(char32_t code) { return code >= 0xD800 && code <= 0xDFFF; }
char32_t byte_at(std::string_view text, std::size_t i) {
  return static_cast<unsigned char>(text[i]);
}

/// A code unit, of `unit` bytes, that means nothing in `encoding` becomes U+FFFD.
std::string convert(std::string_view bytes, const char* encoding, std::size_t unit) {
  iconv_t converter = iconv_open("UTF-8", encoding);
  if (reinterpret_cast<std::intptr_t>(converter) == -1) {
    throw Error({}, fmt::format("this system cannot read {}: save the file as UTF-8", encoding));
  }
  const std::unique_ptr<void, int (*)(iconv_t)> closer(converter, iconv_close);
  std::string text(3 * bytes.size() / unit, '\0');
  char* in = const_cast<char*>(bytes.data());
  char* out = text.data();
  std::size_t in_left = bytes.size();
  std::size_t out_left = text.size();
  while (iconv(converter, &in, &in_left, &out, &out_left) != 0 && in_left >= unit) {
    out = std::copy_n("\uFFFD", 3, out);
    out_left -= 3;
    in += unit;
    in_left -= unit;
  }
  text.resize(text.size() - out_left);
  return text;
}

bool has_zero_unit(std::string_view bytes) {
  for (std::size_t i = 0; i + 1 < bytes.size(); i += 2) {
    if (bytes[i] == '\0' && bytes[i + 1] == '\0') return true;
  }
  return false;
}

std::size_t even_zeros(std::string_view bytes) {
  std::size_t count = 0;
  for (std::size_t i = 0; i < bytes.size(); i += 2) count += bytes[i] == '\0' ? 1 : 0;
  return count;
}

std::string to_utf8(const std::string& name, std::string_view bytes) {
  // Without a mark, UTF-16 shows by the zero byte in most of its characters.
  const auto zeros = static_cast<std::size_t>(std::ranges::count(bytes, '\0'));
  const bool unmarked = bytes.size() % 2 == 0 && zeros > bytes.size() / 4 && !has_zero_unit(bytes);
  if (bytes.starts_with("\xFF\xFE")) return convert(bytes, "UTF-16LE", 2);
  if (bytes.starts_with("\xFE\xFF")) return convert(bytes, "UTF-16BE", 2);
  if (unmarked) return convert(bytes, 2 * even_zeros(bytes) > zeros ? "UTF-16BE" : "UTF-16LE", 2);
  std::string_view rest = bytes;
  while (const std::size_t length = first_character(rest).length) rest.remove_prefix(length);
  if (rest.empty()) return std::string(bytes);
  if (zeros > 0) throw Error({}, name + ": not a text file in UTF-8 or UTF-16");
  return convert(bytes, "CP1252", 1);
}

void unify_line_ends(std::string& text) {
  std::size_t kept = 0;
  for (std::size_t i = 0; i < text.size(); ++i) {
    if (text[i] == '\r' && text[i + 1] == '\n') continue;
    text[kept++] = text[i] == '\r' ? '\n' : text[i];
  }
  text.resize(kept);
}

}  // namespace

Character first_character(std::string_view text) {
  if (text.empty()) return {};
  const char32_t lead = byte_at(text, 0);
  if (lead < 0x80) return {lead, 1};
  if (lead < 0xC2 || lead > 0xF4) return {};
  const std::size_t length = 2U + (lead >= 0xE0 ? 1 : 0) + (lead >= 0xF0 ? 1 : 0);
  if (text.size() < length) return {};
  char32_t code = lead & (0x7FU >> length);
  for (std::size_t i = 1; i < length; ++i) {
    if ((byte_at(text, i) & 0xC0U) != 0x80) return {};
    code = (code << 6U) | (byte_at(text, i) & 0x3FU);
  }
  const bool overlong = (length == 3 && code < 0x800) || (length == 4 && code < 0x10000);
  if (overlong || is_surrogate(code) || code > 0x10FFFF) return {};
  return {code, length};
}

Error out_of_memory(Place place) {
  return {std::move(place),
          "out of memory: reading up to here takes more than the process's limit"};
}

std::shared_ptr<const Source> decode_source(std::string name, std::string_view bytes) {
  if (bytes.size() > kMaxSourceBytes) {
    throw Error({}, fmt::format("{}: longer than the limit of {} MiB for a source", name,
                                kMaxSourceBytes >> 20U));
  }
  std::string text = to_utf8(name, bytes);
  if (text.starts_with("\xEF\xBB\xBF")) text.erase(0, 3);
  unify_line_ends(text);
  return std::make_shared<const Source>(Source{std::move(name), std::move(text)});
}

std::shared_ptr<const Source> read_source(std::string name, std::istream& stream) {
  std::string bytes;
  std::array<char, 16384> block{};
  while (stream && bytes.size() <= kMaxSourceBytes) {
    stream.read(block.data(), block.size());
    bytes.append(block.data(), static_cast<std::size_t>(stream.gcount()));
  }
  if (stream.bad()) {
    throw Error({},
                fmt::format("cannot read {}: {}", name, std::generic_category().message(errno)));
  }
  return decode_source(std::move(name), bytes);
}

std::shared_ptr<const Source> read_source(const std::filesystem::path& path) {
  std::ifstream file(path, std::ios::binary);
  if (!file) file.setstate(std::ios::badbit);
  return read_source(path.string(), file);
}

}  // namespace shapesat::rules
