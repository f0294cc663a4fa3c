// Saturates what is left of the outputs with the exploring rules, so that extraction has choices.
#pragma once

#include <vector>

#include "egraph/id_map.h"
#include "egraph/runner.h"
#include "rules/rewrite/rewriter.h"

namespace shapesat::rules {

/// A `RuleSystem` over the classes that the outputs reach. Provers' scratch terms are left alone.
class Saturator {
 public:
  /// All must outlive the saturator.
  Saturator(Algebra& algebra, Rewriter& rewriter, Recorder& recorder, egraph::Budget& budget)
      : algebra_(algebra), rewriter_(rewriter), recorder_(recorder), budget_(budget) {}

  /// Updates `roots` to the best terms found.
  egraph::StopReason run(std::span<Id> roots, const egraph::RunLimits& limits);
  [[nodiscard]] std::size_t iterations() const { return runner_.iterations(); }

  [[nodiscard]] std::size_t rule_count() const { return rewriter_.rulebook().exploring().size(); }
  std::size_t search(std::size_t rule, std::size_t limit);
  bool apply(std::size_t rule);
  void rebuild();
  /// Those added since the run began.
  [[nodiscard]] std::size_t node_count() const {
    return algebra_.graph().node_count() - first_node_;
  }

 private:
  class Collector;

  /// The two sides of a rule, at one match.
  struct Equality {
    Id left;
    Id right;
  };

  void gather_live_nodes();

  Algebra& algebra_;
  Rewriter& rewriter_;
  Recorder& recorder_;
  egraph::Budget& budget_;
  egraph::Runner runner_;
  std::span<Id> roots_;
  Id first_node_ = 0;
  bool merged_ = false;
  /// The nodes to search, nearest the outputs first.
  std::vector<Id> live_;
  std::size_t most_live_ = 0;
  egraph::IdMap<bool> reached_;
  /// By rule.
  std::vector<std::vector<Equality>> matches_;
};

}  // namespace shapesat::rules
