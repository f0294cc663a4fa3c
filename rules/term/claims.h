// Questions about loop nests, stated as claims that a prover can take.
#pragma once

#include <span>

#include "rules/term/scalar_program.h"

namespace shapesat::rules {

inline constexpr int kFewestBits = 2;
inline constexpr int kMostBits = 64;

/// That each number which is computed on the way to `outputs` fits a signed integer of this
/// width. What an `if`, `and` or `or` skips is not computed.
[[nodiscard]] TermId fits_claim(Terms& terms, std::span<const TermId> outputs, int bits);

/// A program whose one output is true unless two points that differ only in the variables `over`
/// are both accepted by `program`, and give the same outputs. At the second, `i` is named `i'`.
[[nodiscard]] ScalarProgram injectivity_claim(Terms& terms, const ScalarProgram& program,
                                              std::span<const TermId> over);

}  // namespace shapesat::rules
