#include "rules/prove/linear_simplex.h"

#include <algorithm>
#include <numeric>

namespace shapesat::rules::linear {
namespace {

constexpr Unknown kNoRay = kMostUnknowns;

}  // namespace

void Simplex::reset(Unknown unknowns) {
  size_ = unknowns;
  constraints_.clear();
  denominator_ = 1;
  rays_.assign(std::size_t{size_} * size_, 0);
  for (Unknown i = 0; i < size_; ++i) {
    point_[i] = 0;
    ray(i)[i] = 1;
    labels_[i] = {forms_.single(i), kFree};
  }
}

void Simplex::drop_to(std::size_t height) {
  constraints_.resize(height);
  for (Unknown i = 0; i < size_; ++i) {
    if (labels_[i].position >= static_cast<std::int32_t>(height)) labels_[i].position = kFree;
  }
}

/// Always takes the first violated constraint and the ray of the first constraint that can give
/// way. That is Bland's rule, under which the method cannot cycle.
Simplex::Outcome Simplex::solve(egraph::Budget& budget) {
  while (budget.spend(static_cast<std::int64_t>(2 + (size_ + constraints_.size()) / 3))) {
    const auto violated = std::ranges::find_if(
        constraints_, [&](const Constraint& constraint) { return !satisfies(constraint.form); });
    if (violated == constraints_.end()) return Outcome::Feasible;
    measure_slopes(violated->form);
    const Unknown chosen = choose_ray();
    if (chosen == kNoRay) {
      conflict_ = violated->reasons;
      for (std::uint64_t left = sloped_; left != 0; left &= left - 1) {
        conflict_ |= constraints_[static_cast<std::size_t>(labels_[lowest(left)].position)].reasons;
      }
      return Outcome::Infeasible;
    }
    pivot(chosen, {violated->form, static_cast<std::int32_t>(violated - constraints_.begin())});
  }
  return Outcome::OutOfBudget;
}

void Simplex::measure_slopes(const Form& form) {
  sloped_ = 0;
  for (Unknown i = 0; i < size_; ++i) {
    slopes_[i] = checked_sub(0, narrowed(-forms_.slope(form, ray(i))));
    sloped_ |= slopes_[i] != 0 ? bit(i) : 0;
  }
}

/// A free ray comes first, and of those the flattest, which tends to keep the point integral.
Unknown Simplex::choose_ray() const {
  Unknown best = kNoRay;
  for (std::uint64_t left = sloped_; left != 0; left &= left - 1) {
    const Unknown i = lowest(left);
    const std::int32_t position = labels_[i].position;
    if (position != kFree && slopes_[i] < 0) continue;
    if (best == kNoRay || position < labels_[best].position ||
        (position == labels_[best].position && std::abs(slopes_[i]) <= std::abs(slopes_[best]))) {
      best = i;
    }
  }
  return best;
}

std::int64_t Simplex::common_factor(const std::int64_t* vector, std::int64_t start) const {
  std::int64_t factor = start;
  for (Unknown i = 0; i < size_ && factor != 1; ++i) {
    if (vector[i] != 0) factor = std::gcd(factor, checked_abs(vector[i]));
  }
  return factor;
}

/// Follows one ray to where the measured form is zero, and levels the others against that form.
void Simplex::pivot(Unknown index, const Label& label) {
  std::int64_t* const along = ray(index);
  std::uint64_t moved = 0;
  for (Unknown i = 0; i < size_; ++i) {
    if (slopes_[index] < 0) along[i] = checked_sub(0, along[i]);
    moved |= along[i] != 0 ? bit(i) : 0;
  }
  const std::int64_t rise = std::abs(slopes_[index]);
  // Makes `vector` a multiple of `vector - excess / rise * along`, and returns the multiplier.
  const auto level = [&](std::int64_t* vector, std::int64_t excess) {
    std::int64_t scale = 1;
    if (rise != 1) {
      const std::int64_t shared = std::gcd(rise, checked_abs(excess));
      scale = rise / shared;
      excess /= shared;
      for (Unknown i = 0; i < size_ && scale != 1; ++i) vector[i] = checked_mul(vector[i], scale);
    }
    for (std::uint64_t left = moved; left != 0; left &= left - 1) {
      const Unknown i = lowest(left);
      vector[i] = checked_sub(vector[i], checked_mul(excess, along[i]));
    }
    return scale;
  };
  const auto reduce = [&](std::int64_t* vector, std::int64_t start) {
    const std::int64_t factor = common_factor(vector, start);
    for (Unknown i = 0; i < size_ && factor > 1; ++i) {
      if (vector[i] != 0) vector[i] /= factor;
    }
    return factor;
  };
  denominator_ =
      checked_mul(denominator_, level(point_.data(), narrowed(scaled_value(label.form))));
  if (denominator_ != 1) denominator_ /= reduce(point_.data(), denominator_);
  for (std::uint64_t left = sloped_ & ~bit(index); left != 0; left &= left - 1) {
    level(ray(lowest(left)), slopes_[lowest(left)]);
    if (rise != 1) reduce(ray(lowest(left)), 0);
  }
  labels_[index] = label;
}

Form Simplex::fractional_form() {
  chooser_.reset(size_);
  chooser_.add_column(point_.data(), denominator_, false);
  for (Unknown i = 0; i < size_; ++i) {
    const std::int64_t rise = narrowed(forms_.slope(labels_[i].form, ray(i)));
    if (rise != 1) chooser_.add_column(ray(i), rise, labels_[i].position == kFree);
  }
  return forms_.store(chooser_.choose());
}

/// Gomory's cut. An integer form is its value at the point plus a multiple of each ray's form.
/// Taking away the whole parts of those multiples leaves an integer form that cannot fall along any
/// ray, so it is at least the value rounded up. If it varies along a free ray there is no such
/// bound, but it can replace that ray's form, which brings the rays nearer to a basis of the
/// integers.
bool Simplex::cut() {
  if (denominator_ == 1) return false;
  const Form source = fractional_form();
  const std::int64_t value = narrowed(scaled_value(source));
  if (value % denominator_ == 0) return false;
  Row row(-1 - floor_div(value, denominator_));
  forms_.add(row, source, 1);
  Reasons reasons = 0;
  Unknown free_ray = kNoRay;
  for (Unknown i = 0; i < size_; ++i) {
    const std::int64_t step = narrowed(forms_.slope(source, ray(i)));
    if (step == 0) continue;
    const Label& label = labels_[i];
    const std::int64_t rise = narrowed(forms_.slope(label.form, ray(i)));
    forms_.add(row, label.form, checked_sub(0, floor_div(step, rise)));
    if (step % rise == 0) continue;
    if (label.position == kFree) {
      free_ray = i;
    } else {
      reasons |= constraints_[static_cast<std::size_t>(label.position)].reasons;
    }
  }
  const Form form = forms_.constraint(row);
  if (free_ray == kNoRay) {
    push(form, reasons);
  } else {
    measure_slopes(form);
    pivot(free_ray, {form, kFree});
  }
  return true;
}

}  // namespace shapesat::rules::linear
