#include "rules/prove/linear_formulas.h"

#include <algorithm>

namespace shapesat::rules::linear {

using Shape = Formula::Shape;

void Formulas::clear() {
  forms_.clear();
  formulas_.assign({{Shape::All}, {Shape::Any}});
  parts_.clear();
  largest_constant_ = 0;
}

FormulaId Formulas::constraint(std::int64_t constant, std::initializer_list<Scaled> terms,
                               std::int64_t sign) {
  Row row(checked_mul(constant, sign));
  for (const Scaled& term : terms) forms_.add(row, term.form, checked_mul(term.factor, sign));
  const Form form = forms_.constraint(row);
  if (form.size == 0) return form.constant >= 0 ? kTrue : kFalse;
  largest_constant_ = std::max({largest_constant_, Wide{form.constant}, -Wide{form.constant}});
  formulas_.push_back({Shape::Constraint, form});
  return static_cast<FormulaId>(formulas_.size() - 1);
}

FormulaId Formulas::at_least_zero(std::int64_t constant, std::initializer_list<Scaled> terms) {
  return constraint(constant, terms, 1);
}

FormulaId Formulas::zero(std::int64_t constant, std::initializer_list<Scaled> terms) {
  return all({constraint(constant, terms, 1), constraint(constant, terms, -1)});
}

FormulaId Formulas::join(Shape shape, std::span<const FormulaId> parts) {
  const FormulaId neutral = shape == Shape::All ? kTrue : kFalse;
  const FormulaId decisive = shape == Shape::All ? kFalse : kTrue;
  const auto first = static_cast<std::uint32_t>(parts_.size());
  for (const FormulaId part : parts) {
    if (part == decisive) return decisive;
    if (part != neutral) parts_.push_back(part);
  }
  const auto size = static_cast<std::uint32_t>(parts_.size()) - first;
  if (size <= 1) return size == 0 ? neutral : parts_.back();
  formulas_.push_back({shape, {.first = first, .size = size}});
  return static_cast<FormulaId>(formulas_.size() - 1);
}

}  // namespace shapesat::rules::linear
