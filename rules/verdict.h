// What a prover can say about a claim.
#pragma once

#include <cstdint>

namespace shapesat::rules {

/// `Holds`: true wherever the facts are. `Fails`: false at some point where they are true.
/// A rule fires on `Holds` alone, so `Unknown` can cost size but never correctness.
enum class Verdict : std::uint8_t { Holds, Fails, Unknown };

/// The rungs of the prover ladder, cheapest first.
enum class Rung : std::uint8_t { Analysis, Samples, Piecewise, Monotone, Linear, Z3 };

}  // namespace shapesat::rules
