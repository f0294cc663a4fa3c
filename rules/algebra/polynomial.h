// Division of polynomials in normal form.
#pragma once

#include "rules/algebra/algebra.h"

namespace shapesat::rules {

/// Splits `dividend` into `quotient * divisor + remainder`, moving into the quotient each
/// summand, or group of summands, that is a whole multiple of `divisor`. Of a constant, a literal
/// divisor leaves the floored remainder. Nothing if the quotient would be 0.
[[nodiscard]] std::optional<Division> split_multiples(Algebra& algebra, Id dividend, Id divisor);

/// Whether subtracting `part` from the tidy `whole` would cancel each of its summands, or at
/// least shrink it without changing its sign.
[[nodiscard]] bool holds_all(const Linear& whole, const Linear& part);

/// The largest positive number and the factors that every summand of `polynomial` has, its
/// constant included, as one term.
[[nodiscard]] Id common_factor(Algebra& algebra, Id polynomial);
/// The same for a sum that need not be tidy.
[[nodiscard]] Id common_factor(Algebra& algebra, const Linear& all);

}  // namespace shapesat::rules
