// Extraction: writes classes of n-ary normal forms as the smallest graph of binary operators.
#pragma once

#include <memory>
#include <span>

#include "egraph/budget.h"
#include "rules/algebra/plain.h"
#include "rules/explain/derivation.h"
#include "rules/extract/source_map.h"
#include "rules/options.h"

namespace shapesat::rules {

class Speller {
 public:
  /// Both must outlive the speller, which keeps its memory from call to call.
  Speller(Algebra& algebra, PlainWriter& plain);
  Speller(const Speller&) = delete;
  Speller& operator=(const Speller&) = delete;
  ~Speller();

  /// Writes a term of `algebra.terms()` for each root into `results`, equal to it under the total
  /// meaning of division; the caller checks that no division by zero has crept in. It chooses
  /// among the members of each class and the input's own operators, and returns the input itself
  /// unless it finds something smaller.
  /// `source` may be empty. `budget` is used only for its backstops. `journal` may be null.
  void spell(std::span<const Id> roots, const SourceMap& source, Effort effort,
             egraph::Budget& budget, Journal* journal, std::span<TermId> results);

 private:
  class Work;
  std::unique_ptr<Work> work_;
};

}  // namespace shapesat::rules
