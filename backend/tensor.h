// Element types, and tensors in host or device memory.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace shapesat::backend {

/// A `Bool` is one byte that holds 0 or 1.
enum class DType : std::uint8_t { Bool, U8, I32, I64, F16, BF16, F32, F64 };

/// As programs write it: `f32`, `bool`.
[[nodiscard]] std::string_view name(DType dtype);
[[nodiscard]] std::optional<DType> find_dtype(std::string_view name);
/// Bytes per element.
[[nodiscard]] std::size_t width(DType dtype);
[[nodiscard]] constexpr bool is_float(DType dtype) { return dtype >= DType::F16; }
/// Such floats are stored in 16 bits, and computed with as `f32`.
[[nodiscard]] constexpr bool is_short_float(DType dtype) {
  return dtype == DType::F16 || dtype == DType::BF16;
}

/// The bits of an `f16` or a `bf16`. Conversion to them rounds to nearest, ties to even.
[[nodiscard]] std::uint16_t to_short_float(DType dtype, double value);
[[nodiscard]] float from_short_float(DType dtype, std::uint16_t bits);

using Shape = std::vector<std::int64_t>;

/// NumPy's limit.
inline constexpr std::size_t kMaxRank = 64;

/// `f32[2, 3]`, or `f32[()]` at rank 0.
[[nodiscard]] std::string describe(DType dtype, std::span<const std::int64_t> shape);

/// The bytes that such a tensor takes. Like NumPy, throws `rules::Error` if an extent is negative
/// or if the extents that are not zero multiply to more than int64 holds.
[[nodiscard]] std::size_t byte_size(DType dtype, std::span<const std::int64_t> shape);

/// Uninitialized host memory, aligned for any vector. Throws `rules::Error` if there is none left.
[[nodiscard]] std::shared_ptr<void> allocate_host(std::size_t bytes);

/// Elements in row-major order without gaps, unless it has strides. Only what a caller lends to a
/// run has them. Copies share their elements.
class Tensor {
 public:
  Tensor() = default;
  /// Allocates host memory and leaves it uninitialized.
  Tensor(DType dtype, Shape shape);
  /// Views `memory`, whose deleter may do nothing if the caller keeps it alive. `gpu` is the CUDA
  /// device that holds it, if any.
  Tensor(DType dtype, Shape shape, std::shared_ptr<void> memory, std::optional<int> gpu = {});

  /// The same memory, with so many elements from one to the next along each axis.
  [[nodiscard]] Tensor with_strides(Shape strides) const;
  /// A host tensor without strides: this one, or a copy.
  [[nodiscard]] Tensor dense() const;

  /// An `i64` of rank 0.
  [[nodiscard]] static Tensor integer(std::int64_t value);

  [[nodiscard]] DType dtype() const { return dtype_; }
  [[nodiscard]] const Shape& shape() const { return shape_; }
  /// Empty if it is dense.
  [[nodiscard]] const Shape& strides() const { return strides_; }
  [[nodiscard]] std::size_t rank() const { return shape_.size(); }
  /// The number of elements.
  [[nodiscard]] std::size_t size() const { return bytes_ / width(dtype_); }
  [[nodiscard]] std::size_t bytes() const { return bytes_; }
  [[nodiscard]] std::optional<int> gpu() const { return gpu_; }
  [[nodiscard]] const std::shared_ptr<void>& memory() const { return memory_; }
  [[nodiscard]] std::byte* data() const { return static_cast<std::byte*>(memory_.get()); }

  /// The elements of a dense host tensor. `T` has the dtype's width.
  template <class T>
  [[nodiscard]] std::span<T> elements() const {
    return {static_cast<T*>(memory_.get()), size()};
  }

 private:
  DType dtype_ = DType::F32;
  Shape shape_{0};
  Shape strides_;
  std::size_t bytes_ = 0;
  std::shared_ptr<void> memory_;
  std::optional<int> gpu_;
};

}  // namespace shapesat::backend
