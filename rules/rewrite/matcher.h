// Runs compiled patterns on normal forms, modulo the order of operands.
#pragma once

#include "egraph/budget.h"
#include "rules/rewrite/bindings.h"

namespace shapesat::rules {

/// What a match is for.
class MatchListener {
 public:
  /// The term as the directed rules leave it; see `View::Partner`.
  virtual Id partner(Id term) = 0;
  /// Returns true to end the search.
  virtual bool found(Bindings& bindings) = 0;

 protected:
  ~MatchListener() = default;
};

/// A quick test that rules out most nodes, once their kind is known to be among the roots.
[[nodiscard]] inline bool may_match(const Pattern& pattern, const Knowledge& known) {
  return (pattern.near & ~known.near) == 0 && (pattern.below & ~known.below) == 0;
}

/// Tells `listener` of each match at `root`, and returns whether it ended the search. Gives up
/// when the budget runs out or a coefficient overflows.
bool match(Algebra& algebra, const Pattern& pattern, Id root, MatchListener& listener,
           egraph::Budget& budget);

}  // namespace shapesat::rules
