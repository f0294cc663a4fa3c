#include "rules/algebra/polynomial.h"

#include <algorithm>
#include <iterator>
#include <numeric>

#include "rules/limits.h"

namespace shapesat::rules {
namespace {

bool divides(std::int64_t divisor, std::int64_t value) { return floor_mod(value, divisor) == 0; }

std::int64_t quotient_of(std::int64_t value, std::int64_t divisor) {
  return divisor == -1 ? checked_sub(0, value) : floor_div(value, divisor);
}

/// Most dividends have none, and this finds that out without building anything.
bool has_multiple(const Algebra& algebra, Id dividend, std::int64_t divisor) {
  if (divisor == 1 || divisor == -1) return true;
  if (algebra.kind(dividend) != Kind::Sum && algebra.kind(dividend) != Kind::Int) return false;
  return quotient_of(algebra.value(dividend), divisor) != 0 ||
         std::ranges::any_of(algebra.weights(dividend),
                             [&](std::int64_t weight) { return divides(divisor, weight); });
}

std::optional<Division> split_by_literal(Algebra& algebra, Id dividend, std::int64_t divisor) {
  if (divisor == 0 || !has_multiple(algebra, dividend, divisor)) return std::nullopt;
  Linear all;
  algebra.accumulate(all, dividend);
  Linear quotient;
  Linear remainder;
  quotient.constant = quotient_of(all.constant, divisor);
  remainder.constant = floor_mod(all.constant, divisor);
  for (const Summand& summand : all.summands) {
    if (divides(divisor, summand.weight)) {
      quotient.summands.push_back({summand.term, quotient_of(summand.weight, divisor)});
    } else {
      remainder.summands.push_back(summand);
    }
  }
  if (quotient.summands.empty() && quotient.constant == 0) return std::nullopt;
  return Division{algebra.sum(quotient), algebra.sum(remainder)};
}

std::size_t total_degree(const Algebra& algebra, const Linear& sum) {
  std::size_t total = 0;
  for (const Summand& summand : sum.summands) total += algebra.factors(summand.term).size();
  return total;
}

/// Long division by `divisor`, whose leading summand is `lead`. Nothing unless the quotient and the
/// remainder together have no more factors than the dividend.
std::optional<Division> divide_long(Algebra& algebra, Id dividend, Id divisor, Summand lead) {
  Linear remainder;
  algebra.accumulate(remainder, dividend);
  const std::size_t degree = total_degree(algebra, remainder);
  const std::span<const Id> lead_factors = algebra.factors(lead.term);
  const auto rank = [&](const Summand& summand) {
    const std::span<const Id> factors = algebra.factors(summand.term);
    return divides(lead.weight, summand.weight) && std::ranges::includes(factors, lead_factors)
               ? factors.size()
               : 0;
  };
  Linear quotient;
  for (std::size_t step = 0; step < kHighestDegree && !remainder.summands.empty(); ++step) {
    const Summand next = *std::ranges::max_element(remainder.summands, {}, rank);
    if (rank(next) == 0) break;
    SmallVector<Id> others;
    std::ranges::set_difference(algebra.factors(next.term), lead_factors,
                                std::back_inserter(others));
    const Id cofactor = algebra.monomial(as_span(others));
    const std::int64_t times = quotient_of(next.weight, lead.weight);
    algebra.accumulate(quotient, cofactor, times);
    algebra.accumulate(remainder, algebra.multiply(cofactor, divisor), checked_sub(0, times));
    remainder.tidy();
  }
  quotient.tidy();
  if (quotient.summands.empty() ||
      total_degree(algebra, remainder) + total_degree(algebra, quotient) > degree)
    return std::nullopt;
  return Division{algebra.sum(quotient), algebra.sum(remainder)};
}

std::optional<Division> split_by_polynomial(Algebra& algebra, Id dividend, Id divisor) {
  Linear unit;
  algebra.accumulate(unit, divisor);
  const Summand lead = *std::ranges::max_element(unit.summands, {}, [&](const Summand& summand) {
    return algebra.factors(summand.term).size();
  });
  const std::span<const Id> lead_factors = algebra.factors(lead.term);

  Linear remainder;
  algebra.accumulate(remainder, dividend);
  Linear quotient;
  const SmallVector<Summand> candidates = remainder.summands;
  for (const Summand& candidate : candidates) {
    const std::span<const Id> factors = algebra.factors(candidate.term);
    if (!std::ranges::includes(factors, lead_factors)) continue;
    const auto left = std::ranges::find(remainder.summands, candidate.term, &Summand::term);
    if (left == remainder.summands.end() || !divides(lead.weight, left->weight)) continue;
    const std::int64_t times = quotient_of(left->weight, lead.weight);
    SmallVector<Id> others;
    std::ranges::set_difference(factors, lead_factors, std::back_inserter(others));
    const Id cofactor = algebra.monomial(as_span(others));
    const Id multiple = algebra.multiply(cofactor, divisor);
    Linear part;
    algebra.accumulate(part, multiple, times);
    if (!holds_all(remainder, part)) continue;
    algebra.accumulate(quotient, cofactor, times);
    algebra.accumulate(remainder, multiple, checked_sub(0, times));
    remainder.tidy();
  }
  if (!quotient.summands.empty() || quotient.constant != 0)
    return Division{algebra.sum(quotient), algebra.sum(remainder)};
  const bool has_product = algebra.kind(dividend) == Kind::Product ||
                           (algebra.known(dividend).near & kinds(Kind::Product)) != 0;
  return has_product && algebra.kind(divisor) == Kind::Sum
             ? divide_long(algebra, dividend, divisor, lead)
             : std::nullopt;
}

}  // namespace

bool holds_all(const Linear& whole, const Linear& part) {
  return std::ranges::all_of(part.summands, [&](const Summand& wanted) {
    const auto found = std::ranges::find(whole.summands, wanted.term, &Summand::term);
    if (found == whole.summands.end()) return false;
    return wanted.weight > 0 ? found->weight >= wanted.weight : found->weight <= wanted.weight;
  });
}

std::optional<Division> split_multiples(Algebra& algebra, Id dividend, Id divisor) {
  if (algebra.kind(divisor) == Kind::Int) {
    return split_by_literal(algebra, dividend, algebra.value(divisor));
  }
  if ((algebra.known(divisor).leaves & ~algebra.known(dividend).leaves) != 0) return std::nullopt;
  // Many rules ask for the same split, one after another.
  Split& recent = algebra.recent_split(dividend, divisor);
  if (recent.dividend != dividend || recent.divisor != divisor)
    recent = {dividend, divisor, split_by_polynomial(algebra, dividend, divisor)};
  return recent.division;
}

Id common_factor(Algebra& algebra, Id polynomial) {
  Linear all;
  algebra.accumulate(all, polynomial);
  return common_factor(algebra, all);
}

Id common_factor(Algebra& algebra, const Linear& all) {
  std::int64_t number = checked_abs(all.constant);
  SmallVector<Id> shared;
  if (all.constant == 0 && !all.summands.empty()) {
    const std::span<const Id> first = algebra.factors(all.summands[0].term);
    shared.assign(first.begin(), first.end());
  }
  for (const Summand& summand : all.summands) {
    number = std::gcd(number, checked_abs(summand.weight));
    SmallVector<Id> kept;
    std::ranges::set_intersection(shared, algebra.factors(summand.term), std::back_inserter(kept));
    shared = kept;
  }
  return algebra.affine(algebra.monomial(as_span(shared)), std::max<std::int64_t>(number, 1), 0);
}

}  // namespace shapesat::rules
