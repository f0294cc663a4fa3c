#include "egraph/extract/exact_search.h"

#include <algorithm>

namespace shapesat::egraph {
namespace {

/// Dominance compares all pairs of a class's choices, so it leaves larger classes alone.
constexpr std::uint32_t kMostChoicesCompared = 64;

bool contains(std::span<const ClassId> classes, ClassId id) {
  return std::ranges::find(classes, id) != classes.end();
}

}  // namespace

bool ExactSearch::solve(const ExtractionProblem& problem, Selection& best, Budget& budget) {
  const auto has_alternatives = [&](ClassId id) { return problem.has_alternatives(id); };
  if (best.cost() != kInfiniteCost && std::ranges::none_of(best.order(), has_alternatives)) {
    return true;
  }
  if (!budget.spend(problem.choice_count())) return false;
  problem_ = &problem;
  trees_.compute(problem);
  ban_useless_choices();
  branches_.clear();
  while (true) {
    const ChoiceId choice = examine(best, budget);
    if (budget.exhausted()) return false;
    if (choice != kNoChoice) {
      branches_.push_back({choice, bans_.size()});
      problem.each_choice(problem.owner(choice), [&](ChoiceId other) {
        if (other != choice) ban(other);
      });
    } else if (branches_.empty()) {
      return true;
    } else {
      lift_bans(branches_.back().bans_before);
      ban(branches_.back().choice);
      branches_.pop_back();
    }
  }
}

void ExactSearch::ban_useless_choices() {
  const ExtractionProblem& problem = *problem_;
  banned_.assign(problem.choice_count(), 0);
  allowed_.assign(problem.class_count(), 0);
  bans_.clear();
  for (ChoiceId choice = 0; choice < problem.choice_count(); ++choice) {
    const ClassId owner = problem.owner(choice);
    ++allowed_[owner];
    if (std::ranges::any_of(problem.children(choice), [&](ClassId child) {
          return child == owner || trees_.cost(child) == TreeCosts::kUnreachable;
        })) {
      ban(choice);
    }
  }
  for (ClassId id = 0; id < problem.class_count(); ++id) {
    if (allowed_[id] < 2 || allowed_[id] > kMostChoicesCompared) continue;
    problem.each_choice(id, [&](ChoiceId a) {
      if (banned_[a] != 0) return;
      problem.each_choice(id, [&](ChoiceId b) {
        if (a != b && banned_[b] == 0 && dominates(a, b)) ban(b);
      });
    });
  }
}

/// Whether `a` can take the place of `b` in any selection, at no more cost.
bool ExactSearch::dominates(ChoiceId a, ChoiceId b) const {
  Cost spare = problem_->cost(b) - problem_->cost(a);
  for (const ClassId child : problem_->children(a)) {
    if (spare < 0) break;
    if (contains(problem_->children(b), child)) continue;
    // A leaf is the one kind of new child that cannot close a cycle.
    const ChoiceId cheapest = trees_.choices()[child];
    if (!problem_->children(cheapest).empty()) return false;
    spare -= problem_->cost(cheapest);
    if (problem_->has_alternatives(child)) return false;
  }
  return spare >= 0;
}

void ExactSearch::ban(ChoiceId choice) {
  if (banned_[choice] != 0) return;
  banned_[choice] = 1;
  --allowed_[problem_->owner(choice)];
  bans_.push_back(choice);
}

void ExactSearch::lift_bans(std::size_t keep) {
  for (; bans_.size() > keep; bans_.pop_back()) {
    banned_[bans_.back()] = 0;
    ++allowed_[problem_->owner(bans_.back())];
  }
}

void ExactSearch::find_needed() {
  needed_.clear();
  is_needed_.assign(problem_->class_count(), 0);
  for (const ClassId root : problem_->roots()) visits_.push_back({root, false});
  while (!visits_.empty()) {
    const Visit visit = visits_.back();
    visits_.pop_back();
    if (visit.leaving) {
      needed_.push_back(visit.id);
    } else if (is_needed_[visit.id] == 0) {
      is_needed_[visit.id] = 1;
      visits_.push_back({visit.id, true});
      need_common_children(visit.id);
    }
  }
}

/// Queues the children that all the allowed choices of a class have.
void ExactSearch::need_common_children(ClassId id) {
  const auto first = static_cast<std::ptrdiff_t>(visits_.size());
  bool is_first = true;
  problem_->each_choice(id, [&](ChoiceId choice) {
    if (banned_[choice] != 0) return;
    const std::span<const ClassId> children = problem_->children(choice);
    if (is_first) {
      for (const ClassId child : children) visits_.push_back({child, false});
    } else {
      const auto is_missing = [&](Visit visit) { return !contains(children, visit.id); };
      visits_.erase(std::remove_if(visits_.begin() + first, visits_.end(), is_missing),
                    visits_.end());
    }
    is_first = false;
  });
}

/// Bounds the present node, and returns the choice to branch on, or `kNoChoice` if it is closed.
ChoiceId ExactSearch::examine(Selection& best, Budget& budget) {
  find_needed();
  const Cost bound = bound_.compute(*problem_, trees_, needed_, banned_, best.cost(), budget);
  if (bound >= best.cost() || budget.exhausted()) return kNoChoice;
  found_.assign(*problem_, bound_.paid_choices());
  if (found_.cost() < best.cost()) best.assign(*problem_, bound_.paid_choices());
  if (bound >= best.cost()) return kNoChoice;
  const ChoiceId branch = branching_choice();
  for (ChoiceId choice = 0; choice < problem_->choice_count(); ++choice) {
    if (bound + bound_.reduced_cost(choice) >= best.cost()) ban(choice);
  }
  return branch;
}

/// The paid choice of the topmost needed class that has others.
ChoiceId ExactSearch::branching_choice() const {
  for (std::size_t i = needed_.size(); i-- > 0;) {
    if (allowed_[needed_[i]] > 1) return bound_.paid_choices()[needed_[i]];
  }
  return kNoChoice;
}

}  // namespace shapesat::egraph
