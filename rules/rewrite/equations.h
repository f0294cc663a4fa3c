// Reads an assumed equality as a rewrite of its greatest summand into the others.
#pragma once

#include "rules/prove/facts.h"

namespace shapesat::rules {

/// Whether the equation `difference == 0` is short enough to be one. A longer one serves only the
/// provers.
[[nodiscard]] bool is_rewrite(const Algebra& algebra, Id difference);

/// The summand of `difference` that the equation `difference == 0` replaces: a variable that can be
/// solved for, so that the rules see what it is made of, or else the largest and newest. What
/// replaces it never holds it.
[[nodiscard]] Summand leading_summand(const Algebra& algebra, Id difference);

/// Replaces one multiple of an equation's leading summand in a sum or product: given
/// `a * b == c * d`, `3 * k * c * d` becomes `3 * k * a * b`. Gives `id` if it has none.
[[nodiscard]] Id reduce_by_equations(Algebra& algebra, const Facts& facts, Id id);

}  // namespace shapesat::rules
