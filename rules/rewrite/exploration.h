// The exploring rules as a language for the engine's saturation, which gives extraction choices.
#pragma once

#include "egraph/saturation.h"
#include "rules/rewrite/matcher.h"
#include "rules/rewrite/rewriter.h"

namespace shapesat::rules {

class Exploration {
 public:
  /// All must outlive it.
  Exploration(Algebra& algebra, Rewriter& rewriter, Recorder& recorder, egraph::Budget& budget)
      : algebra_(algebra), rewriter_(rewriter), recorder_(recorder), budget_(budget) {}

  [[nodiscard]] Graph& graph() { return algebra_.graph(); }
  [[nodiscard]] std::size_t rule_count() const { return rewriter_.rulebook().exploring().size(); }

  void match(std::size_t rule, Id node, egraph::Search& search) {
    const Pattern& pattern = rewriter_.rulebook().exploring()[rule];
    if (may_match(algebra_, pattern, node) && (pattern.picks_members || !search.is_known())) {
      collect(pattern, node, search);
    }
  }
  void unite(Id left, Id right) { rewriter_.unite(left, right); }
  void repair(Id id) { rewriter_.repair(id); }

 private:
  class Collector;

  void collect(const Pattern& pattern, Id node, egraph::Search& search);

  Algebra& algebra_;
  Rewriter& rewriter_;
  Recorder& recorder_;
  egraph::Budget& budget_;
};

}  // namespace shapesat::rules
