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

  /// Whether a standard rule may bring bit operators into a term that has none.
  void allow_bits(bool allowed) { allows_bits_ = allowed; }

  [[nodiscard]] Graph& graph() { return algebra_.graph(); }
  [[nodiscard]] std::size_t rule_count() const { return patterns_.size(); }

  [[nodiscard]] bool may_match(std::size_t rule, Id node) const {
    const Pattern& pattern = patterns_[rule];
    return rules::may_match(algebra_, pattern, node) &&
           (!pattern.brings_bits || allows_bits_ ||
            !rewriter_.rulebook().rules().is_standard(pattern.rule->place));
  }
  void match(std::size_t rule, Id node, egraph::Search& search);
  void unite(Id left, Id right) { rewriter_.unite(left, right); }
  void repair(Id id) { rewriter_.repair(id); }

 private:
  class Collector;

  Algebra& algebra_;
  Rewriter& rewriter_;
  Recorder& recorder_;
  egraph::Budget& budget_;
  std::span<const Pattern> patterns_ = rewriter_.rulebook().exploring();
  bool allows_bits_ = false;
};

}  // namespace shapesat::rules
