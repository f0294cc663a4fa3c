// Applies the directed rules to each node as it enters the e-graph.
#pragma once

#include <vector>

#include "rules/prove/meter.h"
#include "rules/prove/prover.h"
#include "rules/rewrite/recorder.h"
#include "rules/rewrite/rulebook.h"

namespace shapesat::rules {

/// The root of a class is its best known term, so `find` also remembers what a node rewrote to.
class Rewriter {
 public:
  /// All must outlive the rewriter.
  Rewriter(const Rulebook& rulebook, Algebra& algebra, const Facts& facts, Prover& prover,
           Recorder& recorder, egraph::Budget& budget)
      : rulebook_(rulebook),
        algebra_(algebra),
        facts_(facts),
        prover_(prover),
        recorder_(recorder),
        budget_(budget) {}

  void reset(const Options& options);
  /// The provers' limits have become these. A higher effort tries again what a lower left open.
  void set_effort(Effort effort);
  /// New facts make the rules try a term again, unless it is huge. This lets them try those too.
  void reconsider() { oldest_version_ = facts_.version(); }
  /// Scopes, which must open and end with the algebra's.
  void push() { scopes_.push_back(oldest_version_); }
  void pop() {
    oldest_version_ = scopes_.back();
    scopes_.pop_back();
  }

  /// The root of the class of `id`, once no directed rule applies to it or below it. When the
  /// budget runs out, terms are still put in normal form.
  Id rewrite(Id id);
  /// Only the children of `id` are rewritten.
  Id rewrite_below(Id id);

  /// Merges two terms that are known to be equal, after rewriting them. `b` stays a member as
  /// it is written, and the smaller root leads. Returns whether two classes became one.
  bool unite(Id a, Id b);
  /// Has rebuilding keep this term up to date from now on.
  void track(Id id);
  /// For `EGraph::rebuild`: merges a tracked node with its rewritten copy over its children's
  /// roots.
  void repair(Id id);
  void rebuild() {
    algebra_.graph().rebuild(budget_, [this](Id id) { repair(id); });
  }
  /// Merges two classes under the root of `keep`.
  bool merge(Id keep, Id other);

  /// Whether each side condition is proved; if so, `methods` says by what.
  [[nodiscard]] bool conditions_hold(Bindings& bindings, SmallVector<Method>& methods);

  [[nodiscard]] const Rulebook& rulebook() const { return rulebook_; }
  [[nodiscard]] Meter meter(const Rule& rule) {
    return Meter(tallies_.empty() ? nullptr : &tallies_[rulebook_.index_of(rule)], &innermost_);
  }
  /// One for each rule that has matched, if statistics are on.
  [[nodiscard]] std::vector<Tally> tallies() const;

 private:
  class Attempt;

  [[nodiscard]] bool is_settled(Id id);
  [[nodiscard]] Id step(Id id);
  [[nodiscard]] Id constant_of(Id id);
  [[nodiscard]] Id apply_equations(Id id);
  [[nodiscard]] Id apply_rules(Id id);
  [[nodiscard]] Id over_rewritten_children(Id id, std::size_t first);

  const Rulebook& rulebook_;
  Algebra& algebra_;
  const Facts& facts_;
  Prover& prover_;
  Recorder& recorder_;
  egraph::Budget& budget_;
  Effort effort_ = Effort::Default;
  Version oldest_version_ = 1;
  std::vector<Version> scopes_;
  /// Counts the times that a limit of this effort kept a rule from being decided.
  std::size_t doubts_ = 0;
  int depth_ = 0;
  /// By rule: the huge terms since it last fired on one.
  std::vector<std::uint32_t> misses_;
  std::vector<Tally> tallies_;
  Meter* innermost_ = nullptr;
};

}  // namespace shapesat::rules
