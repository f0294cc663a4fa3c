#include "rules/algebra/residue.h"

#include <numeric>

#include "rules/limits.h"

namespace shapesat::rules {
namespace {

Wide magnitude(Wide value) { return value < 0 ? -value : value; }

/// 1, which is always a safe modulus, if an operand is beyond int64.
std::int64_t common_divisor(Wide a, Wide b) {
  a = magnitude(a);
  b = magnitude(b);
  if (a == 1 || b == 1 || !fits_int64(a) || !fits_int64(b)) return 1;
  return std::gcd(static_cast<std::int64_t>(a), static_cast<std::int64_t>(b));
}

Wide remainder_of(Wide value, std::int64_t modulus) {
  return fits_int64(value) ? floor_mod(static_cast<std::int64_t>(value), modulus)
                           : floor_mod(value, Wide{modulus});
}

Residue make(std::int64_t modulus, Wide value) {
  if (modulus == 1) return {};
  value = remainder_of(value, modulus);
  return fits_int64(value) ? Residue{modulus, static_cast<std::int64_t>(value)} : Residue{};
}

}  // namespace

bool Residue::contains(std::int64_t value) const { return floor_mod(value, modulus) == remainder; }

Residue operator+(const Residue& a, const Residue& b) {
  return make(common_divisor(a.modulus, b.modulus), Wide{a.remainder} + b.remainder);
}

Residue operator*(const Residue& a, const Residue& b) {
  const std::int64_t mixed =
      common_divisor(Wide{a.modulus} * b.remainder, Wide{b.modulus} * a.remainder);
  return make(common_divisor(Wide{a.modulus} * b.modulus, mixed), Wide{a.remainder} * b.remainder);
}

Residue floor_div(const Residue& a, const Residue& b) {
  if (a.modulus == 1 || b.modulus != 0 || b.remainder <= 0 || a.modulus % b.remainder != 0) {
    return {};
  }
  return make(a.modulus / b.remainder, floor_div(a.remainder, b.remainder));
}

Residue floor_mod(const Residue& a, const Residue& b) {
  if (a.modulus == 1) return {};
  // `a % b` differs from `a` by a multiple of `b`.
  return make(common_divisor(a.modulus, common_divisor(b.modulus, b.remainder)), a.remainder);
}

Residue join(const Residue& a, const Residue& b) {
  const std::int64_t modulus = common_divisor(a.modulus, b.modulus);
  return make(common_divisor(modulus, Wide{a.remainder} - b.remainder), a.remainder);
}

bool overlap(const Residue& a, const Residue& b) {
  return remainder_of(Wide{a.remainder} - b.remainder, common_divisor(a.modulus, b.modulus)) == 0;
}

Residue meet(const Residue& a, const Residue& b) {
  if (a.modulus == 0 || b.modulus == 1) return a;
  if (b.modulus == 0 || a.modulus == 1) return b;
  if (a.modulus < b.modulus) return meet(b, a);
  const std::int64_t steps = b.modulus / std::gcd(a.modulus, b.modulus);
  if (steps > kLargestSearchedModulus || !fits_int64(Wide{a.modulus} * steps)) return a;
  for (std::int64_t step = 0; step < steps; ++step) {
    const std::int64_t value = a.remainder + step * a.modulus;
    if (b.contains(value)) return {a.modulus * steps, value};
  }
  return a;
}

Interval tighten(const Interval& range, const Residue& residue) {
  if (residue.modulus == 1) return range;
  if (residue.modulus == 0) return meet(range, Interval::exactly(residue.remainder));
  // Ends beyond int64 are left alone, which saves slow divisions that would decide nothing.
  Interval tight = range;
  if (fits_int64(range.low)) {
    tight.low += remainder_of(residue.remainder - range.low, residue.modulus);
  }
  if (fits_int64(range.high)) {
    tight.high -= remainder_of(range.high - residue.remainder, residue.modulus);
  }
  return tight;
}

}  // namespace shapesat::rules
