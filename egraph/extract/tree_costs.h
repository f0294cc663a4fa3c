// The cheapest tree for each class: the greedy selection, and the guide of the searches.
#pragma once

#include <cstdint>
#include <limits>
#include <span>
#include <vector>

#include "egraph/extract/problem.h"

namespace shapesat::egraph {

/// Knuth's generalization of Dijkstra's algorithm. Costs are floating-point because a tree can be
/// exponentially larger than its graph; they only order choices, and never decide a result's cost.
class TreeCosts {
 public:
  static constexpr double kUnreachable = std::numeric_limits<double>::infinity();

  /// The classes in `paid` cost nothing and get no choice.
  void compute(const ExtractionProblem& problem, std::span<const ClassId> paid = {});

  [[nodiscard]] double cost(ClassId id) const { return costs_[id]; }
  /// By class, and without a cycle. `kNoChoice` where a class cannot be computed.
  [[nodiscard]] std::span<const ChoiceId> choices() const { return choices_; }

 private:
  struct Offer {
    double cost;
    ClassId id;
  };

  void offer(const ExtractionProblem& problem, ChoiceId choice);
  void settle_ready(const ExtractionProblem& problem);

  std::vector<double> costs_;
  std::vector<ChoiceId> choices_;
  /// For each choice, its children whose cost is not final.
  std::vector<std::uint32_t> waiting_;
  /// Classes whose cost is final, and whose users have not heard.
  std::vector<ClassId> ready_;
  std::vector<Offer> heap_;
};

}  // namespace shapesat::egraph
