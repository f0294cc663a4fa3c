#include "egraph/extract/tree_costs.h"

#include <algorithm>

namespace shapesat::egraph {
namespace {

/// Sums stop here, so that a huge tree is not taken for an unreachable one.
constexpr double kLargestCost = 1e290;

constexpr auto kDearer = [](const auto& a, const auto& b) {
  return a.cost != b.cost ? a.cost > b.cost : a.id > b.id;
};

}  // namespace

void TreeCosts::compute(const ExtractionProblem& problem, std::span<const ClassId> paid) {
  costs_.assign(problem.class_count(), kUnreachable);
  choices_.assign(problem.class_count(), kNoChoice);
  waiting_.resize(problem.choice_count());
  ready_.assign(paid.begin(), paid.end());
  for (const ClassId id : paid) costs_[id] = 0;
  for (ChoiceId choice = 0; choice < problem.choice_count(); ++choice) {
    waiting_[choice] = static_cast<std::uint32_t>(problem.children(choice).size());
    if (waiting_[choice] == 0) offer(problem, choice);
  }
  settle_ready(problem);
  while (!heap_.empty()) {
    std::pop_heap(heap_.begin(), heap_.end(), kDearer);
    const Offer cheapest = heap_.back();
    heap_.pop_back();
    if (cheapest.cost != costs_[cheapest.id]) continue;
    ready_.push_back(cheapest.id);
    settle_ready(problem);
  }
}

inline void TreeCosts::offer(const ExtractionProblem& problem, ChoiceId choice) {
  auto cost = static_cast<double>(problem.cost(choice));
  for (const ClassId child : problem.children(choice)) cost += costs_[child];
  cost = std::min(cost, kLargestCost);
  const ClassId id = problem.owner(choice);
  if (cost >= costs_[id]) return;
  costs_[id] = cost;
  choices_[id] = choice;
  // Nothing can undercut these, so they skip the heap.
  if (cost == 0 || !problem.has_alternatives(id)) {
    ready_.push_back(id);
  } else {
    heap_.push_back({cost, id});
    std::push_heap(heap_.begin(), heap_.end(), kDearer);
  }
}

void TreeCosts::settle_ready(const ExtractionProblem& problem) {
  while (!ready_.empty()) {
    const ClassId id = ready_.back();
    ready_.pop_back();
    problem.each_user(id, [&](ChoiceId user) {
      if (--waiting_[user] == 0) offer(problem, user);
    });
  }
}

}  // namespace shapesat::egraph
