// And/or formulas of linear constraints, in one pool. None is ever negated.
#pragma once

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <span>
#include <vector>

#include "rules/prove/linear_forms.h"

namespace shapesat::rules::linear {

using FormulaId = std::uint32_t;
/// The empty `All` and the empty `Any`.
inline constexpr FormulaId kTrue = 0;
inline constexpr FormulaId kFalse = 1;

struct Formula {
  enum class Shape : std::uint8_t { Constraint, All, Any };

  Shape shape = Shape::All;
  /// The constraint. Of the other shapes, `first` and `size` locate the parts.
  Form form{};
};

struct Scaled {
  Form form;
  std::int64_t factor;
};

/// The constructors fold what is constant. References and spans last until the next of them.
class Formulas {
 public:
  explicit Formulas(Forms& forms) : forms_(forms) {}

  void clear();
  [[nodiscard]] std::size_t count() const { return formulas_.size(); }
  [[nodiscard]] const Formula& operator[](FormulaId id) const { return formulas_[id]; }
  [[nodiscard]] std::span<const FormulaId> parts(const Formula& formula) const {
    return {parts_.data() + formula.form.first, formula.form.size};
  }
  /// Of any constraint's constant, without its sign.
  [[nodiscard]] Wide largest_constant() const { return largest_constant_; }

  /// `constant + terms >= 0` and `constant + terms == 0`.
  FormulaId at_least_zero(std::int64_t constant, std::initializer_list<Scaled> terms);
  FormulaId zero(std::int64_t constant, std::initializer_list<Scaled> terms);
  FormulaId join(Formula::Shape shape, std::span<const FormulaId> parts);
  FormulaId all(std::initializer_list<FormulaId> parts) { return join(Formula::Shape::All, parts); }
  FormulaId any(std::initializer_list<FormulaId> parts) { return join(Formula::Shape::Any, parts); }

 private:
  FormulaId constraint(std::int64_t constant, std::initializer_list<Scaled> terms,
                       std::int64_t sign);

  Forms& forms_;
  std::vector<Formula> formulas_;
  std::vector<FormulaId> parts_;
  Wide largest_constant_ = 0;
};

}  // namespace shapesat::rules::linear
