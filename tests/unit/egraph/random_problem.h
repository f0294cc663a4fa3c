// Seeded extraction problems, for tests and benchmarks.
#pragma once

#include <cstdint>

#include "egraph/extract/problem.h"
#include "egraph/id_table.h"

namespace shapesat::egraph {

/// The defaults resemble the spellings of a few integer expressions.
struct ProblemShape {
  ClassId classes = 60;
  ClassId leaves = 4;
  ClassId roots = 3;
  std::uint32_t most_choices = 3;
  /// Operators cost 1 if this is 1, and otherwise from 0 to this.
  std::uint32_t most_cost = 1;
  /// The percentage of children that may be any class, and so can close cycles.
  std::uint32_t wild_percent = 0;
};

/// The first classes are free leaves, and the last ones are the roots.
inline ExtractionProblem random_problem(const ProblemShape& shape, std::uint64_t seed) {
  std::uint64_t draws = 0;
  const auto below = [&](std::uint32_t end) {
    return static_cast<std::uint32_t>(mix(mix(seed, 1), ++draws) >> 20U) % end;
  };
  ExtractionProblem problem;
  for (ClassId id = 0; id < shape.classes; ++id) problem.add_class();
  for (ClassId id = 0; id < shape.leaves; ++id) problem.add_choice(id, 0);
  for (ClassId id = shape.leaves; id < shape.classes; ++id) {
    const auto child = [&] { return below(below(100) < shape.wild_percent ? shape.classes : id); };
    for (std::uint32_t left = 1 + below(shape.most_choices); left > 0; --left) {
      const Cost cost = shape.most_cost == 1 ? 1 : below(shape.most_cost + 1);
      problem.add_choice(id, cost, {child(), child()});
    }
  }
  for (ClassId id = shape.classes - shape.roots; id < shape.classes; ++id) problem.add_root(id);
  return problem;
}

}  // namespace shapesat::egraph
