// Where reading has got to: the enclosing branches and loops, and what is known there.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_set>
#include <vector>

#include "frontend/tensor/arithmetic.h"
#include "frontend/tensor/program.h"
#include "rules/context/simplifier.h"

namespace shapesat::frontend {

/// Orders the moments at which variables get their values. The inputs' have theirs at 0.
using Moment = std::uint32_t;

/// Each region is a scope of the context. After a branch, its checks are known as "if it ran,
/// then ...".
class Scope {
 public:
  /// All three must outlive the scope.
  Scope(Program& program, Arithmetic& math, const rules::Simplifier& simplifier);

  /// False at `Effort::None`, where only literals decide anything.
  [[nodiscard]] bool folds() const { return folds_; }
  /// Whether `claim` is proved wherever this point is reached.
  bool holds(TermId claim);
  std::optional<bool> decide(TermId claim);
  /// A term that is equal wherever this point is reached.
  TermId simplify(TermId term);

  /// Goes to the program's checks if it can, under the regions' conditions, or else is a step.
  void check(rules::Check check);
  /// Keeps the program failing if `term` divides by zero, whatever becomes of the term.
  void evaluate(TermId term, const rules::Place& place);
  void emit(Step step) { regions_.back().steps.push_back(std::move(step)); }
  [[nodiscard]] const Block& steps() const { return regions_.back().steps; }
  /// Takes back the program's checks beyond the first `count`. They must be from a loop.
  void retract_checks(std::size_t count);

  /// Enters what runs if `condition` has this `value`.
  void open_branch(TermId condition, bool value);
  /// Enters a loop's body, which runs at least once if `entered`.
  void open_loop(TermId entered);
  /// Adds what holds in each pass of the loop just opened.
  void narrow_loop(TermId condition);
  /// Leaves every region but the outer `depth`, and gives the steps of the last one left.
  Block close(std::size_t depth);
  /// Leaves them without their steps, and so without what their checks would have made true.
  void abandon(std::size_t depth);
  [[nodiscard]] std::size_t depth() const { return regions_.size(); }

  Moment tick() { return ++now_; }
  /// A new variable that gets its value at `moment`. Its name starts with `name`.
  TermId variable(std::string_view name, rules::Sort sort, Moment moment);
  /// When the last variable of `term` gets its value.
  Moment moment_of(TermId term);

 private:
  struct Region {
    /// What must be `value` for the region to run at all.
    TermId entry = kNoTerm;
    bool value = true;
    bool is_loop = false;
    /// That condition, joined with those of the enclosing regions, once it is needed.
    TermId guard = kNoTerm;
    /// What its checks have made true.
    std::vector<TermId> checked{};
    /// What the context has not been told yet: a program that asks nothing never builds one.
    std::vector<TermId> untold{};
    Block steps{};
  };

  TermId condition_of(const Region& region);
  TermId guard();
  void learn(TermId fact);
  void keep_steps(rules::Derivation& into);
  template <class Question>
  auto ask(const Question& question);

  Program& program_;
  Arithmetic& math_;
  const rules::Simplifier& simplifier_;
  bool folds_;
  std::optional<rules::Context> context_;
  /// All that the context has recorded, and how much of it has gone to the program.
  rules::Derivation steps_;
  std::ptrdiff_t steps_kept_ = 0;
  std::vector<Region> regions_{1};
  std::unordered_set<std::uint64_t> checked_;
  Moment now_ = 0;
  /// By term, as far as it has been needed.
  std::vector<Moment> moments_;
};

}  // namespace shapesat::frontend
