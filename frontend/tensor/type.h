// What is known about a tensor before the program runs, ordered by how much that is.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "backend/tensor.h"
#include "rules/term/term.h"

namespace shapesat::frontend {

using backend::DType;
using rules::kNoTerm;
using rules::TermId;

/// A shape: one integer term for each axis.
using Extents = std::vector<TermId>;

struct Element {
  DType dtype = DType::F32;
  /// A Python number, held as `bool`, `i64` or `f64`. It takes the dtype of the tensor it meets.
  bool weak = false;

  friend bool operator==(const Element&, const Element&) = default;
};

/// NumPy 2's `result_type`. The result is weak only if all of `elements` are.
[[nodiscard]] Element promote(std::span<const Element> elements);

/// PyTorch's `result_type`, in which tensors of rank 0 yield to the others as numbers yield to
/// them.
[[nodiscard]] DType promote_as_pytorch(std::span<const Element> with_axes,
                                       std::span<const Element> without_axes);

struct Device {
  enum class Kind : std::uint8_t { Unknown, Cpu, Cuda };

  Kind kind = Kind::Unknown;
  /// Which GPU, if that is known.
  std::optional<int> index{};

  friend bool operator==(const Device&, const Device&) = default;
};

/// `cpu`, `cuda` or `cuda(0)`; nothing if it is unknown.
[[nodiscard]] std::string to_string(const Device& device);
[[nodiscard]] std::optional<Device> meet(const Device& a, const Device& b);

/// The default knows nothing, and is above the type of every array.
struct TensorType {
  std::optional<Element> element{};
  Device device{};
  /// Nothing if the rank is unknown. An unknown extent is `kNoTerm`; but in a `Program` each has a
  /// variable that stands for it.
  std::optional<Extents> shape{};
  /// Without an `element`: on some path it is a Python number.
  bool is_number_on_some_path = false;

  friend bool operator==(const TensorType&, const TensorType&) = default;
};

[[nodiscard]] inline bool may_be_number(const TensorType& type) {
  return type.element ? type.element->weak : type.is_number_on_some_path;
}

/// Given two known extents that are different terms, gives one for both, or `kNoTerm`.
using CombineExtents = std::function<TermId(TermId, TermId)>;

/// Whether every tensor of type `b` has type `a`, taking different terms as different extents.
[[nodiscard]] bool is_super(const TensorType& a, const TensorType& b);
/// What both say: the type of a value that has one or the other.
[[nodiscard]] TensorType join(const TensorType& a, const TensorType& b,
                              const CombineExtents& combine = {});
/// What either says: the type of a value that has both. Nothing if they conflict.
[[nodiscard]] std::optional<TensorType> meet(const TensorType& a, const TensorType& b,
                                             const CombineExtents& combine = {});

/// As a declaration writes it: `f32[n, 3] @ cuda`, `any[...]`. `spell` writes each known extent.
[[nodiscard]] std::string to_string(const TensorType& type,
                                    const std::function<std::string(TermId)>& spell);
[[nodiscard]] std::string to_string(const TensorType& type, const rules::Terms& terms);

}  // namespace shapesat::frontend
