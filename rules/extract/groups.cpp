#include "rules/extract/groups.h"

#include <algorithm>
#include <iterator>
#include <numeric>
#include <tuple>

namespace shapesat::rules {
namespace {

bool is_unit(std::int64_t weight) { return weight == 1 || weight == -1; }

bool has_factor(const Algebra& algebra, const Summand& summand, Id factor) {
  const std::span<const Id> factors = algebra.factors(summand.term);
  return std::ranges::find(factors, factor) != factors.end();
}

void add_number_groups(const Linear& linear, SmallVector<Group>& groups) {
  for (const Summand& candidate : linear.summands) {
    if (is_unit(candidate.weight) || candidate.weight == kInt64Min) continue;
    const std::int64_t number = checked_abs(candidate.weight);
    if (std::ranges::find(groups, number, &Group::number) != groups.end()) continue;
    Group group{.number = number, .gain = -1};
    for (const Summand& summand : linear.summands) {
      const bool equal = summand.weight == number || summand.weight == -number;
      group.gain += equal ? 1 : 0;
      group.members += equal || (!is_unit(summand.weight) && summand.weight % number == 0) ? 1 : 0;
    }
    if (group.members > 1) groups.push_back(group);
  }
}

void add_factor_groups(const Algebra& algebra, const Linear& linear, SmallVector<Group>& groups) {
  for (const Summand& candidate : linear.summands) {
    if (algebra.kind(candidate.term) != Kind::Product) continue;
    for (const Id factor : algebra.children(candidate.term)) {
      if (std::ranges::find(groups, factor, &Group::factor) != groups.end()) continue;
      Group group{.factor = factor, .gain = -1};
      for (const Summand& summand : linear.summands) {
        if (!has_factor(algebra, summand, factor)) continue;
        ++group.members;
        group.gain += summand.term == factor && is_unit(summand.weight) ? 0 : 1;
      }
      if (group.members > 1) groups.push_back(group);
    }
  }
}

}  // namespace

Monomial common_monomial(const Algebra& algebra, Id node) {
  const bool is_sum = algebra.kind(node) == Kind::Sum;
  const std::span<const Id> terms = is_sum ? algebra.children(node) : std::span(&node, 1);
  Monomial common{.number = is_sum ? checked_abs(algebra.value(node)) : 1, .factors = {}};
  if (!is_sum || common.number == 0) {
    const std::span<const Id> first = algebra.factors(terms[0]);
    common.factors.assign(first.begin(), first.end());
  }
  for (const Id& term : terms.subspan(1)) {
    if (common.factors.empty()) break;
    SmallVector<Id> kept;
    std::ranges::set_intersection(common.factors, algebra.factors(term), std::back_inserter(kept));
    common.factors = kept;
  }
  for (const std::int64_t weight : algebra.weights(node)) {
    if (common.number != 1) common.number = std::gcd(common.number, checked_abs(weight));
  }
  return common;
}

Linear linear_of(const Algebra& algebra, Id node) {
  Linear linear;
  if (algebra.kind(node) != Kind::Sum) {
    algebra.accumulate(linear, node);
    return linear;
  }
  linear.constant = algebra.value(node);
  const std::span<const Id> terms = algebra.children(node);
  const std::span<const std::int64_t> weights = algebra.weights(node);
  for (std::size_t i = 0; i < terms.size(); ++i) linear.summands.push_back({terms[i], weights[i]});
  return linear;
}

Id node_of(Algebra& algebra, const Linear& linear, std::int64_t sign) {
  Linear scaled;
  scaled.constant = checked_mul(linear.constant, sign);
  for (const Summand& summand : linear.summands) {
    scaled.summands.push_back({summand.term, checked_mul(summand.weight, sign)});
  }
  return algebra.sum(scaled);
}

bool is_negative(const Linear& linear) {
  return !linear.summands.empty() && linear.constant <= 0 && linear.constant != kInt64Min &&
         std::ranges::all_of(linear.summands, [](const Summand& summand) {
           return summand.weight < 0 && summand.weight != kInt64Min;
         });
}

SmallVector<Group> groups_of(const Algebra& algebra, const Linear& linear) {
  SmallVector<Group> groups;
  add_number_groups(linear, groups);
  add_factor_groups(algebra, linear, groups);
  // A wide group goes first, since the narrower ones inside it can still be taken out afterwards.
  const auto rank = [](const Group& group) {
    return std::tuple(group.gain > 0, group.members, group.gain, group.number, group.factor);
  };
  std::sort(groups.data(), groups.data() + groups.size(),
            [&](const Group& a, const Group& b) { return rank(a) > rank(b); });
  return groups;
}

Parts split_off(const Algebra& algebra, const Linear& linear, const Group& group) {
  Parts parts;
  parts.outside.constant = linear.constant;
  for (const Summand& summand : linear.summands) {
    const bool inside = group.factor != kNoId ? has_factor(algebra, summand, group.factor)
                                              : summand.weight % group.number == 0;
    (inside ? parts.inside : parts.outside).summands.push_back(summand);
  }
  return parts;
}

Id divided(Algebra& algebra, const Linear& linear, const Group& group) {
  Linear quotient;
  quotient.constant = linear.constant / group.number;
  for (const Summand& summand : linear.summands) {
    const std::int64_t weight = summand.weight / group.number;
    if (group.factor == kNoId) {
      quotient.summands.push_back({summand.term, weight});
    } else if (summand.term == group.factor) {
      quotient.constant = weight;
    } else {
      const std::span<const Id> factors = algebra.children(summand.term);
      SmallVector<Id> others(factors.begin(), factors.end());
      others.erase(std::ranges::find(others, group.factor));
      quotient.summands.push_back({algebra.monomial(as_span(others)), weight});
    }
  }
  return algebra.sum(quotient);
}

}  // namespace shapesat::rules
