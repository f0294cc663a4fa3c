// Finds the cheapest selection, and proves it so, by branch and bound.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "egraph/budget.h"
#include "egraph/extract/landmark_bound.h"
#include "egraph/extract/problem.h"
#include "egraph/extract/selection.h"
#include "egraph/extract/tree_costs.h"

namespace shapesat::egraph {

/// A node of the search is a set of banned choices. It branches on one choice of a needed class:
/// first every other choice of that class is banned, then the choice itself.
class ExactSearch {
 public:
  /// Replaces `best` whenever it finds a cheaper selection. Returns whether the search finished.
  bool solve(const ExtractionProblem& problem, Selection& best, Budget& budget);

 private:
  struct Branch {
    ChoiceId choice;
    std::size_t bans_before;
  };
  struct Visit {
    ClassId id;
    bool leaving;
  };

  void ban_useless_choices();
  [[nodiscard]] bool dominates(ChoiceId a, ChoiceId b) const;
  void ban(ChoiceId choice);
  void lift_bans(std::size_t keep);
  void find_needed();
  void need_common_children(ClassId id);
  ChoiceId examine(Selection& best, Budget& budget);
  [[nodiscard]] ChoiceId branching_choice() const;

  const ExtractionProblem* problem_ = nullptr;
  TreeCosts trees_;
  LandmarkBound bound_;
  Selection found_;
  std::vector<std::uint8_t> banned_;
  std::vector<ChoiceId> bans_;
  /// For each class, how many of its choices are not banned.
  std::vector<std::uint32_t> allowed_;
  std::vector<Branch> branches_;
  /// The classes in every selection that avoids the bans, children first.
  std::vector<ClassId> needed_;
  std::vector<std::uint8_t> is_needed_;
  std::vector<Visit> visits_;
};

}  // namespace shapesat::egraph
