#include "backend/tensor.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <sys/mman.h>
#include <sys/sysinfo.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstdlib>
#include <cstring>
#include <utility>

#include "rules/term/diagnostic.h"

namespace shapesat::backend {
namespace {

constexpr std::array<std::string_view, 8> kNames{"bool", "u8",   "i32", "i64",
                                                 "f16",  "bf16", "f32", "f64"};
constexpr std::array<std::size_t, 8> kWidths{1, 1, 4, 8, 2, 2, 4, 8};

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

std::uint16_t to_short_float(DType dtype, double value) {
  if (dtype == DType::F16) return std::bit_cast<std::uint16_t>(static_cast<Half>(value));
  // A `bf16` is the upper half of a `float`. Its steps stop shrinking where a `float`'s do.
  int exponent = 0;
  static_cast<void>(std::frexp(value, &exponent));
  const int step = std::isfinite(value) ? std::max(exponent - 8, -133) : 0;
  const double rounded = std::ldexp(std::nearbyint(std::ldexp(value, -step)), step);
  return static_cast<std::uint16_t>(std::bit_cast<std::uint32_t>(static_cast<float>(rounded)) >>
                                    16U);
}

float from_short_float(DType dtype, std::uint16_t bits) {
  if (dtype == DType::F16) return std::bit_cast<Half>(bits);
  return std::bit_cast<float>(std::uint32_t{bits} << 16U);
}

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

Tensor Tensor::with_strides(Shape strides) const {
  if (strides.size() != rank()) throw rules::Error({}, "a tensor needs one stride for each axis");
  bool is_dense = true;
  std::int64_t expected = 1;
  for (std::size_t axis = bytes_ == 0 ? 0 : rank(); axis-- > 0; expected *= shape_[axis]) {
    // The stride of an axis with one element means nothing, and may be anything.
    if (shape_[axis] == 1) strides[axis] = 0;
    is_dense = is_dense && (shape_[axis] == 1 || strides[axis] == expected);
  }
  Tensor view = *this;
  view.strides_ = is_dense ? Shape{} : std::move(strides);
  return view;
}

Tensor Tensor::dense() const {
  if (strides_.empty()) return *this;
  Tensor copy(dtype_, shape_);
  const std::size_t step = width(dtype_);
  Shape index(rank());
  std::int64_t offset = 0;
  for (std::size_t at = 0; at < bytes_; at += step) {
    std::memcpy(copy.data() + at, data() + offset * static_cast<std::int64_t>(step), step);
    for (std::size_t axis = rank(); axis-- > 0;) {
      offset += strides_[axis];
      if (++index[axis] < shape_[axis]) break;
      offset -= std::exchange(index[axis], 0) * strides_[axis];
    }
  }
  return copy;
}

Tensor Tensor::integer(std::int64_t value) {
  Tensor tensor(DType::I64, {});
  tensor.elements<std::int64_t>()[0] = value;
  return tensor;
}

}  // namespace shapesat::backend
