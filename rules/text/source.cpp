#include "rules/text/source.h"

#include <fmt/format.h>
#include <unicode/ucsdet.h>
#include <unicode/unistr.h>
#include <unicode/utf8.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdint>
#include <fstream>
#include <new>
#include <span>
#include <system_error>
#include <utility>

namespace shapesat::rules {
namespace {

/// Of 100. ICU is up to this sure of a form of Unicode by chance, as after one stray zero byte.
constexpr std::int32_t kNoEvidence = 25;

/// Asking ICU about the standard rules would take longer than all the rest of starting.
bool is_ascii(std::string_view bytes) {
  return std::ranges::all_of(bytes, [](unsigned char byte) { return byte > 0 && byte < 0x80; });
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

const char* encoding_of(std::string_view bytes) {
  if (is_ascii(bytes)) return "UTF-8";
  // The line end keeps a last byte from passing for the start of a character.
  const std::string text = std::string(bytes) + '\n';
  UErrorCode status = U_ZERO_ERROR;
  const icu::LocalUCharsetDetectorPointer detector(ucsdet_open(&status));
  ucsdet_setText(detector.getAlias(), text.data(), static_cast<std::int32_t>(text.size()), &status);
  std::int32_t count = 0;
  const UCharsetMatch** matches = ucsdet_detectAll(detector.getAlias(), &count, &status);
  if (status == U_MEMORY_ALLOCATION_ERROR) throw std::bad_alloc();
  // ICU ranks code pages by the statistics of prose, and often above UTF-8 that is valid.
  for (const UCharsetMatch* match : std::span(matches, static_cast<std::size_t>(count))) {
    const char* name = ucsdet_getName(match, &status);
    const bool is_likely = ucsdet_getConfidence(match, &status) > kNoEvidence;
    if (is_likely && std::string_view(name).starts_with("UTF-")) return name;
  }
  return "windows-1252";
}

std::string to_utf8(std::string_view bytes, const char* encoding) {
  if (std::string_view(encoding) == "UTF-8" && is_ascii(bytes)) return std::string(bytes);
  const icu::UnicodeString decoded(bytes.data(), static_cast<std::int32_t>(bytes.size()), encoding);
  if (decoded.isBogus() != 0) throw std::bad_alloc();
  std::string text;
  decoded.tempSubString(decoded[0] == u'\uFEFF' ? 1 : 0).toUTF8String(text);
  return text;
}

Character first_character(std::string_view text) {
  if (text.empty()) return {};
  const auto* bytes = reinterpret_cast<const std::uint8_t*>(text.data());
  std::size_t length = 0;
  UChar32 code = 0;
  U8_NEXT(bytes, length, text.size(), code);
  return code < 0 ? Character{} : Character{static_cast<char32_t>(code), length};
}

Error too_long(std::string_view name) {
  return {{},
          fmt::format("{}: longer than the limit of {} MiB for a source", name,
                      kMaxSourceBytes >> 20U)};
}

Error out_of_memory(Place place) {
  return {std::move(place),
          "out of memory: reading up to here takes more than the process's limit"};
}

std::shared_ptr<const Source> decode_source(std::string name, std::string_view bytes,
                                            Syntax syntax) {
  if (bytes.size() > kMaxSourceBytes) throw too_long(name);
  std::string text = to_utf8(bytes, encoding_of(bytes));
  unify_line_ends(text);
  return std::make_shared<const Source>(Source{std::move(name), std::move(text), syntax});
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
