// NumPy's rules for shapes, as functions on vectors of terms. They know nothing of programs.
#pragma once

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "frontend/tensor/arithmetic.h"
#include "frontend/tensor/program.h"

namespace shapesat::frontend {

/// What is wrong if a check fails.
struct Problem {
  std::string_view text;
  /// The extents at fault, if any.
  TermId first = kNoTerm;
  TermId second = kNoTerm;
};

/// What a shape rule needs from its caller: the facts so far, and somewhere to put its checks.
class Sizes : public Arithmetic {
 public:
  using Arithmetic::Arithmetic;
  Sizes(const Sizes&) = delete;
  Sizes& operator=(const Sizes&) = delete;
  virtual ~Sizes() = default;

  /// Whether `claim` is proved.
  virtual bool holds(TermId claim) = 0;
  virtual TermId simplify(TermId term) = 0;
  /// Proves `claim` or keeps it as a check, and throws if it is certain to fail.
  virtual void require(TermId claim, const Problem& problem) = 0;
  /// Throws.
  [[noreturn]] virtual void refuse(const Problem& problem) = 0;
  /// Expands a `def` of the rule files.
  virtual TermId call(std::string_view name, std::initializer_list<TermId> arguments) = 0;
};

using Axes = std::vector<std::size_t>;

/// Counts negative axes from the end, and refuses one that is out of range or repeated.
[[nodiscard]] Axes resolve_axes(Sizes& sizes, std::span<const std::int64_t> axes, std::size_t rank);
[[nodiscard]] std::size_t resolve_axis(Sizes& sizes, std::int64_t axis, std::size_t rank);

/// Requires two extents to be equal, and gives the one that says more.
TermId unify(Sizes& sizes, TermId a, TermId b);

[[nodiscard]] Extents broadcast_shape(Sizes& sizes, const Extents& a, const Extents& b);
[[nodiscard]] Extents broadcast_to_shape(Sizes& sizes, const Extents& from, const Extents& to);
/// Of a tensor with `size` elements. One entry of `wanted` may be negative, and is then inferred.
[[nodiscard]] Extents reshape_shape(Sizes& sizes, TermId size, const Extents& wanted);
[[nodiscard]] Extents concatenate_shape(Sizes& sizes, std::span<const Extents> parts,
                                        std::int64_t axis);
[[nodiscard]] Extents stack_shape(Sizes& sizes, std::span<const Extents> parts, std::int64_t axis);
[[nodiscard]] Extents matmul_shape(Sizes& sizes, const Extents& a, const Extents& b);
[[nodiscard]] Extents reduce_shape(Sizes& sizes, const Extents& shape, const Axes& axes,
                                   bool keepdims);
/// `widths` go before and after each axis, or are one pair for all.
[[nodiscard]] Extents pad_shape(Sizes& sizes, Extents shape, std::span<const TermId> widths);
[[nodiscard]] Extents tile_shape(Sizes& sizes, Extents shape, std::span<const TermId> repeats);
[[nodiscard]] TermId range_length(Sizes& sizes, TermId start, TermId stop, TermId step);

/// How many of the operand's axes the items name.
[[nodiscard]] std::size_t axes_indexed(std::span<const Subscript> items);
/// The items with whole slices for the ellipsis and the axes left out. `rank` must suffice.
[[nodiscard]] std::vector<Subscript> expand_subscripts(std::span<const Subscript> items,
                                                       std::size_t rank);

[[nodiscard]] Extents index_shape(Sizes& sizes, const Extents& shape,
                                  std::span<const Subscript> items);
/// The first position that valid `items` read on each axis. It is arbitrary for an empty slice.
[[nodiscard]] std::vector<TermId> first_positions(Sizes& sizes, const Extents& shape,
                                                  std::span<const Subscript> items);

}  // namespace shapesat::frontend
