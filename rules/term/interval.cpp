#include "rules/term/interval.h"

namespace shapesat::rules {
namespace {

bool is_infinite(Wide bound) { return bound == kInfinity || bound == -kInfinity; }

/// Exact, or an infinity of the right sign.
Wide multiply(Wide a, Wide b) {
  Wide product = 0;
  if (fits_int64(a) && fits_int64(b)) {
    product = Wide{static_cast<std::int64_t>(a)} * static_cast<std::int64_t>(b);
  } else if (__builtin_mul_overflow(a, b, &product)) {
    return (a < 0) == (b < 0) ? kInfinity : -kInfinity;
  }
  return std::clamp(product, -kInfinity, kInfinity);
}

/// The limit of `a // b` for a positive `b`.
Wide divide(Wide a, Wide b) {
  if (is_infinite(a) || b == 1) return a;
  if (fits_int64(a) && fits_int64(b)) {
    return floor_div(static_cast<std::int64_t>(a), static_cast<std::int64_t>(b));
  }
  return floor_div(a, b);
}

Interval divide_by_positive(const Interval& a, const Interval& b) {
  return {divide(a.low, a.low < 0 ? b.low : b.high), divide(a.high, a.high < 0 ? b.high : b.low)};
}

Interval reduce_by_positive(const Interval& a, const Interval& b) {
  if (a.low >= 0 && a.high < b.low) return a;
  if (b.is_point() && a.high - a.low < b.low && !is_infinite(a.low) && !is_infinite(a.high)) {
    const Interval ends{floor_mod(a.low, b.low), floor_mod(a.high, b.low)};
    if (!ends.empty()) return ends;
  }
  const Wide largest = b.high == kInfinity ? kInfinity : b.high - 1;
  return {0, a.low >= 0 ? std::min(a.high, largest) : largest};
}

constexpr Interval kPositive{1, kInfinity};
constexpr Interval kNothing{kInfinity - 1, 1 - kInfinity};
constexpr Interval kNatural{0, kInfinity};

/// Joins `on_magnitudes(a, b)` over the four combinations of signs. Its result is negated for a
/// negative `a`, and with `both_signs_count` once more for a negative `b`.
template <class OnMagnitudes>
Interval by_signs(const Interval& a, const Interval& b, bool both_signs_count,
                  const OnMagnitudes& on_magnitudes) {
  Interval result = kNothing;
  for (const bool a_flips : {false, true}) {
    for (const bool b_flips : {false, true}) {
      const Interval left = meet(a_flips ? -a : a, kNatural);
      const Interval right = meet(b_flips ? -b : b, b_flips ? kPositive : kNatural);
      if (left.empty() || right.empty()) continue;
      const Interval part = on_magnitudes(left, right);
      result = join(result, a_flips != (b_flips && both_signs_count) ? -part : part);
    }
  }
  return result;
}

/// The values that need no more bits than some value of `a` does.
Interval of_same_width(const Interval& a) {
  Wide size = 1;
  while (size < kInfinity && (a.low < -size || a.high >= size)) size *= 2;
  return size == kInfinity ? Interval{} : Interval{-size, size - 1};
}

}  // namespace

Interval operator*(const Interval& a, const Interval& b) {
  if (a.low >= 0 && b.low >= 0) {
    return Interval::saturated(multiply(a.low, b.low), multiply(a.high, b.high));
  }
  const auto [low, high] = std::minmax({multiply(a.low, b.low), multiply(a.low, b.high),
                                        multiply(a.high, b.low), multiply(a.high, b.high)});
  return Interval::saturated(low, high);
}

Interval floor_div(const Interval& a, const Interval& b) {
  Interval result = b.contains(0) ? Interval::exactly(0) : kNothing;
  if (b.high > 0) result = join(result, divide_by_positive(a, meet(b, kPositive)));
  if (b.low < 0) result = join(result, divide_by_positive(-a, meet(-b, kPositive)));
  return result;
}

Interval floor_mod(const Interval& a, const Interval& b) {
  Interval result = b.contains(0) ? a : kNothing;
  if (b.high > 0) result = join(result, reduce_by_positive(a, meet(b, kPositive)));
  if (b.low < 0) result = join(result, -reduce_by_positive(-a, meet(-b, kPositive)));
  return result;
}

Interval trunc_div(const Interval& a, const Interval& b) {
  return by_signs(a, b, true, [](const Interval& x, const Interval& y) { return floor_div(x, y); });
}

Interval trunc_mod(const Interval& a, const Interval& b) {
  return by_signs(a, b, false,
                  [](const Interval& x, const Interval& y) { return floor_mod(x, y); });
}

Interval operator&(const Interval& a, const Interval& b) {
  if (a.low >= 0 && b.low >= 0) return {0, std::min(a.high, b.high)};
  if (a.low >= 0 || b.low >= 0) return {0, a.low >= 0 ? a.high : b.high};
  const bool is_negative = a.high < 0 && b.high < 0;
  return {of_same_width({std::min(a.low, b.low), 0}).low,
          is_negative ? std::min(a.high, b.high) : std::max(a.high, b.high)};
}

Interval operator^(const Interval& a, const Interval& b) {
  if (a.high < 0) return ~(~a ^ b);
  if (b.high < 0) return ~(a ^ ~b);
  const Interval width = of_same_width(join(a, b));
  return a.low >= 0 && b.low >= 0 ? meet(width, {0, (a + b).high}) : width;
}

}  // namespace shapesat::rules
