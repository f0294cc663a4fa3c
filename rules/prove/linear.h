// Decides claims of integer arithmetic with min, max, if, and division by literals.
#pragma once

#include <cstdint>
#include <memory>
#include <span>

#include "egraph/budget.h"
#include "rules/prove/facts.h"
#include "rules/term/verdict.h"

namespace shapesat::rules {

struct Assignment {
  Id leaf = kNoId;
  std::int64_t value = 0;
};

/// Looks for a point where the claim is false. It solves a rational relaxation, splits only on a
/// `min`, `max`, `if` or `or` that the solution violates, and cuts off fractional solutions.
/// A product is an unknown, with linear lemmas added as solutions get it wrong.
class LinearProver {
 public:
  /// Both must outlive the prover, which keeps nothing from one claim to the next.
  LinearProver(Algebra& algebra, const Facts& facts);
  LinearProver(const LinearProver&) = delete;
  LinearProver& operator=(const LinearProver&) = delete;
  ~LinearProver();

  /// `claim` is any bool node. May add scratch nodes to the algebra.
  [[nodiscard]] Verdict decide(Id claim, egraph::Budget& budget);

  /// After `Fails`: values for the leaves of the claim and of the facts that bear on it, at which
  /// the claim is false and those facts are true. Lasts until the next `decide`.
  [[nodiscard]] std::span<const Assignment> counterexample() const;

 private:
  class Search;
  std::unique_ptr<Search> search_;
};

}  // namespace shapesat::rules
