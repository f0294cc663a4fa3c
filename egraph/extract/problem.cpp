#include "egraph/extract/problem.h"

#include <algorithm>

namespace shapesat::egraph {

ChoiceId ExtractionProblem::add_choice(ClassId owner, Cost cost,
                                       std::span<const ClassId> children) {
  const ChoiceId id = choice_count();
  const auto first_child = static_cast<std::uint32_t>(children_.size());
  for (const ClassId child : children) {
    std::uint32_t& last_use = classes_[child].last_use;
    if (last_use != kNoUse && last_use >= first_child) continue;
    uses_.push_back({id, last_use});
    last_use = static_cast<std::uint32_t>(children_.size());
    children_.push_back(child);
  }
  const auto arity = static_cast<std::uint32_t>(children_.size()) - first_child;
  choices_.push_back({cost, owner, kNoChoice, first_child, arity});

  Class& home = classes_[owner];
  (home.last_choice == kNoChoice ? home.first_choice : choices_[home.last_choice].next) = id;
  home.last_choice = id;
  home.least_cost = std::min(home.least_cost, cost);
  return id;
}

void ExtractionProblem::clear() {
  classes_.clear();
  choices_.clear();
  children_.clear();
  uses_.clear();
  roots_.clear();
}

}  // namespace shapesat::egraph
