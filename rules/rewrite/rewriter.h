// Applies the directed rules to each node as it enters the e-graph.
#pragma once

#include <vector>

#include "egraph/id_map.h"
#include "rules/prove/meter.h"
#include "rules/prove/prover.h"
#include "rules/rewrite/recorder.h"
#include "rules/rewrite/rulebook.h"

namespace shapesat::rules {

/// The root of a class is its best known term, so `find` also remembers what a node rewrote to.
class Rewriter {
 public:
  /// All must outlive the rewriter.
  Rewriter(const Rulebook& rulebook, Algebra& algebra, Prover& prover, Recorder& recorder,
           egraph::Budget& budget)
      : rulebook_(rulebook),
        algebra_(algebra),
        prover_(prover),
        recorder_(recorder),
        budget_(budget) {}

  void reset(const Options& options);
  /// After facts were added: narrows what is known of every node, and lets the rules try it again.
  void reconsider();

  /// The root of the class of `id`, once no directed rule applies to it or below it. When the
  /// budget runs out, terms are still put in normal form.
  Id rewrite(Id id);
  /// Only the children of `id` are rewritten.
  Id rewrite_below(Id id);

  /// Merges two terms that are known to be equal, after rewriting them. `b` stays a member as
  /// it is written, and the smaller root leads. Returns whether two classes became one.
  bool unite(Id a, Id b);
  /// `id` over the roots that its subterms have now, rewritten and merged with it.
  Id refresh(Id id);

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

  [[nodiscard]] Id step(Id id);
  [[nodiscard]] Id constant_of(Id id);
  [[nodiscard]] Id apply_rules(Id id);
  [[nodiscard]] Id over_rewritten_children(Id id, std::size_t first);

  const Rulebook& rulebook_;
  Algebra& algebra_;
  Prover& prover_;
  Recorder& recorder_;
  egraph::Budget& budget_;
  int depth_ = 0;
  /// By rule: the huge terms since it last fired on one.
  std::vector<std::uint32_t> misses_;
  egraph::IdMap<bool> refreshed_;
  std::vector<Tally> tallies_;
  Meter* innermost_ = nullptr;
};

}  // namespace shapesat::rules
