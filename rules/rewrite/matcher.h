// Runs compiled patterns on normal forms, modulo the order of operands.
#pragma once

#include "egraph/budget.h"
#include "egraph/saturation.h"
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

/// A quick test that rules out most nodes.
[[nodiscard]] inline bool may_match(const Algebra& algebra, const Pattern& pattern, Id id) {
  const Knowledge& known = algebra.known(id);
  const Kind kind = algebra.kind(id);
  if (((pattern.near & ~known.near) | (pattern.below & ~known.below)) != 0) return false;
  if (pattern.is_bool.value_or(known.is_bool) != known.is_bool) return false;
  if ((pattern.roots & kinds(kind)) == 0) return false;
  const std::span<const Id> children = algebra.children(id);
  if (kind == Kind::Div || kind == Kind::Mod) {
    return (pattern.operands[0] & kinds(algebra.kind(children[0]))) != 0 &&
           (pattern.operands[1] & kinds(algebra.kind(children[1]))) != 0;
  }
  return !pattern.takes_summands || (kind == Kind::Sum && children.size() > 1);
}

/// Tells `listener` of each match at `root`, which must pass `may_match`, and returns whether it
/// ended the search. Gives up when the budget runs out or a coefficient overflows. Only with a
/// `search` does it look at the other members of a class.
bool match(Algebra& algebra, const Pattern& pattern, Id root, MatchListener& listener,
           egraph::Budget& budget, egraph::Search* search = nullptr);

}  // namespace shapesat::rules
