#include "rules/extract/expander.h"

#include <algorithm>
#include <bit>

#include "rules/limits.h"

namespace shapesat::rules {
namespace {

bool holds(std::uint32_t subset, std::size_t index) { return ((subset >> index) & 1U) != 0; }

/// The plain operator that compares with 0 as this kind of node does.
Op test_of(Kind kind) {
  if (kind == Kind::NonNegative) return Op::Ge;
  return kind == Kind::Zero ? Op::Eq : Op::Ne;
}

}  // namespace

/// A multiple counts even when retired: a rule may have moved its factor into a `min` or `max`.
bool Expander::is_expansion(Id member) const {
  if (algebra_.kind(member) != Kind::Sum) return false;
  if (!only_multiples_) return !algebra_.graph().retired(member);
  return algebra_.children(member).size() == 1 && algebra_.value(member) == 0;
}

Id Expander::expansion_of(Id atom) const {
  if (algebra_.kind(atom) <= Kind::Leaf) return atom;
  Id member = algebra_.graph().next_member(atom);
  for (int seen = 0; member != atom && seen < kMostMembersExpanded; ++seen) {
    if (is_expansion(member)) return member;
    member = algebra_.graph().next_member(member);
  }
  return atom;
}

Id Expander::expanded(const Id& term) {
  const std::span<const Id> factors = algebra_.factors(term);
  if (std::ranges::all_of(factors, [&](Id atom) { return expansion_of(atom) == atom; }))
    return term;
  Id product = expansion_of(factors[0]);
  for (const Id atom : factors.subspan(1)) product = algebra_.multiply(product, expansion_of(atom));
  return product;
}

/// A bit for the constant, for each summand, and for each factor that takes an operator.
std::uint64_t Expander::footprint(Id polynomial) const {
  const Linear linear = linear_of(algebra_, polynomial);
  const auto bit_of = [](Id id) { return std::uint64_t{2} << (id % 63U); };
  std::uint64_t mask = linear.constant != 0 ? 1 : 0;
  for (const Summand& summand : linear.summands) {
    mask |= bit_of(summand.term);
    for (const Id atom : algebra_.factors(summand.term)) {
      if (algebra_.kind(atom) != Kind::Leaf) mask |= bit_of(atom);
    }
  }
  return mask;
}

Expander::Subset Expander::promising(std::int64_t constant) const {
  std::uint64_t once = constant != 0 ? 1 : 0;
  std::uint64_t twice = 0;
  SmallVector<std::uint64_t> footprints;
  for (const Id expansion : expansions_) {
    footprints.push_back(footprint(expansion));
    twice |= once & footprints.back();
    once |= footprints.back();
  }
  Subset subset = 0;
  for (std::size_t i = 0; i < footprints.size(); ++i) {
    const bool adds_none = linear_of(algebra_, expansions_[i]).summands.size() == 1;
    if (adds_none || (footprints[i] & twice) != 0) subset |= Subset{1} << i;
  }
  return subset;
}

void Expander::expand(Id node, Derivation* derivation) {
  const Id tested = tested_polynomial(algebra_, node);
  const Kind kind = algebra_.kind(node);
  if (tested == kNoId && kind != Kind::Sum && kind != Kind::Product) return;
  const Linear linear = linear_of(algebra_, tested != kNoId ? tested : node);
  if (linear.summands.size() > kLongestSearched) return;
  // A multiple adds no summand, so it is always worth trying, and apart from the others.
  for (const bool only_multiples : {true, false}) {
    only_multiples_ = only_multiples;
    substitute(node, linear, derivation);
  }
}

/// Offers all the promising substitutions at once, each alone, and all but each.
void Expander::substitute(Id node, const Linear& linear, Derivation* derivation) {
  expansions_.clear();
  Subset all = 0;
  for (const Summand& summand : linear.summands) {
    expansions_.push_back(expanded(summand.term));
    if (expansions_.back() != summand.term) all |= Subset{1} << (expansions_.size() - 1);
  }
  if (all != 0 && !only_multiples_) all &= promising(linear.constant);
  if (all != 0) offer(node, linear, all, derivation);
  for (std::size_t i = 0; i < expansions_.size(); ++i) {
    if (!holds(all, i)) continue;
    if (std::popcount(all) > 1) offer(node, linear, Subset{1} << i, derivation);
    if (std::popcount(all) > 2) offer(node, linear, all ^ (Subset{1} << i), derivation);
  }
}

void Expander::offer(Id node, const Linear& linear, Subset subset, Derivation* derivation) {
  Linear sum;
  sum.constant = linear.constant;
  for (std::size_t i = 0; i < expansions_.size(); ++i) {
    const Summand summand = linear.summands[i];
    algebra_.accumulate(sum, holds(subset, i) ? expansions_[i] : summand.term, summand.weight);
  }
  Id equal = algebra_.sum(sum);
  if (algebra_.known(node).is_bool) {
    equal = algebra_.apply(test_of(algebra_.kind(node)), equal, algebra_.integer(0));
  }
  choices_.equate(node, equal);
  if (derivation == nullptr) return;
  // The two terms are congruent, since each atom is in one class with its expansion.
  derivation->push_back({.before = write(node, linear, 0), .after = plain_.write(node)});
  derivation->push_back({.before = write(node, linear, subset), .after = plain_.write(equal)});
}

TermId Expander::write(Id node, const Linear& linear, Subset subset) {
  Terms& terms = algebra_.terms();
  TermId total = terms.integer(linear.constant);
  for (std::size_t i = 0; i < linear.summands.size(); ++i) {
    TermId product = terms.integer(linear.summands[i].weight);
    for (const Id atom : algebra_.factors(linear.summands[i].term)) {
      const TermId factor = plain_.write(holds(subset, i) ? expansion_of(atom) : atom);
      product = terms.apply(Op::Mul, product, factor);
    }
    total = terms.apply(Op::Add, total, product);
  }
  if (!algebra_.known(node).is_bool) return total;
  return terms.apply(test_of(algebra_.kind(node)), total, terms.integer(0));
}

}  // namespace shapesat::rules
