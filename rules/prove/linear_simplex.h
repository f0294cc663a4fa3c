// Finds a rational point that satisfies a stack of linear constraints, and cuts fractional ones
// off.
#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "egraph/budget.h"
#include "rules/prove/linear_cuts.h"
#include "rules/prove/linear_forms.h"

namespace shapesat::rules::linear {

/// The case splits that something depends on, one bit for each depth of the search.
using Reasons = std::uint64_t;

/// A revised simplex method in exact integers. It keeps a point and one ray for each unknown. Each
/// ray has a form that is zero at the point, grows along that ray and is level along the others.
/// Constraints have no rows of their own, so they cost nothing to push or to drop.
class Simplex {
 public:
  enum class Outcome : std::uint8_t { Feasible, Infeasible, OutOfBudget };

  explicit Simplex(Forms& forms) : forms_(forms) {}

  /// Starts at the origin, with no constraint.
  void reset(Unknown unknowns);

  void push(const Form& form, Reasons reasons) { constraints_.push_back({form, reasons}); }
  [[nodiscard]] std::size_t height() const { return constraints_.size(); }
  void drop_to(std::size_t height);

  /// Moves the point until it satisfies every constraint. Can throw `Overflow`.
  [[nodiscard]] Outcome solve(egraph::Budget& budget);
  /// After `Infeasible`: what the constraints that contradict each other depend on.
  [[nodiscard]] Reasons conflict() const { return conflict_; }

  [[nodiscard]] bool satisfies(const Form& form) const { return scaled_value(form) >= 0; }
  /// The point's coordinate, rounded down.
  [[nodiscard]] std::int64_t floor_of(Unknown unknown) const {
    return denominator_ == 1 ? point_[unknown] : floor_div(point_[unknown], denominator_);
  }

  /// Steps away from a fractional point, and loses no integer one. False if the point is integral.
  bool cut();

 private:
  /// The position of a ray whose form is no constraint, so that it may be followed either way.
  static constexpr std::int32_t kFree = -1;

  struct Constraint {
    Form form;
    Reasons reasons;
  };

  struct Label {
    Form form;
    /// Of `form` in `constraints_`.
    std::int32_t position = kFree;
  };

  [[nodiscard]] Wide scaled_value(const Form& form) const {
    return Wide{form.constant} * denominator_ + forms_.slope(form, point_.data());
  }
  [[nodiscard]] std::int64_t* ray(Unknown index) { return &rays_[std::size_t{index} * size_]; }

  void measure_slopes(const Form& form);
  [[nodiscard]] Unknown choose_ray() const;
  void pivot(Unknown index, const Label& label);
  [[nodiscard]] std::int64_t common_factor(const std::int64_t* vector, std::int64_t start) const;
  [[nodiscard]] Form fractional_form();

  Forms& forms_;
  std::vector<Constraint> constraints_;
  Unknown size_ = 0;
  /// The point is `point_ / denominator_`.
  std::array<std::int64_t, kMostUnknowns> point_{};
  std::int64_t denominator_ = 1;
  std::vector<std::int64_t> rays_;
  std::array<Label, kMostUnknowns> labels_{};
  /// Of the form last measured, along each ray; `sloped_` has those that are not zero.
  std::array<std::int64_t, kMostUnknowns> slopes_{};
  std::uint64_t sloped_ = 0;
  Reasons conflict_ = 0;
  CutChooser chooser_;
};

}  // namespace shapesat::rules::linear
