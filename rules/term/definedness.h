// Where a term divides by zero, under Python's short-circuit evaluation.
#pragma once

#include <boost/unordered/unordered_flat_map.hpp>
#include <boost/unordered/unordered_flat_set.hpp>
#include <vector>

#include "rules/term/term.h"

namespace shapesat::rules {

/// The algebra reads `a // 0` as 0, so it is here that a program's failures are kept track of.
class Definedness {
 public:
  /// Forgets every term.
  void reset(Terms& terms);

  /// Appends conditions that together say that evaluating `root` divides by no zero: `d != 0` for
  /// each division that is always evaluated, inner ones first, and one for each guarded part.
  /// Leaves out those that earlier calls gave.
  void add_obligations(TermId root, std::vector<TermId>& obligations);
  /// One condition that says the same.
  [[nodiscard]] TermId condition(TermId root);
  /// Leaves `id` out of the conditions of terms that are first asked about from here on.
  void take_as_defined(TermId id) { conditions_[id] = kNoTerm; }

 private:
  /// That its operator does not fail, and that the operands which it may skip are defined
  /// wherever it does not.
  TermId own_condition(TermId id);
  /// Either may be `kNoTerm`, which stands for true.
  TermId both(TermId a, TermId b);
  [[nodiscard]] TermId known_condition(TermId id) const;

  Terms* terms_ = nullptr;
  boost::unordered_flat_set<TermId> visited_;
  boost::unordered_flat_map<TermId, TermId> conditions_;
  std::vector<std::pair<TermId, bool>> stack_;
};

}  // namespace shapesat::rules
