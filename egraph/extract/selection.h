// An answer to an extraction problem.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "egraph/extract/problem.h"

namespace shapesat::egraph {

/// One choice for each class that the roots need, without a cycle.
class Selection {
 public:
  /// Follows `choices`, indexed by class, down from the roots. Returns false, and is left empty
  /// at an infinite cost, on meeting a cycle or `kNoChoice`. Takes time only for what is selected.
  bool assign(const ExtractionProblem& problem, std::span<const ChoiceId> choices);

  /// Each selected class is paid for once.
  [[nodiscard]] Cost cost() const { return cost_; }
  /// The selected classes, children before their users.
  [[nodiscard]] std::span<const ClassId> order() const { return order_; }
  /// `kNoChoice` for a class that is not selected.
  [[nodiscard]] ChoiceId choice(ClassId id) const {
    return id < choices_.size() ? choices_[id] : kNoChoice;
  }
  /// The place of a selected class in `order`.
  [[nodiscard]] std::uint32_t rank(ClassId id) const { return ranks_[id]; }

 private:
  struct Visit {
    ClassId id;
    std::uint32_t next_child;
  };

  void clear();
  bool enter(ClassId id, std::span<const ChoiceId> choices);

  std::vector<ChoiceId> choices_;
  std::vector<std::uint32_t> ranks_;
  std::vector<ClassId> order_;
  std::vector<Visit> path_;
  Cost cost_ = kInfiniteCost;
};

}  // namespace shapesat::egraph
