#include "backend/tensor.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <sys/mman.h>
#include <sys/sysinfo.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstdlib>
#include <utility>

#include "rules/term/diagnostic.h"

namespace shapesat::backend {
namespace {

constexpr std::array<std::string_view, 7> kNames{"bool", "u8", "i32", "i64", "f16", "f32", "f64"};
constexpr std::array<std::size_t, 7> kWidths{1, 1, 4, 8, 2, 4, 8};

constexpr std::size_t kCacheLine = 64;
constexpr std::size_t kHugePage = std::size_t{2} << 20U;

#ifdef __aarch64__
using Half = __fp16;
#else
using Half = _Float16;
#endif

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
  return std::bit_cast<std::uint16_t>(static_cast<Half>(value));
}

float from_half(std::uint16_t bits) { return std::bit_cast<Half>(bits); }

std::string describe(DType dtype, std::span<const std::int64_t> shape) {
  return fmt::format("{}[{}{}]", name(dtype), fmt::join(shape, ", "), shape.empty() ? "()" : "");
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
