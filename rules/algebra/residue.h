// What a value is known to be modulo a constant.
#pragma once

#include <cstdint>

#include "rules/term/interval.h"

namespace shapesat::rules {

/// The values `remainder + k * modulus`. Modulus 1 says nothing, and 0 says exactly `remainder`;
/// otherwise `0 <= remainder < modulus`. What would overflow is forgotten.
struct Residue {
  std::int64_t modulus = 1;
  std::int64_t remainder = 0;

  [[nodiscard]] static constexpr Residue exactly(std::int64_t value) { return {0, value}; }
  [[nodiscard]] bool contains(std::int64_t value) const;
  friend constexpr bool operator==(const Residue&, const Residue&) = default;
};

[[nodiscard]] Residue operator+(const Residue& a, const Residue& b);
[[nodiscard]] Residue operator*(const Residue& a, const Residue& b);
[[nodiscard]] Residue floor_div(const Residue& a, const Residue& b);
[[nodiscard]] Residue floor_mod(const Residue& a, const Residue& b);
/// Covers both.
[[nodiscard]] Residue join(const Residue& a, const Residue& b);
/// Covers at least what they share.
[[nodiscard]] Residue meet(const Residue& a, const Residue& b);
/// Whether some value is in both.
[[nodiscard]] bool overlap(const Residue& a, const Residue& b);

/// Moves the ends of `range` inwards to the nearest values of `residue`.
[[nodiscard]] Interval tighten(const Interval& range, const Residue& residue);

}  // namespace shapesat::rules
