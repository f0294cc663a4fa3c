#include "egraph/extract/extractor.h"

namespace shapesat::egraph {

bool Extractor::greedy(const ExtractionProblem& problem) {
  trees_.compute(problem);
  return selection_.assign(problem, trees_.choices());
}

bool Extractor::start_from(const ExtractionProblem& problem, std::span<const ChoiceId> preferred) {
  const auto prefer = [&] {
    for (const ChoiceId choice : preferred) start_[problem.owner(choice)] = choice;
    return selection_.assign(problem, start_);
  };
  start_.assign(problem.class_count(), kNoChoice);
  if (prefer()) return true;
  trees_.compute(problem);
  start_.assign(trees_.choices().begin(), trees_.choices().end());
  return prefer() || selection_.assign(problem, trees_.choices());
}

bool Extractor::optimize(const ExtractionProblem& problem, Budget& budget) {
  constexpr int kPatience = 20;
  const std::int64_t share = budget.left() / 5;
  Budget local(share, budget.deadline(), budget.interrupt());
  local_search_.improve(problem, selection_, local, kPatience);
  budget.spend(share - local.left());
  return exact_search_.solve(problem, selection_, budget);
}

}  // namespace shapesat::egraph
