// Takes conditions as true: bounds narrow ranges, equalities merge classes, and rebuilding follows.
#pragma once

#include <optional>
#include <utility>
#include <vector>

#include "rules/context/inserter.h"

namespace shapesat::rules {

/// The variable and its range, if the term compares a variable with a literal.
[[nodiscard]] std::optional<std::pair<TermId, Interval>> as_bound(const Terms& terms, TermId id);
/// The operands of a chain of `and`, from left to right.
[[nodiscard]] SmallVector<TermId> conjuncts(const Terms& terms, TermId condition);

class Assumptions {
 public:
  /// All must outlive it.
  Assumptions(Algebra& algebra, Facts& facts, Prover& prover, Rewriter& rewriter,
              Inserter& inserter, Recorder& recorder)
      : algebra_(algebra),
        facts_(facts),
        prover_(prover),
        rewriter_(rewriter),
        inserter_(inserter),
        recorder_(recorder) {}

  void reset();
  /// Scopes, which must open and end with the algebra's.
  void push() { scopes_.push_back(status_); }
  void pop();

  /// Returns false if the analyses find a contradiction, now or before.
  bool add(TermId condition);
  /// Puts the facts that were added since the last call to the provers.
  void check();

  [[nodiscard]] bool has_contradiction() const { return status_.has_contradiction; }
  /// Whether `check` has found a point that satisfies all the facts.
  [[nodiscard]] bool has_witness() const {
    return !status_.has_doubt && status_.checked == subjects_.size();
  }

 private:
  struct Status {
    bool has_contradiction = false;
    bool has_doubt = false;
    /// How many of `subjects_` there are, and have been checked.
    std::size_t subjects = 0;
    std::size_t checked = 0;
  };

  bool add_conjunct(TermId conjunct);
  bool settle();
  bool add_equation(Id constant);
  bool rebuild();

  Algebra& algebra_;
  Facts& facts_;
  Prover& prover_;
  Rewriter& rewriter_;
  Inserter& inserter_;
  Recorder& recorder_;
  /// The bounded leaves and the conditions, in order.
  std::vector<Id> subjects_;
  Status status_;
  std::vector<Status> scopes_;
  /// Listed facts that a merge has made stale.
  std::vector<Id> stale_;
};

}  // namespace shapesat::rules
