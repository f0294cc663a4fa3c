// Extraction: writes classes of n-ary normal forms as the smallest graph of binary operators.
#pragma once

#include <memory>
#include <span>

#include "egraph/budget.h"
#include "rules/algebra/plain.h"
#include "rules/explain/derivation.h"
#include "rules/extract/choices.h"
#include "rules/options.h"

namespace shapesat::rules {

class TermExtractor {
 public:
  /// Both must outlive the extractor, which keeps its memory from call to call.
  TermExtractor(Algebra& algebra, PlainWriter& plain);
  TermExtractor(const TermExtractor&) = delete;
  TermExtractor& operator=(const TermExtractor&) = delete;
  ~TermExtractor();

  /// Writes a term of `algebra.terms()` for each root into `results`, equal to it under the total
  /// meaning of division; the caller checks that no division by zero has crept in. It chooses
  /// among the members of each class and the input's own operators, and returns the input itself
  /// unless it finds something smaller.
  /// `source` may be empty. `budget` is used only for its backstops. `derivation` may be null.
  /// With `prices` it minimizes their sum instead, and the caller compares that with the input.
  void extract(std::span<const Id> roots, const SourceMap& source, Effort effort,
               egraph::Budget& budget, Derivation* derivation, std::span<TermId> results,
               const Prices* prices = nullptr);

 private:
  class Work;
  std::unique_ptr<Work> work_;
};

}  // namespace shapesat::rules
