// Proves polynomial inequalities by substituting symbolic bounds.
#pragma once

#include <memory>

#include "egraph/budget.h"
#include "rules/prove/facts.h"

namespace shapesat::rules {

/// Shows `p >= 0` by replacing one atom of `p` after another with a bound that can only lower it,
/// such as `n - 1` for an index or `b - 1` for `a % b`, until numeric ranges settle the rest.
class MonotoneProver {
 public:
  /// Both must outlive the prover, which keeps nothing from one claim to the next.
  MonotoneProver(Algebra& algebra, const Facts& facts);
  MonotoneProver(const MonotoneProver&) = delete;
  MonotoneProver& operator=(const MonotoneProver&) = delete;
  ~MonotoneProver();

  /// `claim` is any bool node. False says nothing. May add scratch nodes to the algebra.
  [[nodiscard]] bool proves(Id claim, egraph::Budget& budget);

 private:
  class Search;
  std::unique_ptr<Search> search_;
};

}  // namespace shapesat::rules
