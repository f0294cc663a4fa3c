#include "backend/tensor.h"

#include <sys/mman.h>
#include <sys/sysinfo.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdlib>
#include <limits>
#include <utility>

#include "rules/term/diagnostic.h"

namespace shapesat::backend {
namespace {

constexpr std::array<std::string_view, 7> kNames{"bool", "u8", "i32", "i64", "f16", "f32", "f64"};
constexpr std::array<std::size_t, 7> kWidths{1, 1, 4, 8, 2, 4, 8};

constexpr std::size_t kCacheLine = 64;
constexpr std::size_t kHugePage = std::size_t{2} << 20U;

constexpr unsigned kHalfSign = 0x8000;
constexpr unsigned kHalfInfinity = 0x7c00;
constexpr unsigned kHalfNan = 0x7e00;
/// Halfway between the largest half and the next power of two.
constexpr double kHalfOverflow = 65520;

/// Where Linux is set to grant every request, it ends the process that uses too large a block.
bool exceeds_machine(std::size_t bytes) {
  struct sysinfo machine{};
  return sysinfo(&machine) == 0 && bytes / machine.mem_unit > machine.totalram + machine.totalswap;
}

}  // namespace

std::string_view name(DType dtype) { return kNames[static_cast<std::size_t>(dtype)]; }

std::optional<DType> find_dtype(std::string_view name) {
  const auto* found = std::ranges::find(kNames, name);
  if (found == kNames.end()) return std::nullopt;
  return static_cast<DType>(found - kNames.begin());
}

std::size_t width(DType dtype) { return kWidths[static_cast<std::size_t>(dtype)]; }

std::uint16_t to_half(double value) {
  const unsigned sign = std::signbit(value) ? kHalfSign : 0;
  const double magnitude = std::fabs(value);
  if (std::isnan(value)) return static_cast<std::uint16_t>(sign | kHalfNan);
  if (magnitude >= kHalfOverflow) return static_cast<std::uint16_t>(sign | kHalfInfinity);
  // A significand that rounds up to 2048 carries into the exponent, as it should.
  const int exponent = magnitude < 0x1p-14 ? -14 : std::ilogb(magnitude);
  const auto significand = static_cast<unsigned>(std::rint(std::ldexp(magnitude, 10 - exponent)));
  return static_cast<std::uint16_t>(sign |
                                    ((static_cast<unsigned>(exponent + 14) << 10U) + significand));
}

float from_half(std::uint16_t bits) {
  const auto exponent = static_cast<int>((bits & kHalfInfinity) >> 10U);
  const auto fraction = static_cast<float>(bits & 0x3ffU);
  float magnitude =
      exponent == 0 ? fraction * 0x1p-24F : std::ldexp(fraction + 1024, exponent - 25);
  if (exponent == 31) {
    magnitude = fraction == 0 ? std::numeric_limits<float>::infinity()
                              : std::numeric_limits<float>::quiet_NaN();
  }
  return (bits & kHalfSign) != 0 ? -magnitude : magnitude;
}

std::string describe(DType dtype, std::span<const std::int64_t> shape) {
  std::string extents = shape.empty() ? "()" : "";
  for (const std::int64_t extent : shape) {
    extents += (extents.empty() ? "" : ", ") + std::to_string(extent);
  }
  return std::string(name(dtype)) + "[" + extents + "]";
}

std::size_t byte_size(DType dtype, std::span<const std::int64_t> shape) {
  auto bytes = static_cast<std::int64_t>(width(dtype));
  bool empty = false;
  for (const std::int64_t extent : shape) {
    if (extent < 0) throw rules::Error({}, describe(dtype, shape) + " has a negative extent");
    empty = empty || extent == 0;
    if (extent != 0 && __builtin_mul_overflow(bytes, extent, &bytes)) {
      throw rules::Error({}, "the size of " + describe(dtype, shape) + " overflows int64");
    }
  }
  return empty ? 0 : static_cast<std::size_t>(bytes);
}

std::shared_ptr<void> allocate_host(std::size_t bytes) {
  // Faulting in small pages takes longer than filling them, so large blocks ask for huge ones.
  const bool large = bytes >= 2 * kHugePage;
  void* memory = nullptr;
  if ((large && exceeds_machine(bytes)) ||
      posix_memalign(&memory, large ? kHugePage : kCacheLine, std::max(bytes, kCacheLine)) != 0) {
    throw rules::Error({}, "out of memory: cannot allocate " + std::to_string(bytes) + " bytes");
  }
#ifdef MADV_HUGEPAGE
  if (large) madvise(memory, bytes, MADV_HUGEPAGE);
#endif
  return {memory, &std::free};
}

Tensor::Tensor(DType dtype, Shape shape) : Tensor(dtype, std::move(shape), nullptr) {
  memory_ = allocate_host(bytes_);
}

Tensor::Tensor(DType dtype, Shape shape, std::shared_ptr<void> memory, std::optional<int> gpu)
    : dtype_(dtype),
      shape_(std::move(shape)),
      bytes_(byte_size(dtype_, shape_)),
      memory_(std::move(memory)),
      gpu_(gpu) {}

Tensor Tensor::integer(std::int64_t value) {
  Tensor tensor(DType::I64, {});
  tensor.elements<std::int64_t>()[0] = value;
  return tensor;
}

}  // namespace shapesat::backend
