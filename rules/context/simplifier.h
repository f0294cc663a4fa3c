// The entry to the integer algebra: simplify, prove and bound scalar programs.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "rules/explain/derivation.h"
#include "rules/options.h"
#include "rules/prove/meter.h"
#include "rules/term/interval.h"
#include "rules/term/rule_set.h"
#include "rules/term/scalar_program.h"
#include "rules/term/verdict.h"

namespace shapesat::rules {

class Workspace;

struct Statistics {
  /// Both are 0 if no e-graph was built.
  std::size_t nodes = 0;
  std::size_t classes = 0;
  std::size_t iterations = 0;
  /// Filled only with `Options::statistics`; what never ran is left out.
  std::vector<Tally> phases;
  std::vector<Tally> rules;
  std::vector<Tally> provers;
};

struct Simplified {
  /// Gives the same values, rejects the same inputs, and its outputs are no larger. It keeps the
  /// assumptions as they were, and has no `Evaluate` checks but for the input's own when the
  /// input is returned whole.
  ScalarProgram program;
  /// Why the search ended: `saturated`, or the limit that it met.
  std::string_view stop;
  Statistics statistics;
  /// Filled only with `Options::explain`.
  Derivation derivation;
  /// Filled only with `Options::keep_egraph`, in the JSON form that egg's tools read.
  std::string egraph_json;
};

/// Cheap to reuse, and remembers nothing from one call to the next. Use one per thread; they can
/// share a rule set. Each call adds its results to `terms`, and throws `Error` at the check that
/// contradicts the assumptions or the checks before it.
class Simplifier {
 public:
  /// Throws `Error` at a rule whose left side cannot be matched.
  explicit Simplifier(std::shared_ptr<const RuleSet> rules, Options options = {});
  Simplifier(Simplifier&&) noexcept;
  Simplifier& operator=(Simplifier&&) noexcept;
  ~Simplifier();

  [[nodiscard]] const RuleSet& rules() const;
  [[nodiscard]] const Options& options() const;
  void set_options(const Options& options);

  [[nodiscard]] Simplified simplify(Terms& terms, const ScalarProgram& program);
  /// Whether every output is true (or non-zero) wherever the program accepts its inputs.
  [[nodiscard]] Decision prove(Terms& terms, const ScalarProgram& program);
  /// A range for each output, 0 to 1 for a bool. A side that is limited only by the variables
  /// being int64 is infinite.
  [[nodiscard]] std::vector<Interval> bounds(Terms& terms, const ScalarProgram& program);

 private:
  friend class Reasoner;
  std::unique_ptr<Workspace> workspace_;
};

/// Answers many small questions while a program is being read, under the facts met so far.
/// Work is shared between questions, so each costs about as much as what is new in it.
class Reasoner {
 public:
  /// `terms` must outlive the reasoner, and may grow. Takes its rules and options from `like`.
  /// Builds nothing until the first question.
  /// With `Options::explain` it adds to `record`, which must outlive it too.
  Reasoner(const Simplifier& like, Terms& terms, EarlyWork* record = nullptr);
  Reasoner(const Reasoner&) = delete;
  Reasoner& operator=(const Reasoner&) = delete;
  ~Reasoner();

  /// A fact cannot be taken back: ask about a branch with `decide(not path or claim)`.
  /// Returns false if it was found to contradict the earlier ones.
  bool add_fact(TermId condition);
  /// Whether `claim` is true wherever the facts are, reading `a // 0` as 0 and `a % 0` as `a`.
  [[nodiscard]] Verdict decide(TermId claim);
  /// An equal term after one bottom-up pass. It divides by zero only where `term` does, but may
  /// no longer do so there: the caller keeps `term` as an `Evaluate` check if it may fail.
  [[nodiscard]] TermId simplify(TermId term);
  /// What the analyses know; no search.
  [[nodiscard]] Interval range(TermId term);

 private:
  class State;
  std::unique_ptr<State> state_;
};

}  // namespace shapesat::rules
