// Finds the summands of a polynomial that are worth adding up before they are multiplied.
#pragma once

#include <cstdint>

#include "rules/algebra/algebra.h"

namespace shapesat::rules {

/// The summands that are multiples of `number * factor`.
struct Group {
  std::int64_t number = 1;
  /// `kNoId` for 1.
  Id factor = kNoId;
  std::size_t members = 0;
  /// The multiplications that taking the factor out saves at once.
  int gain = 0;
};

/// A polynomial as the sum of two.
struct Parts {
  Linear inside;
  Linear outside;
};

struct Monomial {
  std::int64_t number = 0;
  SmallVector<Id> factors;
};

/// What divides every summand of a sum or product, and its constant. Adds no node.
[[nodiscard]] Monomial common_monomial(const Algebra& algebra, Id node);

/// The summands of one node, however many it has.
[[nodiscard]] Linear linear_of(const Algebra& algebra, Id node);
/// The node of `linear` times `sign`, which is 1 or -1.
[[nodiscard]] Id node_of(Algebra& algebra, const Linear& linear, std::int64_t sign = 1);
/// Whether it has summands and would be written with nothing but minus signs.
[[nodiscard]] bool is_negative(const Linear& linear);

/// Each group of two or more summands, the most promising first. Quadratic in the length.
[[nodiscard]] SmallVector<Group> groups_of(const Algebra& algebra, const Linear& linear);
/// The constant stays outside.
[[nodiscard]] Parts split_off(const Algebra& algebra, const Linear& linear, const Group& group);
/// The group must hold every summand, and divide the constant.
[[nodiscard]] Id divided(Algebra& algebra, const Linear& linear, const Group& group);

}  // namespace shapesat::rules
