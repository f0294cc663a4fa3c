// Ranges of exact integers. Infinity is far beyond int64, whose largest value is just a number.
#pragma once

#include <algorithm>
#include <cstdint>
#include <limits>

namespace shapesat::rules {

__extension__ using Wide = __int128;

/// Bounds saturate here, which leaves room to add two of them without overflow.
inline constexpr Wide kInfinity = Wide{1} << 120U;
inline constexpr std::int64_t kInt64Max = std::numeric_limits<std::int64_t>::max();
inline constexpr std::int64_t kInt64Min = std::numeric_limits<std::int64_t>::min();

[[nodiscard]] constexpr bool fits_int64(Wide value) {
  return value == static_cast<std::int64_t>(value);
}

/// Python's `//`, made total as everywhere in the algebra: `a // 0` is 0. The quotient must fit.
template <class Integer>
[[nodiscard]] constexpr Integer floor_div(const Integer& a, const Integer& b) {
  if (b == 0) return 0;
  const Integer quotient = a / b;
  return a % b != 0 && (a < 0) != (b < 0) ? quotient - 1 : quotient;
}

/// Python's `%`, made total to match: `a % 0` is `a`.
template <class Integer>
[[nodiscard]] constexpr Integer floor_mod(const Integer& a, const Integer& b) {
  if (b == 0) return a;
  if (b == -1) return 0;
  const Integer rest = a % b;
  return rest != 0 && (rest < 0) != (b < 0) ? rest + b : rest;
}

/// C's `/` and `%`, made total in the same way.
template <class Integer>
[[nodiscard]] constexpr Integer trunc_div(const Integer& a, const Integer& b) {
  return b == 0 ? Integer(0) : Integer(a / b);
}
template <class Integer>
[[nodiscard]] constexpr Integer trunc_mod(const Integer& a, const Integer& b) {
  if (b == 0) return a;
  return b == -1 ? Integer(0) : Integer(a % b);
}

inline constexpr int kLargestShift = 63;

/// `1 << count`, made total: a count beyond 0 to 63 is taken as the nearer of those.
template <class Integer>
[[nodiscard]] constexpr Integer power_of_two(const Integer& count) {
  return Integer(1) << static_cast<unsigned>(std::clamp<Integer>(count, 0, kLargestShift));
}

[[nodiscard]] constexpr bool is_power_of_two(Wide value) {
  return value > 0 && (value & (value - 1)) == 0;
}

/// `low` is never `kInfinity` and `high` never `-kInfinity`. Empty when `low > high`.
struct Interval {
  Wide low = -kInfinity;
  Wide high = kInfinity;

  [[nodiscard]] static constexpr Interval exactly(Wide value) { return {value, value}; }
  /// Widens bounds that have passed infinity.
  [[nodiscard]] static constexpr Interval saturated(Wide low, Wide high) {
    return {std::clamp(low, -kInfinity, kInfinity - 1), std::clamp(high, 1 - kInfinity, kInfinity)};
  }

  [[nodiscard]] constexpr bool empty() const { return low > high; }
  [[nodiscard]] constexpr bool is_point() const { return low == high; }
  [[nodiscard]] constexpr bool contains(Wide value) const { return low <= value && value <= high; }
  friend constexpr bool operator==(const Interval&, const Interval&) = default;
};

[[nodiscard]] constexpr Interval meet(const Interval& a, const Interval& b) {
  return {std::max(a.low, b.low), std::min(a.high, b.high)};
}

[[nodiscard]] constexpr Interval join(const Interval& a, const Interval& b) {
  return {std::min(a.low, b.low), std::max(a.high, b.high)};
}

[[nodiscard]] constexpr Interval operator-(const Interval& a) { return {-a.high, -a.low}; }

[[nodiscard]] constexpr Interval operator+(const Interval& a, const Interval& b) {
  const bool no_low = a.low == -kInfinity || b.low == -kInfinity;
  const bool no_high = a.high == kInfinity || b.high == kInfinity;
  return Interval::saturated(no_low ? -kInfinity : a.low + b.low,
                             no_high ? kInfinity : a.high + b.high);
}

[[nodiscard]] Interval operator*(const Interval& a, const Interval& b);

[[nodiscard]] inline Interval scaled(const Interval& a, std::int64_t factor) {
  if (factor == 1) return a;
  return factor == -1 ? -a : a * Interval::exactly(factor);
}

[[nodiscard]] Interval floor_div(const Interval& a, const Interval& b);
[[nodiscard]] Interval floor_mod(const Interval& a, const Interval& b);
[[nodiscard]] Interval trunc_div(const Interval& a, const Interval& b);
[[nodiscard]] Interval trunc_mod(const Interval& a, const Interval& b);

[[nodiscard]] inline Interval power_of_two(const Interval& count) {
  return {power_of_two(count.low), power_of_two(count.high)};
}

[[nodiscard]] constexpr Interval operator~(const Interval& a) { return -a + Interval::exactly(-1); }
[[nodiscard]] Interval operator&(const Interval& a, const Interval& b);
[[nodiscard]] inline Interval operator|(const Interval& a, const Interval& b) { return ~(~a & ~b); }
[[nodiscard]] Interval operator^(const Interval& a, const Interval& b);

}  // namespace shapesat::rules
