#include "egraph/extract/landmark_bound.h"

#include <algorithm>
#include <utility>

namespace shapesat::egraph {

Cost LandmarkBound::compute(const ExtractionProblem& problem, const TreeCosts& trees,
                            std::span<const ClassId> needed, std::span<const std::uint8_t> banned,
                            Cost enough, Budget& budget) {
  problem_ = &problem;
  trees_ = &trees;
  start(banned);
  Cost bound = 0;
  for (const ClassId goal : needed) {
    zone_is_stale_ = true;
    while (computed_by_[goal] == kNoChoice) {
      if (std::exchange(zone_is_stale_, false)) {
        ++zone_;
        cut_.clear();
        frontier_.clear();
        enter_zone(goal);
      }
      grow_zone();
      bound += pay_cut();
      if (!budget.spend(std::exchange(steps_, 0)) || bound >= enough) return bound;
    }
  }
  budget.spend(steps_);
  return bound;
}

void LandmarkBound::start(std::span<const std::uint8_t> banned) {
  const ChoiceId count = problem_->choice_count();
  steps_ = count;
  zone_ = 0;
  zones_.assign(problem_->class_count(), zone_);
  computed_by_.assign(problem_->class_count(), kNoChoice);
  choices_.resize(count);
  for (ChoiceId choice = 0; choice < count; ++choice) {
    choices_[choice] = {banned[choice] != 0 ? kInfiniteCost : problem_->cost(choice),
                        static_cast<std::uint32_t>(problem_->children(choice).size())};
  }
  for (ChoiceId choice = 0; choice < count; ++choice) {
    if (choices_[choice].unpaid == 0 && choices_[choice].waiting == 0) mark_computed(choice);
  }
}

/// `choice` is paid for and its children are computed, so its class is, and maybe their users.
void LandmarkBound::mark_computed(ChoiceId choice) {
  newly_paid_.assign(1, choice);
  for (std::size_t i = 0; i < newly_paid_.size(); ++i) {
    const ClassId id = problem_->owner(newly_paid_[i]);
    if (computed_by_[id] != kNoChoice) continue;
    computed_by_[id] = newly_paid_[i];
    zone_is_stale_ |= zones_[id] == zone_;
    problem_->each_user(id, [&](ChoiceId user) {
      ++steps_;
      if (--choices_[user].waiting == 0 && choices_[user].unpaid == 0) newly_paid_.push_back(user);
    });
  }
}

void LandmarkBound::enter_zone(ClassId id) {
  zones_[id] = zone_;
  problem_->each_choice(id, [&](ChoiceId choice) {
    ++steps_;
    if (choices_[choice].unpaid == 0) {
      frontier_.push_back(choice);
    } else if (choices_[choice].unpaid != kInfiniteCost) {
      cut_.push_back(choice);
    }
  });
}

/// A paid choice in the cut would make it worthless, so the zone takes in one of its children.
void LandmarkBound::grow_zone() {
  while (!frontier_.empty()) {
    const ChoiceId choice = frontier_.back();
    frontier_.pop_back();
    if (!has_child_in_zone(choice)) follow(choice);
  }
  std::erase_if(cut_, [&](ChoiceId choice) {
    return choices_[choice].unpaid == 0 || has_child_in_zone(choice);
  });
}

/// Takes the dearest child that is not computed, as the cut is then likely to be dear too.
void LandmarkBound::follow(ChoiceId choice) {
  ClassId dearest = 0;
  double most = -1;
  for (const ClassId child : problem_->children(choice)) {
    if (computed_by_[child] == kNoChoice && trees_->cost(child) > most) {
      most = trees_->cost(child);
      dearest = child;
    }
  }
  enter_zone(dearest);
}

bool LandmarkBound::has_child_in_zone(ChoiceId choice) const {
  return std::ranges::any_of(problem_->children(choice),
                             [&](ClassId child) { return zones_[child] == zone_; });
}

/// Returns `kInfiniteCost` for an empty cut: then there is no selection at all.
Cost LandmarkBound::pay_cut() {
  Cost least = kInfiniteCost;
  for (const ChoiceId choice : cut_) least = std::min(least, choices_[choice].unpaid);
  steps_ += static_cast<std::int64_t>(cut_.size());
  for (const ChoiceId choice : cut_) {
    if ((choices_[choice].unpaid -= least) > 0) continue;
    if (choices_[choice].waiting == 0) {
      mark_computed(choice);
    } else {
      frontier_.push_back(choice);
    }
  }
  return least;
}

}  // namespace shapesat::egraph
