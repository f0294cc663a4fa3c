#include "rules/text/source.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <fstream>
#include <system_error>
#include <utility>

namespace shapesat::rules {
namespace {

constexpr char32_t kFirstSurrogate = 0xD800;
constexpr char32_t kFirstLowSurrogate = 0xDC00;
constexpr char32_t kLastSurrogate = 0xDFFF;
constexpr char32_t kReplacement = 0xFFFD;

bool is_surrogate(char32_t code) { return code >= kFirstSurrogate && code <= kLastSurrogate; }
char32_t byte_at(std::string_view text, std::size_t i) {
  return static_cast<unsigned char>(text[i]);
}

void append_utf8(std::string& text, char32_t code) {
  static constexpr std::array<unsigned, 4> kLeads{0x00, 0xC0, 0xE0, 0xF0};
  unsigned trailing = 0;
  for (const char32_t limit : {0x80U, 0x800U, 0x10000U}) trailing += code >= limit ? 1 : 0;
  text += static_cast<char>(kLeads[trailing] | (code >> (6 * trailing)));
  while (trailing-- > 0) text += static_cast<char>(0x80U | ((code >> (6 * trailing)) & 0x3FU));
}

std::string from_utf16(std::string_view bytes, bool big_endian) {
  const auto unit = [&](std::size_t i) -> char32_t {
    const std::size_t high = big_endian ? i : i + 1;
    return i + 1 < bytes.size() ? (byte_at(bytes, high) << 8U) | byte_at(bytes, high ^ 1U) : 0;
  };
  std::string text;
  for (std::size_t i = 0; i + 1 < bytes.size(); i += 2) {
    char32_t code = unit(i);
    const char32_t low = unit(i + 2);
    if (is_surrogate(code) && code < kFirstLowSurrogate && is_surrogate(low) &&
        low >= kFirstLowSurrogate) {
      code = 0x10000 + ((code - kFirstSurrogate) << 10U) + (low - kFirstLowSurrogate);
      i += 2;
    }
    append_utf8(text, is_surrogate(code) ? kReplacement : code);
  }
  return text;
}

std::string to_utf8(std::string_view bytes) {
  // Without a mark, UTF-16 shows by the zero byte in most of its characters.
  const auto zeros = static_cast<std::size_t>(std::ranges::count(bytes, '\0'));
  const bool unmarked = bytes.size() % 2 == 0 && zeros > bytes.size() / 4;
  if (bytes.starts_with("\xFF\xFE")) return from_utf16(bytes, false);
  if (bytes.starts_with("\xFE\xFF")) return from_utf16(bytes, true);
  if (unmarked) return from_utf16(bytes, bytes[0] == '\0');
  std::string_view rest = bytes;
  while (const std::size_t length = first_character(rest).length) rest.remove_prefix(length);
  if (rest.empty()) return std::string(bytes);
  std::string text;
  for (const char byte : bytes) append_utf8(text, static_cast<unsigned char>(byte));
  return text;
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

std::shared_ptr<const Source> decode_source(std::string name, std::string_view bytes) {
  if (bytes.size() > kMaxSourceBytes) {
    throw Error({}, fmt::format("{}: longer than the limit of {} MiB for a source", name,
                                kMaxSourceBytes >> 20U));
  }
  std::string text = to_utf8(bytes);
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
