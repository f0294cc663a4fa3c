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

}  // namespace shapesat::egraph
