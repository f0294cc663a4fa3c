// Lemmas about products, made on demand for a point that gets one of them wrong.
#pragma once

#include <cstdint>
#include <span>

#include "rules/prove/linear_formulas.h"
#include "rules/prove/linear_simplex.h"

namespace shapesat::rules::linear {

/// The unknown `product` stands for `left * right`.
struct Factoring {
  Unknown product = 0;
  Form left{};
  Form right{};
};

/// A formula that is true of real products and is meant to be false at the simplex's point, about
/// the products among `relevant`. `kTrue` if the point has them all right.
[[nodiscard]] FormulaId product_lemma(std::span<const Factoring> factorings, std::uint64_t relevant,
                                      const Simplex& simplex, Forms& forms, Formulas& formulas);

}  // namespace shapesat::rules::linear
