// int64 arithmetic for coefficients, which throws rather than wrap.
#pragma once

#include <cstdint>
#include <exception>

namespace shapesat::rules {

/// A normal form would need a coefficient beyond int64. Whoever catches it does without that
/// form: a rule does not fire, a proof is unknown, an input term is kept as it is.
struct Overflow : std::exception {};

[[nodiscard]] inline std::int64_t checked_add(std::int64_t a, std::int64_t b) {
  std::int64_t result = 0;
  if (__builtin_add_overflow(a, b, &result)) throw Overflow{};
  return result;
}

[[nodiscard]] inline std::int64_t checked_sub(std::int64_t a, std::int64_t b) {
  std::int64_t result = 0;
  if (__builtin_sub_overflow(a, b, &result)) throw Overflow{};
  return result;
}

[[nodiscard]] inline std::int64_t checked_mul(std::int64_t a, std::int64_t b) {
  std::int64_t result = 0;
  if (__builtin_mul_overflow(a, b, &result)) throw Overflow{};
  return result;
}

[[nodiscard]] inline std::int64_t checked_abs(std::int64_t a) {
  return a < 0 ? checked_sub(0, a) : a;
}

}  // namespace shapesat::rules
