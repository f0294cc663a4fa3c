#include "rules/prove/range_search.h"

#include <bit>

#include "rules/limits.h"

namespace shapesat::rules {
namespace {

/// The greatest proved lower bound of `sign * id`, which is known to lie in `range`.
Wide search_lower_bound(Algebra& algebra, Prover& prover, Id id, std::int64_t sign,
                        const Interval& range) {
  const auto is_bound = [&](Wide bound) {
    if (!fits_int64(bound)) return false;
    try {
      const Id gap = algebra.affine(id, sign, checked_sub(0, static_cast<std::int64_t>(bound)));
      return prover.decide(algebra.non_negative(gap)).holds();
    } catch (const Overflow&) {
      return false;
    }
  };
  // No bound lies above a value that the term takes, and the least such value is often one.
  Wide ceiling = std::min(range.high, std::max(range.low, Wide{0}) + kFarthestBound);
  const Samples::Values values = prover.samples().values(id);
  for (Lanes left = values.exact; left != 0; left &= left - 1) {
    ceiling = std::min(ceiling, Wide{values.at[std::countr_zero(left)]} * sign);
  }
  if (ceiling <= range.low) return range.low;
  if (is_bound(ceiling)) return ceiling;
  Wide proved = range.low;
  if (proved == -kInfinity) {
    proved = std::min(ceiling, Wide{0}) - kFarthestBound;
    if (!is_bound(proved)) return range.low;
  } else if (!is_bound(proved + 1)) {
    return proved;
  }
  while (ceiling - proved > 1) {
    const Wide middle = proved + (ceiling - proved) / 2;
    (is_bound(middle) ? proved : ceiling) = middle;
  }
  return proved;
}

}  // namespace

Interval search_range(Algebra& algebra, Prover& prover, Id id) {
  const Interval range = algebra.known(id).range;
  const Wide low = search_lower_bound(algebra, prover, id, 1, range);
  return {low, -search_lower_bound(algebra, prover, id, -1, -range)};
}

}  // namespace shapesat::rules
