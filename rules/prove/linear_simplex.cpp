#include "rules/prove/linear_simplex.h"

#include <algorithm>
#include <numeric>

namespace shapesat::rules::linear {
namespace {

constexpr Unknown kNoRay = kMostUnknowns;
constexpr std::int64_t kStepsPerCut = 40;

}  // namespace

void Simplex::reset(Unknown unknowns) {
  size_ = unknowns;
  constraints_.clear();
  denominator_ = 1;
  satisfied_ = 0;
  moved_ = 0;
  point_.support = 0;
  for (Unknown i = 0; i < size_; ++i) {
    point_.at[i] = 0;
    std::fill_n(rays_[i].at.begin(), size_, 0);
    rays_[i].at[i] = 1;
    rays_[i].support = bit(i);
    labels_[i] = {forms_.single(i), kFree};
  }
}

void Simplex::push(const Form& form, Reasons reasons) {
  constraints_.push_back({form, reasons, forms_.unknowns(form)});
}

void Simplex::drop_to(std::size_t height) {
  constraints_.resize(height);
  satisfied_ = std::min(satisfied_, height);
  for (Unknown i = 0; i < size_; ++i) {
    if (labels_[i].position >= static_cast<std::int32_t>(height)) labels_[i].position = kFree;
  }
}

std::size_t Simplex::first_violated() {
  std::size_t at = 0;
  for (; at < satisfied_; ++at) {
    if ((constraints_[at].unknowns & moved_) != 0 && !satisfies(constraints_[at].form)) return at;
  }
  while (at < constraints_.size() && satisfies(constraints_[at].form)) ++at;
  satisfied_ = at;
  moved_ = 0;
  return at;
}

/// Always takes the first violated constraint and the ray of the first constraint that can give
/// way. That is Bland's rule, under which the method cannot cycle.
Simplex::Outcome Simplex::solve(egraph::Budget& budget) {
  while (budget.spend(static_cast<std::int64_t>(2 + (size_ + constraints_.size()) / 4))) {
    const std::size_t position = first_violated();
    if (position == constraints_.size()) return Outcome::Feasible;
    const Constraint& violated = constraints_[position];
    measure_slopes(violated.form);
    const Unknown chosen = choose_ray();
    if (chosen == kNoRay) {
      conflict_ = violated.reasons;
      for_each_in(sloped_, [&](Unknown i) { conflict_ |= reasons_of(labels_[i]); });
      return Outcome::Infeasible;
    }
    pivot(chosen, {violated.form, static_cast<std::int32_t>(position)});
  }
  return Outcome::OutOfBudget;
}

void Simplex::measure_slopes(const Form& form) {
  sloped_ = 0;
  const std::uint64_t unknowns = forms_.unknowns(form);
  for (Unknown i = 0; i < size_; ++i) {
    if ((rays_[i].support & unknowns) == 0) continue;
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

/// Makes `vector` a multiple of `vector - excess / rise * along` with no common factor, counting
/// `extra`, which is scaled with it.
void Simplex::level(Vector& vector, std::int64_t& extra, std::int64_t excess, const Vector& along,
                    std::int64_t rise) {
  if (rise != 1) {
    const std::int64_t shared = std::gcd(rise, checked_abs(excess));
    const std::int64_t scale = rise / shared;
    excess /= shared;
    extra = checked_mul(extra, scale);
    for_each_in(vector.support,
                [&](Unknown i) { vector.at[i] = checked_mul(vector.at[i], scale); });
  }
  std::uint64_t support = vector.support & ~along.support;
  for_each_in(along.support, [&](Unknown i) {
    vector.at[i] = checked_sub(vector.at[i], checked_mul(excess, along.at[i]));
    support |= vector.at[i] != 0 ? bit(i) : 0;
  });
  vector.support = support;
  if (extra == 1 || (extra == 0 && rise == 1)) return;
  std::int64_t factor = extra;
  for (; support != 0 && factor != 1; support &= support - 1) {
    factor = std::gcd(factor, checked_abs(vector.at[lowest(support)]));
  }
  if (factor <= 1) return;
  extra /= factor;
  for_each_in(vector.support, [&](Unknown i) { vector.at[i] /= factor; });
}

/// Follows one ray to where the measured form is zero, and levels the others against that form.
void Simplex::pivot(Unknown index, const Label& label) {
  Vector& along = rays_[index];
  if (slopes_[index] < 0) {
    for_each_in(along.support, [&](Unknown i) { along.at[i] = checked_sub(0, along.at[i]); });
  }
  const std::int64_t rise = std::abs(slopes_[index]);
  level(point_, denominator_, narrowed(scaled_value(label.form)), along, rise);
  moved_ |= along.support;
  for_each_in(sloped_ & ~bit(index), [&](Unknown other) {
    std::int64_t nothing = 0;
    level(rays_[other], nothing, slopes_[other], along, rise);
  });
  labels_[index] = label;
}

Form Simplex::fractional_form() {
  chooser_.reset(size_);
  chooser_.add_column(point_.at.data(), denominator_, false);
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
bool Simplex::cut(egraph::Budget& budget) {
  if (denominator_ == 1) return false;
  budget.spend(kStepsPerCut + std::int64_t{size_} * size_);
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
      reasons |= reasons_of(label);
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
