#include "rules/prove/monotone_hypotheses.h"

#include <algorithm>
#include <bit>
#include <utility>

namespace shapesat::rules::monotone {
namespace {

constexpr int kMostFactsSeen = 32;

}  // namespace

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
    const Id term = atoms_.term(first_atom(left));
    if (algebra_.kind(term) == Kind::Leaf) {
      added.subject_leaves |= algebra_.known(term).leaves;
    } else {
      added.subjects -= monomial_of(first_atom(left));
    }
  }
}

bool Hypotheses::bounds_one_of(Id fact, LeafSet leaves) const {
  const Kind kind = algebra_.kind(fact);
  if (kind != Kind::NonNegative && kind != Kind::Zero) return false;
  const Id sum = algebra_.children(fact)[0];
  const std::span<const std::int64_t> weights = algebra_.weights(sum);
  for (std::size_t i = 0; i < weights.size() && i < kMostAtoms; ++i) {
    const Id term = algebra_.children(sum)[i];
    if ((weights[i] < 0 || kind == Kind::Zero) && algebra_.kind(term) == Kind::Leaf &&
        (algebra_.known(term).leaves & leaves) != 0) {
      return true;
    }
  }
  return false;
}

void Hypotheses::assume_facts_about(LeafSet leaves) {
  if ((leaves & facts_.leaves()) == 0) return;
  const LeafSet claimed = leaves;
  int seen = 0;
  const auto consider = [&](Id fact) {
    --steps_;
    const LeafSet mentioned = algebra_.known(fact).leaves;
    const bool bounds = bounds_one_of(fact, leaves);
    if ((bounds || (mentioned & ~leaves) == 0 || (claimed & ~mentioned) == 0) &&
        std::ranges::find(stack_, fact, &Hypothesis::fact) == stack_.end()) {
      assume(fact, true, fact);
      if (bounds) leaves |= mentioned;
    }
    return ++seen >= kMostFactsSeen;
  };
  // Late leaves share a bit, so those that are atoms are looked up by themselves.
  for (AtomIndex atom = 0; (leaves & kLaterLeaves) != 0 && atom < atoms_.count(); ++atom) {
    if (facts_.any_about(atoms_.term(atom), consider)) return;
  }
  for (LeafSet done = kLaterLeaves; (leaves & ~done) != 0;) {
    const int index = std::countr_zero(leaves & ~done);
    done |= LeafSet{1} << index;
    if (facts_.any_about(algebra_.leaves()[static_cast<std::size_t>(index)], consider)) return;
  }
}

AtomIndex Hypotheses::outermost(AtomSet atoms) const {
  AtomSet subjects = 0;
  LeafSet subject_leaves = 0;
  AtomSet in_bounds = 0;
  for (const Hypothesis& hypothesis : stack_) {
    if (hypothesis.in_use) continue;
    subjects |= hypothesis.subjects;
    subject_leaves |= hypothesis.subject_leaves;
    if ((hypothesis.subjects & atoms) != 0) {
      in_bounds |= hypothesis.polynomial.atoms() & ~hypothesis.subjects;
    }
  }
  AtomIndex best = kMostAtoms;
  std::pair<int, Id> highest{0, kNoId};
  for (; atoms != 0; atoms &= atoms - 1) {
    const AtomIndex atom = first_atom(atoms);
    const Id term = atoms_.term(atom);
    int rank = (algebra_.known(term).leaves & subject_leaves) != 0 ? 4 : 1;
    if (algebra_.kind(term) == Kind::Leaf) rank = (subjects & monomial_of(atom)) != 0 ? 3 : 0;
    if (rank > 2 && (in_bounds & monomial_of(atom)) != 0) rank = 2;
    if (std::pair(rank, term) > highest) {
      highest = {rank, term};
      best = atom;
    }
  }
  return best;
}

}  // namespace shapesat::rules::monotone
