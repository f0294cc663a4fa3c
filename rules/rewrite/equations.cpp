#include "rules/rewrite/equations.h"

#include <algorithm>
#include <iterator>
#include <tuple>

#include "rules/limits.h"

namespace shapesat::rules {
namespace {

bool is_unit(std::int64_t weight) { return weight == 1 || weight == -1; }

/// `id` less the multiple of `difference` that cancels its summand `part`, or `kNoId`.
Id cancel(Algebra& algebra, Id id, const Summand& part, Id difference) {
  if (!is_rewrite(algebra, difference)) return kNoId;
  const Summand lead = leading_summand(algebra, difference);
  const std::span<const Id> factors = algebra.factors(part.term);
  if (floor_mod(part.weight, lead.weight) != 0 ||
      !std::ranges::includes(factors, algebra.factors(lead.term))) {
    return kNoId;
  }
  SmallVector<Id> others;
  std::ranges::set_difference(factors, algebra.factors(lead.term), std::back_inserter(others));
  Linear reduced;
  algebra.accumulate(reduced, id);
  algebra.accumulate(reduced, algebra.multiply(algebra.monomial(as_span(others)), difference),
                     checked_sub(0, part.weight) / lead.weight);
  reduced.tidy();
  // A product that is too large to multiply out cancels nothing.
  const bool stays = std::ranges::count(reduced.summands, part.term, &Summand::term) > 0;
  return stays ? kNoId : algebra.sum(reduced);
}

}  // namespace

bool is_rewrite(const Algebra& algebra, Id difference) {
  return algebra.children(difference).size() <= kLongestEquation;
}

Summand leading_summand(const Algebra& algebra, Id difference) {
  if (algebra.kind(difference) != Kind::Sum) return {difference, 1};
  const std::span<const Id> terms = algebra.children(difference);
  const std::span<const std::int64_t> weights = algebra.weights(difference);
  const auto rank = [&](std::size_t i) {
    const auto holds_it = [&](Id other) {
      return other != terms[i] && algebra.share_leaf(other, terms[i]);
    };
    const auto is_alike = [&](std::int64_t weight) { return (weight < 0) == (weights[i] < 0); };
    const bool is_solvable = algebra.kind(terms[i]) == Kind::Leaf && is_unit(weights[i]) &&
                             terms.size() - i <= kMostSolvable &&
                             std::ranges::none_of(terms, holds_it);
    // A variable that is the sum of the rest is better replaced than one that is a difference.
    const bool is_total = is_solvable && std::ranges::count_if(weights, is_alike) == 1;
    return std::tuple(is_solvable, is_total, algebra.known(terms[i]).size, i);
  };
  auto highest = rank(0);
  for (std::size_t i = 1; i < terms.size(); ++i) highest = std::max(highest, rank(i));
  const std::size_t best = std::get<3>(highest);
  return {terms[best], weights[best]};
}

Id reduce_by_equations(Algebra& algebra, const Facts& facts, Id id) {
  if (algebra.kind(id) != Kind::Sum && algebra.kind(id) != Kind::Product) return id;
  try {
    Linear sum;
    algebra.accumulate(sum, id);
    for (const Summand& part : sum.summands) {
      for (const Id factor : algebra.factors(part.term)) {
        Id reduced = kNoId;
        int read = 0;
        facts.any_about(factor, [&](Id fact) {
          if (algebra.kind(fact) == Kind::Zero)
            reduced = cancel(algebra, id, part, algebra.children(fact)[0]);
          return reduced != kNoId || ++read == kMostEquationsRead;
        });
        if (reduced != kNoId) return reduced;
      }
    }
  } catch (const Overflow&) {
    // The term stays as it is.
  }
  return id;
}

}  // namespace shapesat::rules
