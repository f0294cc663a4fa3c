// What a prover can say about a claim.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <map>
#include <string_view>
#include <utility>
#include <vector>

namespace shapesat::rules {

/// `Holds`: true wherever the facts are. `Fails`: false at some point where they are true.
/// A rule fires on `Holds` alone, so `Unknown` can cost size but never correctness.
enum class Verdict : std::uint8_t { Holds, Fails, Unknown };

/// The provers, cheapest first.
enum class Method : std::uint8_t { Analysis, Samples, Piecewise, Monotone, Linear, Z3 };

[[nodiscard]] constexpr std::string_view to_string(Method method) {
  constexpr std::array<std::string_view, 6> kNames{"analysis", "samples", "piecewise",
                                                   "monotone", "linear",  "z3"};
  return kNames[static_cast<std::size_t>(method)];
}

/// The value of each variable, by its index in `Terms::variables`.
using Point = std::vector<std::int64_t>;

/// What unknown functions give at a point, by the function's number and the argument. Where it has
/// no entry, they give what `kSomeFunction` does.
using Calls = std::map<std::pair<std::int64_t, std::int64_t>, std::int64_t>;

struct Decision {
  Verdict verdict = Verdict::Unknown;
  /// With `Fails`: a point at which the facts are true and the claim is false.
  Point counterexample;
  Calls calls{};
};

}  // namespace shapesat::rules
