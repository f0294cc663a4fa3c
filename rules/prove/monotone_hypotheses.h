// What the monotone prover may assume, as polynomials that are never negative.
#pragma once

#include <boost/container/static_vector.hpp>
#include <cstddef>

#include "rules/prove/facts.h"
#include "rules/prove/monotone_atoms.h"

namespace shapesat::rules::monotone {

inline constexpr std::size_t kMostHypotheses = 12;

/// `polynomial >= 0`: a fact, or what a branch or the other parts of an `or` let one assume.
struct Hypothesis {
  Polynomial polynomial;
  /// The leaves that it bounds from above, as it does an index.
  AtomSet subjects = 0;
  Id fact = kNoId;
  /// Whether the goal at hand was derived from it, which is done only once.
  bool in_use = false;
};

/// A stack with fixed room, so that references last while more is assumed. What does not fit, or
/// is no comparison, is ignored.
class Hypotheses {
 public:
  /// Takes its work from `steps`.
  Hypotheses(const Algebra& algebra, const Facts& facts, Atoms& atoms, int& steps)
      : algebra_(algebra), facts_(facts), atoms_(atoms), steps_(steps) {}

  [[nodiscard]] auto begin() { return stack_.begin(); }
  [[nodiscard]] auto end() { return stack_.end(); }
  [[nodiscard]] std::size_t height() const { return stack_.size(); }
  void drop_to(std::size_t height) {
    while (stack_.size() > height) stack_.pop_back();
  }

  void assume(Id condition, bool truth, Id fact = kNoId);
  /// Assumes the facts that may bear on `claim`.
  void assume_facts_about(Id claim);

  /// The atom to replace first. One goes before those that its bounds bring in: terms of indices,
  /// then indices, then other terms, each the newest first. Other leaves have only their ranges,
  /// and give `kMostAtoms`.
  [[nodiscard]] AtomIndex outermost(AtomSet atoms) const;

 private:
  void push(const Polynomial& p, Id fact);
  [[nodiscard]] bool bounds_one_of(Id fact, const Leaves& leaves) const;
  [[nodiscard]] bool has_one_of(Id term, AtomSet leaves) const;

  const Algebra& algebra_;
  const Facts& facts_;
  Atoms& atoms_;
  int& steps_;
  boost::container::static_vector<Hypothesis, kMostHypotheses> stack_;
};

}  // namespace shapesat::rules::monotone
