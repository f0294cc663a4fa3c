#include "rules/prove/monotone_hypotheses.h"

#include <algorithm>
#include <utility>

#include "rules/limits.h"

namespace shapesat::rules::monotone {

void Hypotheses::assume(Id condition, bool truth, Id fact) {
  if (algebra_.kind(condition) == Kind::Not) {
    condition = algebra_.children(condition)[0];
    truth = !truth;
  }
  const Kind kind = algebra_.kind(condition);
  if (kind != Kind::NonNegative && (kind != Kind::Zero || !truth)) return;
  const Polynomial p = atoms_.polynomial(algebra_.children(condition)[0]);
  push(truth ? p : p.affine(-1, -1), fact);
  if (kind == Kind::Zero) push(p.affine(-1, 0), fact);
}

void Hypotheses::push(const Polynomial& p, Id fact) {
  steps_ -= 2 + static_cast<int>(p.parts().size());
  if (p.lost() || stack_.size() == kMostHypotheses) return;
  Hypothesis& added = stack_.emplace_back();
  added.polynomial = p;
  added.fact = fact;
  AtomSet elsewhere = 0;
  for (const Part& part : p.parts()) {
    const bool alone = is_one_atom(part.monomial);
    (alone && part.weight < 0 ? added.subjects : elsewhere) |= atoms_of(part.monomial);
  }
  added.subjects &= ~elsewhere;
  for (AtomSet left = added.subjects; left != 0; left &= left - 1) {
    const AtomIndex atom = first_atom(left);
    if (algebra_.kind(atoms_.term(atom)) != Kind::Leaf) added.subjects -= monomial_of(atom);
  }
}

bool Hypotheses::bounds_one_of(Id fact, const Leaves& leaves) const {
  const Kind kind = algebra_.kind(fact);
  if (kind != Kind::NonNegative && kind != Kind::Zero) return false;
  const Id sum = algebra_.children(fact)[0];
  const std::span<const std::int64_t> weights = algebra_.weights(sum);
  for (std::size_t i = 0; i < weights.size() && i < kMostAtoms; ++i) {
    const Id term = algebra_.children(sum)[i];
    if ((weights[i] < 0 || kind == Kind::Zero) && std::ranges::binary_search(leaves, term)) {
      return true;
    }
  }
  return false;
}

void Hypotheses::assume_facts_about(Id claim) {
  if (facts_.empty()) return;
  Leaves claimed;
  algebra_.add_leaves(claim, claimed);
  Leaves leaves = claimed;
  Leaves mentioned;
  int seen = 0;
  const auto consider = [&](Id fact) {
    --steps_;
    if (std::ranges::find(stack_, fact, &Hypothesis::fact) == stack_.end()) {
      mentioned.clear();
      algebra_.add_leaves(fact, mentioned);
      const bool bounds = bounds_one_of(fact, leaves);
      if (bounds || std::ranges::includes(leaves, mentioned) ||
          std::ranges::includes(mentioned, claimed)) {
        assume(fact, true, fact);
        if (bounds) algebra_.add_leaves(fact, leaves);
      }
    }
    return ++seen >= kMostMonotoneFacts;
  };
  // The oldest leaf whose facts have not been seen is next, and those facts may bring in more.
  for (Leaves done; done.size() < leaves.size();) {
    const auto [place, next] = std::ranges::mismatch(done, leaves);
    if (facts_.any_about(*done.insert(place, *next), consider)) return;
  }
}

bool Hypotheses::has_one_of(Id term, AtomSet leaves) const {
  for (; leaves != 0; leaves &= leaves - 1) {
    if (algebra_.share_leaf(term, atoms_.term(first_atom(leaves)))) return true;
  }
  return false;
}

AtomIndex Hypotheses::outermost(AtomSet atoms) const {
  AtomSet subjects = 0;
  AtomSet in_bounds = 0;
  for (const Hypothesis& hypothesis : stack_) {
    if (hypothesis.in_use) continue;
    subjects |= hypothesis.subjects;
    if ((hypothesis.subjects & atoms) != 0) {
      in_bounds |= hypothesis.polynomial.atoms() & ~hypothesis.subjects;
    }
  }
  AtomIndex best = kMostAtoms;
  std::pair<int, Id> highest{0, kNoId};
  for (; atoms != 0; atoms &= atoms - 1) {
    const AtomIndex atom = first_atom(atoms);
    const Id term = atoms_.term(atom);
    int rank = (subjects & monomial_of(atom)) != 0 ? 3 : 0;
    if (algebra_.kind(term) != Kind::Leaf) rank = has_one_of(term, subjects) ? 4 : 1;
    if (rank > 2 && (in_bounds & monomial_of(atom)) != 0) rank = 2;
    if (std::pair(rank, term) > highest) {
      highest = {rank, term};
      best = atom;
    }
  }
  return best;
}

}  // namespace shapesat::rules::monotone
