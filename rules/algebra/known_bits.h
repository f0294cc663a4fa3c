// Which bits of a value are known, in two's complement of unlimited width.
#pragma once

#include <cstdint>
#include <span>

#include "rules/algebra/analysis.h"

namespace shapesat::rules {

/// In each mask the sign bit stands for itself and all the bits above it.
struct KnownBits {
  std::int64_t zeros = 0;
  std::int64_t ones = 0;

  [[nodiscard]] Interval range() const;
  [[nodiscard]] Residue residue() const;
};

/// Of `&`, `|` or `^` over these operands. It is worked out afresh from the ranges, residues and
/// operators of the nearest subterms, so a term without bit operators never pays for it.
[[nodiscard]] KnownBits known_bits(const Graph& graph, Op op, std::span<const Id> operands);

}  // namespace shapesat::rules
