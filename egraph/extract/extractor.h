// Extraction by DAG size: several roots at once, with each class paid for once.
#pragma once

#include <span>
#include <vector>

#include "egraph/budget.h"
#include "egraph/extract/exact_search.h"
#include "egraph/extract/local_search.h"
#include "egraph/extract/problem.h"
#include "egraph/extract/selection.h"
#include "egraph/extract/tree_costs.h"

namespace shapesat::egraph {

/// Holds a selection and makes it cheaper. Start with `greedy` or `start_from`, then call
/// `optimize` if time allows. The problem may gain classes and choices between calls; after its
/// roots change, start again. A step of the budget is about one look at a choice. Results depend
/// only on the problem and the budget, and a reused extractor does not allocate.
class Extractor {
 public:
  /// Selects the cheapest tree for each root. Returns false if a root cannot be computed.
  bool greedy(const ExtractionProblem& problem);

  /// Selects `preferred` choices, in any order, and greedy ones for the other classes. Is `greedy`
  /// if that would close a cycle or need a class that cannot be computed.
  bool start_from(const ExtractionProblem& problem, std::span<const ChoiceId> preferred);

  /// Local search for a part of the budget, then branch and bound. Returns whether the selection is
  /// now proved optimal.
  bool optimize(const ExtractionProblem& problem, Budget& budget);

  [[nodiscard]] const Selection& selection() const { return selection_; }

 private:
  Selection selection_;
  TreeCosts trees_;
  std::vector<ChoiceId> start_;
  LocalSearch local_search_;
  ExactSearch exact_search_;
};

}  // namespace shapesat::egraph
