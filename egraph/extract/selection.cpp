#include "egraph/extract/selection.h"

#include <limits>

namespace shapesat::egraph {
namespace {

constexpr std::uint32_t kOnPath = std::numeric_limits<std::uint32_t>::max();

}  // namespace

bool Selection::assign(const ExtractionProblem& problem, std::span<const ChoiceId> choices) {
  clear();
  if (choices_.size() < problem.class_count()) {
    choices_.resize(problem.class_count(), kNoChoice);
    ranks_.resize(problem.class_count());
  }
  Cost total = 0;
  for (const ClassId root : problem.roots()) {
    if (!enter(root, choices)) return false;
    while (!path_.empty()) {
      Visit& visit = path_.back();
      const std::span<const ClassId> children = problem.children(choices_[visit.id]);
      if (visit.next_child < children.size()) {
        if (!enter(children[visit.next_child++], choices)) return false;
        continue;
      }
      total += problem.cost(choices_[visit.id]);
      ranks_[visit.id] = static_cast<std::uint32_t>(order_.size());
      order_.push_back(visit.id);
      path_.pop_back();
    }
  }
  cost_ = total;
  return true;
}

void Selection::clear() {
  for (const ClassId id : order_) choices_[id] = kNoChoice;
  for (const Visit visit : path_) choices_[visit.id] = kNoChoice;
  order_.clear();
  path_.clear();
  cost_ = kInfiniteCost;
}

inline bool Selection::enter(ClassId id, std::span<const ChoiceId> choices) {
  const bool seen = choices_[id] != kNoChoice;
  if (seen ? ranks_[id] == kOnPath : choices[id] == kNoChoice) {
    clear();
    return false;
  }
  if (!seen) {
    choices_[id] = choices[id];
    ranks_[id] = kOnPath;
    path_.push_back({id, 0});
  }
  return true;
}

}  // namespace shapesat::egraph
