// The rules for shapes that several operators share, as functions on vectors of terms.
#pragma once

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <span>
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

  [[nodiscard]] virtual Program& program() const = 0;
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

/// The node's `axes`, resolved, or without any all.
[[nodiscard]] Axes checked_axes(Sizes& sizes, const Node& node, std::size_t rank);
void require_natural(Sizes& sizes, std::span<const TermId> values, std::string_view text);

/// Requires two extents to be equal, and gives the one that says more.
TermId unify(Sizes& sizes, TermId a, TermId b);

[[nodiscard]] Extents broadcast_shape(Sizes& sizes, const Extents& a, const Extents& b);
[[nodiscard]] Extents broadcast_to_shape(Sizes& sizes, const Extents& from, const Extents& to);
[[nodiscard]] TermId range_length(Sizes& sizes, TermId start, TermId stop, TermId step);

}  // namespace shapesat::frontend
