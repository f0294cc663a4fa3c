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

  void push(const Form& form, Reasons reasons);
  [[nodiscard]] std::size_t height() const { return constraints_.size(); }
  void drop_to(std::size_t height);

  /// Moves the point until it satisfies every constraint. Can throw `Overflow`.
  [[nodiscard]] Outcome solve(egraph::Budget& budget);
  /// After `Infeasible`: what the constraints that contradict each other depend on.
  [[nodiscard]] Reasons conflict() const { return conflict_; }

  [[nodiscard]] bool satisfies(const Form& form) const { return scaled_value(form) >= 0; }
  /// The point's coordinate, rounded down.
  [[nodiscard]] std::int64_t floor_of(Unknown unknown) const {
    return denominator_ == 1 ? point_.at[unknown] : floor_div(point_.at[unknown], denominator_);
  }

  [[nodiscard]] std::int64_t floor_of(const Form& form) const {
    return floor_div(narrowed(scaled_value(form)), denominator_);
  }

  /// Steps away from a fractional point, and loses no integer one. False if the point is integral.
  bool cut(egraph::Budget& budget);

 private:
  /// The position of a ray whose form is no constraint, so that it may be followed either way.
  static constexpr std::int32_t kFree = -1;

  struct Constraint {
    Form form;
    Reasons reasons;
    std::uint64_t unknowns;
  };

  struct Vector {
    /// The unknowns where it is not zero.
    std::uint64_t support = 0;
    std::array<std::int64_t, kMostUnknowns> at{};
  };

  struct Label {
    Form form;
    /// Of `form` in `constraints_`.
    std::int32_t position = kFree;
  };

  [[nodiscard]] Wide scaled_value(const Form& form) const {
    return Wide{form.constant} * denominator_ + forms_.slope(form, point_.at.data());
  }
  [[nodiscard]] const std::int64_t* ray(Unknown index) const { return rays_[index].at.data(); }
  [[nodiscard]] Reasons reasons_of(const Label& label) const {
    return constraints_[static_cast<std::size_t>(label.position)].reasons;
  }

  [[nodiscard]] std::size_t first_violated();
  void measure_slopes(const Form& form);
  [[nodiscard]] Unknown choose_ray() const;
  void pivot(Unknown index, const Label& label);
  static void level(Vector& vector, std::int64_t& extra, std::int64_t excess, const Vector& along,
                    std::int64_t rise);
  [[nodiscard]] Form fractional_form();

  Forms& forms_;
  std::vector<Constraint> constraints_;
  /// So many constraints held before the point changed in the unknowns `moved_`.
  std::size_t satisfied_ = 0;
  std::uint64_t moved_ = 0;
  Unknown size_ = 0;
  /// The point is `point_ / denominator_`.
  Vector point_;
  std::int64_t denominator_ = 1;
  std::array<Vector, kMostUnknowns> rays_{};
  std::array<Label, kMostUnknowns> labels_{};
  /// Of the form last measured, along each ray; `sloped_` has those that are not zero.
  std::array<std::int64_t, kMostUnknowns> slopes_{};
  std::uint64_t sloped_ = 0;
  Reasons conflict_ = 0;
  CutChooser chooser_;
};

}  // namespace shapesat::rules::linear
