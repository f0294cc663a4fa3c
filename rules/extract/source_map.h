// Which class each term of the input went into.
#pragma once

#include <span>

#include "rules/algebra/analysis.h"

namespace shapesat::rules {

struct SourceMap {
  /// The input's outputs, one for each root.
  std::span<const TermId> outputs;
  /// Every term that they reach, operands first.
  std::span<const TermId> order;
  /// Indexed by `TermId`: a member of that term's class. `kNoId` for a literal, and for a term
  /// inside a longer sum, product or conjunction that was only read as a part of it.
  std::span<const Id> classes;
};

}  // namespace shapesat::rules
