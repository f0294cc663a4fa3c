#include "rules/prove/facts.h"

#include <algorithm>
#include <iterator>
#include <utility>

#include "rules/limits.h"

namespace shapesat::rules {
namespace {

/// The values whose `weight`-fold lies in `range`.
Interval unscaled(const Interval& range, std::int64_t weight) {
  if (weight == 1) return range;
  if (weight == -1) return -range;
  const Interval size = Interval::exactly(weight < 0 ? -Wide{weight} : weight);
  const Interval inward{-floor_div(-range, size).high, floor_div(range, size).high};
  return weight < 0 ? -inward : inward;
}

}  // namespace

void Facts::reset() {
  newest_.clear();
  mentions_.clear();
  constants_.clear();
  scopes_.clear();
  equations_ = 0;
  version_ = 1;
}

void Facts::pop() {
  for (; mentions_.size() > scopes_.back().mentions; mentions_.pop_back()) {
    newest_[mentions_.back().term] = mentions_.back().older;
  }
  constants_.clear();
  equations_ = scopes_.back().equations;
  version_ = scopes_.back().version;
  scopes_.pop_back();
}

bool Facts::narrow(Id id, const Interval& range, const Residue& residue) {
  const Knowledge& known = algebra_.known(id);
  if (residue.modulus != 1 && !overlap(known.residue, residue)) return false;
  const Residue both = meet(known.residue, residue);
  const Interval narrowed = tighten(meet(known.range, range), both);
  if (narrowed.empty()) return false;
  if (narrowed == known.range && both == known.residue) return true;
  Knowledge& edited = algebra_.graph().edit(id);
  edited.range = narrowed;
  edited.residue = both;
  algebra_.graph().notify_users(id);
  if (narrowed.is_point() && !edited.is_bool) constants_.push_back(id);
  ++version_;
  return true;
}

Id Facts::take_constant() {
  if (constants_.empty()) return kNoId;
  const Id id = constants_.back();
  constants_.pop_back();
  return id;
}

bool Facts::restate(Id condition) {
  const Kind kind = algebra_.kind(condition);
  if (kind != Kind::NonNegative && kind != Kind::Zero) return add(condition);
  return add_literal(condition) && bound_operands(algebra_.children(condition)[0]);
}

bool Facts::add(Id condition) {
  SmallVector<Id> pending{condition};
  while (!pending.empty()) {
    const Id id = pending.back();
    pending.pop_back();
    const std::span<const Id> children = algebra_.children(id);
    if (algebra_.known(id).range.high == 0) return false;
    if (algebra_.kind(id) == Kind::And) {
      pending.insert(pending.end(), children.rbegin(), children.rend());
    } else if (algebra_.kind(id) == Kind::Not && algebra_.kind(children[0]) == Kind::Or) {
      for (const Id option : algebra_.children(children[0])) {
        pending.push_back(algebra_.negation(option));
      }
    } else if (algebra_.known(id).range.low == 0 && !add_literal(id)) {
      return false;
    }
  }
  return true;
}

bool Facts::add_literal(Id condition) {
  const Kind kind = algebra_.kind(condition);
  const bool compares = kind == Kind::NonNegative || kind == Kind::Zero;
  const Id operand = kind == Kind::Leaf ? condition : algebra_.children(condition)[0];
  const bool one_summand =
      algebra_.kind(operand) == Kind::Sum && algebra_.children(operand).size() == 1;
  const Id subject = one_summand ? algebra_.children(operand)[0] : operand;
  if (!compares || algebra_.kind(subject) != Kind::Leaf) list(condition);
  if (!narrow(condition, Interval::exactly(1))) return false;
  if (compares) return add_bounds(operand, {0, kind == Kind::Zero ? 0 : kInfinity});
  if (kind != Kind::Not) return true;
  return narrow(operand, Interval::exactly(0)) &&
         (algebra_.kind(operand) != Kind::Zero || add_nonzero(algebra_.children(operand)[0]));
}

bool Facts::add_nonzero(Id difference) {
  if (algebra_.kind(difference) == Kind::Product) {
    for (const Id factor : algebra_.children(difference)) {
      if (!add(algebra_.negation(algebra_.zero(factor)))) return false;
    }
    algebra_.graph().reanalyze(difference);
  }
  const Interval range = algebra_.known(difference).range;
  if (range.low == 0) return add_bounds(difference, {1, kInfinity});
  return range.high != 0 || add_bounds(difference, {-kInfinity, -1});
}

/// Narrows `term`, and then its operands to match.
bool Facts::add_bounds(Id term, const Interval& allowed) {
  const Version before = version_;
  return narrow(term, allowed) && (version_ == before || bound_operands(term));
}

bool Facts::bound_operands(Id term) {
  if (algebra_.known(term).size > kLargestPropagated) return true;
  const Interval range = algebra_.known(term).range;
  const std::span<const Id> children = algebra_.children(term);
  switch (algebra_.kind(term)) {
    case Kind::Sum:
      return meet_opposite(term) && bound_summands(term);
    case Kind::Product:
      return range.contains(0) || bound_factors(term);
    case Kind::Min:
      return std::ranges::all_of(children,
                                 [&](Id id) { return add_bounds(id, {range.low, kInfinity}); });
    case Kind::Max:
      return std::ranges::all_of(children,
                                 [&](Id id) { return add_bounds(id, {-kInfinity, range.high}); });
    case Kind::Div: {
      const Interval divisor = algebra_.known(children[1]).range;
      return divisor.low < 1 || add_bounds(children[0], range * divisor + floor_mod({}, divisor));
    }
    case Kind::Mod:
      return bound_dividend(term);
    default:
      return true;
  }
}

/// `a - b` and `b - a` are two nodes. Together their ranges can leave one value.
bool Facts::meet_opposite(Id sum) {
  if (algebra_.children(sum).size() < 2) return true;
  SmallVector<std::int64_t> weights;
  for (const std::int64_t weight : algebra_.weights(sum)) weights.push_back(checked_sub(0, weight));
  const Id opposite =
      algebra_.graph().lookup({head_of(Kind::Sum), checked_sub(0, algebra_.value(sum)),
                               algebra_.children(sum), as_span(weights)});
  return opposite == kNoId || narrow(sum, -algebra_.known(opposite).range);
}

/// No factor of a non-zero product is 0, or larger than the product.
bool Facts::bound_factors(Id product) {
  const Interval range = algebra_.known(product).range;
  const Interval sizes{1, std::max(range.high, -range.low)};
  return std::ranges::all_of(algebra_.children(product), [&](Id factor) {
    const Interval known = algebra_.known(factor).range;
    return known.low >= 0 ? add_bounds(factor, sizes)
                          : known.high > 0 || add_bounds(factor, -sizes);
  });
}

bool Facts::bound_summands(Id sum) {
  const std::span<const Id> terms = algebra_.children(sum);
  const std::span<const std::int64_t> weights = algebra_.weights(sum);
  const Interval total = algebra_.known(sum).range + -Interval::exactly(algebra_.value(sum));
  for (std::size_t i = 0; i < terms.size(); ++i) {
    Interval left = total;
    for (std::size_t j = 0; j < terms.size(); ++j) {
      if (j != i) left = left + -scaled(algebra_.known(terms[j]).range, weights[j]);
    }
    if (!add_bounds(terms[i], unscaled(left, weights[i]))) return false;
  }
  return true;
}

bool Facts::bound_dividend(Id remainder) {
  const Interval range = algebra_.known(remainder).range;
  const Id dividend = algebra_.children(remainder)[0];
  const Id divisor = algebra_.children(remainder)[1];
  if (!range.is_point() || !algebra_.is_literal(divisor) || algebra_.value(divisor) < 2)
    return true;
  const Residue residue{algebra_.value(divisor), static_cast<std::int64_t>(range.low)};
  if (!narrow(dividend, {}, residue)) return false;
  if (algebra_.kind(dividend) != Kind::Sum || algebra_.children(dividend).size() != 1) return true;
  const std::int64_t sign = algebra_.weights(dividend)[0];
  if (sign != 1 && sign != -1) return true;
  const Wide shifted =
      floor_mod((range.low - algebra_.value(dividend)) * sign, Wide{residue.modulus});
  return narrow(algebra_.children(dividend)[0], {},
                {residue.modulus, static_cast<std::int64_t>(shifted)});
}

void Facts::list(Id fact) {
  if (is_listed(fact)) return;
  ++version_;
  if (algebra_.kind(fact) == Kind::Zero) ++equations_;
  if (newest_.size() <= fact) newest_.resize(algebra_.graph().node_count(), kNoId);
  const std::size_t first = mentions_.size();
  const auto is_new_mention = [&](Id term) {
    if (algebra_.is_literal(term) || (mention(term) && newest_[term] >= first)) return false;
    mentions_.push_back(
        {term, fact, std::exchange(newest_[term], static_cast<Id>(mentions_.size()))});
    return true;
  };
  // Breadth first, so that the nearest subterms are the ones that are indexed.
  boost::container::small_vector<Id, kMostMentions> queue{fact};
  is_new_mention(fact);
  for (std::size_t next = 0; next < queue.size() && queue.size() < kMostMentions; ++next) {
    std::ranges::copy_if(algebra_.children(queue[next]), std::back_inserter(queue), is_new_mention);
  }
  if (queue.size() < kMostMentions) return;
  Leaves leaves;
  algebra_.add_leaves(fact, leaves);
  for (const Id leaf : leaves) is_new_mention(leaf);
}

bool Facts::gather(Id term, std::size_t most, Component& component) const {
  gathered_.clear();
  const auto is_new = [&](Id id) { return !gathered_.set(id, true); };
  Leaves leaves;
  bool is_whole = true;
  const auto add_leaves_of = [&](Id id) {
    leaves.clear();
    is_whole &= algebra_.add_leaves(id, leaves);
    std::ranges::copy_if(leaves, std::back_inserter(component.leaves), is_new);
  };
  add_leaves_of(term);
  for (std::size_t next = 0; next < component.leaves.size();) {
    const bool is_full = any_about(component.leaves[next++], [&](Id fact) {
      // A fact that is a leaf is about itself alone.
      if (algebra_.kind(fact) != Kind::Leaf && !is_new(fact)) return false;
      if (component.facts.size() == most) return true;
      component.facts.push_back(fact);
      add_leaves_of(fact);
      return false;
    });
    if (is_full) return false;
  }
  return is_whole;
}

}  // namespace shapesat::rules
