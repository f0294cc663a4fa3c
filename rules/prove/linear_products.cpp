#include "rules/prove/linear_products.h"

#include <utility>

namespace shapesat::rules::linear {
namespace {

class LemmaWriter {
 public:
  LemmaWriter(const Simplex& simplex, Forms& forms, Formulas& formulas)
      : simplex_(simplex), forms_(forms), formulas_(formulas) {}

  /// Two products with a common factor differ by that factor times the others' difference.
  FormulaId compare(const Factoring& a, const Factoring& b) {
    for (const auto& [shared, of_a] : {std::pair(a.left, a.right), std::pair(a.right, a.left)}) {
      for (const auto& [other, of_b] : {std::pair(b.left, b.right), std::pair(b.right, b.left)}) {
        if (shared != other) continue;
        const Wide gap = Wide{simplex_.floor_of(a.product)} - simplex_.floor_of(b.product);
        if (!contradicts_sign(gap, value(shared), Wide{value(of_a)} - value(of_b))) continue;
        const Form product = difference(forms_.single(a.product), forms_.single(b.product));
        return split_at(product, shared, difference(of_a, of_b), 0);
      }
    }
    return kTrue;
  }

  /// Splits at the value of the newer factor, which is often a quotient, unless the other is 0.
  FormulaId correct(const Factoring& factoring) {
    const std::int64_t left = value(factoring.left);
    const std::int64_t right = value(factoring.right);
    if (Wide{left} * right == simplex_.floor_of(factoring.product)) return kTrue;
    const Form product = forms_.single(factoring.product);
    if (left == 0) return split_at(product, factoring.right, factoring.left, 0);
    return split_at(product, factoring.left, factoring.right, right);
  }

 private:
  [[nodiscard]] std::int64_t value(const Form& form) const { return simplex_.floor_of(form); }

  /// Whether `product` is too near 0, or on the wrong side of it, to be `x * y`.
  static bool contradicts_sign(Wide product, Wide x, Wide y) {
    if (x == 0 || y == 0) return y == 0 && product != 0;
    const Wide least = (x < 0 ? -x : x) + (y < 0 ? -y : y) - 1;
    return ((x < 0) == (y < 0) ? product : -product) < least;
  }

  Form difference(const Form& a, const Form& b) {
    Row row;
    forms_.add(row, a, 1);
    forms_.add(row, b, -1);
    return forms_.store(row);
  }

  /// `product` is `x * y`, which is linear where `y` is `at`. Elsewhere, if `x` keeps its sign,
  /// then
  /// `(|x| - 1) * (|y - at| - 1)` is not negative.
  FormulaId split_at(const Form& product, const Form& x, const Form& y, std::int64_t at) {
    const std::int64_t sign = value(x) < 0 ? -1 : 1;
    const FormulaId keeps_sign = formulas_.at_least_zero(-1, {{x, sign}});
    const auto beyond = [&](std::int64_t side) {
      const std::int64_t edge = checked_mul(checked_add(at, side), side);
      return formulas_.all(
          {formulas_.at_least_zero(checked_sub(0, edge), {{y, side}}), keeps_sign,
           formulas_.at_least_zero(
               edge, {{product, sign * side}, {x, checked_mul(edge, -sign)}, {y, -side}})});
    };
    const std::int64_t minus_at = checked_sub(0, at);
    return formulas_.any({formulas_.all({formulas_.zero(minus_at, {{y, 1}}),
                                         formulas_.zero(0, {{product, 1}, {x, minus_at}})}),
                          beyond(1), beyond(-1),
                          formulas_.all({formulas_.at_least_zero(0, {{x, -sign}}), apart(y, at)})});
  }

  FormulaId apart(const Form& y, std::int64_t at) {
    return formulas_.any({formulas_.at_least_zero(-1 - at, {{y, 1}}),
                          formulas_.at_least_zero(checked_sub(at, 1), {{y, -1}})});
  }

  const Simplex& simplex_;
  Forms& forms_;
  Formulas& formulas_;
};

}  // namespace

FormulaId product_lemma(std::span<const Factoring> factorings, std::uint64_t relevant,
                        const Simplex& simplex, Forms& forms, Formulas& formulas) {
  LemmaWriter writer(simplex, forms, formulas);
  const auto matters = [&](const Factoring& one) { return (relevant & bit(one.product)) != 0; };
  for (std::size_t i = 0; i < factorings.size(); ++i) {
    for (std::size_t j = 0; j < i && matters(factorings[i]); ++j) {
      if (!matters(factorings[j])) continue;
      if (const FormulaId lemma = writer.compare(factorings[i], factorings[j]); lemma != kTrue) {
        return lemma;
      }
    }
  }
  for (const Factoring& factoring : factorings) {
    if (!matters(factoring)) continue;
    if (const FormulaId lemma = writer.correct(factoring); lemma != kTrue) return lemma;
  }
  return kTrue;
}

}  // namespace shapesat::rules::linear
