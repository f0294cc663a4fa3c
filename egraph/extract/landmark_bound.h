// A lower bound on the cost of any selection, by dual ascent.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "egraph/budget.h"
#include "egraph/extract/problem.h"
#include "egraph/extract/tree_costs.h"

namespace shapesat::egraph {

/// Take any set of classes, a zone, that holds a needed one. The lowest selected class in the zone
/// has no child in it, so every selection takes one of the zone's choices with no child in it.
/// The cheapest of them is added to the bound and taken off them all. This repeats until the
/// needed classes can be computed from choices that have nothing left to pay.
///
/// It is the landmark-cut bound of planning, with the cuts grown from the goal as in Wong's ascent
/// for Steiner trees. Cycles need no special care.
class LandmarkBound {
 public:
  /// The bound for selections that hold the `needed` classes and no `banned` choice. The order of
  /// `needed` should be children first. Stops early at `enough`, or when the budget runs out.
  Cost compute(const ExtractionProblem& problem, const TreeCosts& trees,
               std::span<const ClassId> needed, std::span<const std::uint8_t> banned, Cost enough,
               Budget& budget);

  /// A selection that takes this choice costs at least this much more than the bound.
  [[nodiscard]] Cost reduced_cost(ChoiceId choice) const { return choices_[choice].unpaid; }
  /// By class: a selection from the paid choices, which is often optimal. Unless it stopped early.
  [[nodiscard]] std::span<const ChoiceId> paid_choices() const { return computed_by_; }

 private:
  struct Choice {
    /// `kInfiniteCost` if it is banned.
    Cost unpaid;
    /// Its children that cannot be computed from paid choices yet.
    std::uint32_t waiting;
  };

  void start(std::span<const std::uint8_t> banned);
  void mark_computed(ChoiceId choice);
  void enter_zone(ClassId id);
  void grow_zone();
  void follow(ChoiceId choice);
  [[nodiscard]] bool has_child_in_zone(ChoiceId choice) const;
  Cost pay_cut();

  const ExtractionProblem* problem_ = nullptr;
  const TreeCosts* trees_ = nullptr;
  std::vector<Choice> choices_;
  std::vector<ChoiceId> computed_by_;
  std::vector<ChoiceId> newly_paid_;
  /// A class is in the zone if its entry is `zone_`.
  std::vector<std::uint32_t> zones_;
  std::uint32_t zone_ = 0;
  bool zone_is_stale_ = false;
  /// The zone's choices that have not been sorted into the cut or followed.
  std::vector<ChoiceId> frontier_;
  std::vector<ChoiceId> cut_;
  std::int64_t steps_ = 0;
};

}  // namespace shapesat::egraph
