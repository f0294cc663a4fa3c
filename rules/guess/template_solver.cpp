#include "rules/guess/template_solver.h"

#include <algorithm>

#include "rules/limits.h"

namespace shapesat::rules {
namespace {

using Role = TemplateVariant::Role;

/// Inputs and targets stay below `kLargest`, and every computed value within `kUnbounded`, which
/// also stands for no bound. So no sum overflows.
constexpr std::int64_t kLargest = std::int64_t{1} << 40U;
constexpr std::int64_t kUnbounded = std::int64_t{1} << 60U;
/// How far along a piece without an end its last point lies.
constexpr std::int64_t kFar = 1 << 20U;
constexpr std::int64_t kThoroughScales = 12;

bool is_large(Wide value) { return value > kLargest || value < -kLargest; }

std::int64_t bounded(Wide value) {
  return static_cast<std::int64_t>(std::clamp<Wide>(value, -kUnbounded, kUnbounded));
}

/// Keeps only the two ends of each run of points with one value.
template <class Points>
void thin_plateaus(Points& points) {
  std::size_t kept = 1;
  for (std::size_t i = 1; i < points.size(); ++i) {
    const std::int64_t value = points[i].second;
    const bool is_inside =
        i + 1 < points.size() && points[kept - 1].second == value && points[i + 1].second == value;
    if (!is_inside) points[kept++] = points[i];
  }
  points.resize(kept);
}

}  // namespace

bool TemplateSolver::aim_at(const Profile& profile, bool thorough) {
  points_.clear();
  for (const Piece& piece : profile.pieces) {
    std::int64_t first = piece.first;
    std::int64_t last = piece.last;
    if (is_large(first) && is_large(last) && (first < 0) == (last < 0)) return false;
    if (is_large(first)) first = std::min<std::int64_t>(last, 0) - kFar;
    if (is_large(last)) last = std::max<std::int64_t>(first, 0) + kFar;
    for (const std::int64_t q :
         {first, std::min(first + 1, last), std::max(last - 1, first), last}) {
      if (is_large(piece.at(q))) return false;
      points_.emplace_back(q * profile.period + piece.row, static_cast<std::int64_t>(piece.at(q)));
    }
  }
  std::ranges::sort(points_);
  points_.erase(std::ranges::unique(points_).begin(), points_.end());
  // A long period gives many points, even where the term takes few values.
  if (points_.size() > kMostPoints) thin_plateaus(points_);
  count_ = points_.size();
  if (count_ > kMostPoints) return false;
  for (std::size_t i = 0; i < count_; ++i) std::tie(inputs_[i], target_[i]) = points_[i];
  choose_candidates(profile, thorough);
  return true;
}

void TemplateSolver::choose_candidates(const Profile& profile, bool thorough) {
  for (std::vector<std::int64_t>& values : candidates_) values.clear();
  const auto offer = [&](Role role, std::int64_t value) {
    std::vector<std::int64_t>& values = candidates_[static_cast<std::size_t>(role)];
    const bool is_full = values.size() >= kMostTemplateCandidates * (thorough ? 3 : 1);
    if (is_full || (role == Role::Scale && value < 2)) return;
    if (std::ranges::find(values, value) == values.end()) values.push_back(value);
  };
  bool endless_slope = false;
  for (const Piece& piece : profile.pieces) {
    if (piece.slope == 0 || is_large(piece.slope) || piece.first == piece.last) continue;
    const std::int64_t slope = std::abs(piece.slope);
    endless_slope |= is_large(piece.last);
    offer(Role::Scale, slope > profile.period ? slope / profile.period : profile.period / slope);
  }
  std::optional<std::int64_t> previous;
  for (std::size_t i = 1; i < count_; ++i) {
    if (target_[i] == target_[i - 1] || inputs_[i] != inputs_[i - 1] + 1) continue;
    offer(Role::Threshold, inputs_[i]);
    offer(Role::Threshold, inputs_[i - 1]);
    if (!endless_slope) offer(Role::Scale, inputs_[i] - previous.value_or(0));
    previous = inputs_[i];
  }
  for (std::int64_t scale = 2; thorough && scale <= kThoroughScales; ++scale)
    offer(Role::Scale, scale);
  const auto [least, greatest] = std::ranges::minmax(std::span(target_).first(count_));
  for (const std::int64_t level : {least, greatest, -least, -greatest}) offer(Role::Level, level);
}

const TemplateSolver::Row& TemplateSolver::evaluate(std::size_t node) {
  const TemplateVariant::Node& here = variant_->nodes[node];
  if (here.op == Op::Var) return inputs_;
  Row& row = rows_[node];
  work_ += static_cast<std::int64_t>(count_);
  if (here.op == Op::Int) {
    std::fill_n(
        row.begin(), count_,
        here.unknown < 0 ? bounded(here.number) : values_[static_cast<std::size_t>(here.unknown)]);
    return row;
  }
  const Row& a = evaluate(here.operands[0]);
  const Row& b = arity(here.op) > 1 ? evaluate(here.operands[1]) : a;
  const Row& c = arity(here.op) > 2 ? evaluate(here.operands[2]) : a;
  // Of bounded values, only a product can leave int64.
  with_entry(here.op, [&](auto& entry) {
    for (std::size_t i = 0; i < count_; ++i) {
      row[i] = here.op == Op::Mul ? bounded(Wide{a[i]} * b[i])
                                  : bounded(call_column(entry.value, a[i], b[i], c[i]));
    }
  });
  return row;
}

bool TemplateSolver::fit_literal(std::size_t node, const Row& low, const Row& high, Lean lean) {
  std::int64_t least = -kUnbounded;
  std::int64_t greatest = kUnbounded;
  for (std::size_t i = 0; i < count_ && least <= greatest; ++i) {
    least = std::max(least, low[i]);
    greatest = std::min(greatest, high[i]);
  }
  if (least > greatest) return false;
  std::int64_t value = lean == Lean::Low ? least : greatest;
  if (lean == Lean::Zero || value == kUnbounded || value == -kUnbounded)
    value = std::clamp<std::int64_t>(0, least, greatest);
  values_[static_cast<std::size_t>(variant_->nodes[node].unknown)] = value;
  return true;
}

/// The simpler operand goes as close to the target as it can without crossing it. The other one
/// must then reach the target wherever the first does not.
bool TemplateSolver::fit_extremum(const TemplateVariant::Node& node, const Row& low,
                                  const Row& high, Lean lean) {
  const bool least = node.op == Op::Min;
  std::size_t first = node.operands[0];
  std::size_t second = node.operands[1];
  if (variant_->nodes[second].op == Op::Int || !variant_->nodes[second].open)
    std::swap(first, second);
  Row other;
  std::fill_n(other.begin(), count_, least ? kUnbounded : -kUnbounded);
  if (!(least ? fit(first, low, other, Lean::Low) : fit(first, other, high, Lean::High)))
    return false;
  const Row& reached = evaluate(first);
  for (std::size_t i = 0; i < count_; ++i) {
    if (least ? reached[i] > high[i] : reached[i] < low[i]) other[i] = least ? high[i] : low[i];
  }
  return least ? fit(second, low, other, lean) : fit(second, other, high, lean);
}

bool TemplateSolver::fit_choice(const TemplateVariant::Node& node, const Row& low, const Row& high,
                                Lean lean) {
  const Row& condition = evaluate(node.operands[0]);
  Row arm_low;
  Row arm_high;
  for (const std::size_t arm : {2U, 1U}) {
    for (std::size_t i = 0; i < count_; ++i) {
      const bool taken = (condition[i] != 0) == (arm == 1);
      arm_low[i] = taken ? low[i] : -kUnbounded;
      arm_high[i] = taken ? high[i] : kUnbounded;
    }
    if (!fit(node.operands[arm], arm_low, arm_high, lean)) return false;
  }
  return true;
}

/// One operand is open, and the other is known.
bool TemplateSolver::fit_arithmetic(const TemplateVariant::Node& node, const Row& low,
                                    const Row& high, Lean lean) {
  const std::size_t open = variant_->nodes[node.operands[0]].open ? 0 : 1;
  const Row& known = evaluate(node.operands[1 - open]);
  const bool reversed = node.op == Op::Sub && open == 1;
  Row inner_low;
  Row inner_high;
  for (std::size_t i = 0; i < count_; ++i) {
    Wide least = low[i];
    Wide greatest = high[i];
    if (node.op == Op::Div) {
      least *= known[i];
      greatest = (greatest + 1) * known[i] - 1;
    } else if (node.op == Op::Mul) {
      least = -floor_div(-low[i], known[i]);
      greatest = floor_div(high[i], known[i]);
    } else {
      const std::int64_t shift = node.op == Op::Sub && open == 0 ? known[i] : -known[i];
      least += shift;
      greatest += shift;
    }
    const std::int64_t from = low[i] == -kUnbounded ? -kUnbounded : bounded(least);
    const std::int64_t to = high[i] == kUnbounded ? kUnbounded : bounded(greatest);
    inner_low[i] = reversed ? -to : from;
    inner_high[i] = reversed ? -from : to;
  }
  return fit(node.operands[open], inner_low, inner_high,
             reversed ? static_cast<Lean>(-static_cast<int>(lean)) : lean);
}

bool TemplateSolver::fit(std::size_t node, const Row& low, const Row& high, Lean lean) {
  const TemplateVariant::Node& here = variant_->nodes[node];
  work_ += static_cast<std::int64_t>(count_);
  if (!here.open) {
    const Row& values = evaluate(node);
    for (std::size_t i = 0; i < count_; ++i) {
      if (values[i] < low[i] || values[i] > high[i]) return false;
    }
    return true;
  }
  switch (here.op) {
    case Op::Int:
      return fit_literal(node, low, high, lean);
    case Op::Min:
    case Op::Max:
      return fit_extremum(here, low, high, lean);
    case Op::If:
      return fit_choice(here, low, high, lean);
    default:
      return fit_arithmetic(here, low, high, lean);
  }
}

bool TemplateSolver::enumerate(std::size_t unknown) {
  if (unknown == variant_->unknowns.size())
    return fit(variant_->nodes.size() - 1, target_, target_, Lean::Zero);
  const Role role = variant_->unknowns[unknown];
  if (role == Role::Solved) return enumerate(unknown + 1);
  return std::ranges::any_of(candidates_[static_cast<std::size_t>(role)], [&](std::int64_t value) {
    values_[unknown] = value;
    return work_ < kMostTemplateWork && enumerate(unknown + 1);
  });
}

std::optional<std::span<const std::int64_t>> TemplateSolver::solve(const TemplateVariant& variant) {
  variant_ = &variant;
  values_.assign(variant.unknowns.size(), 0);
  if (!enumerate(0)) return std::nullopt;
  return values_;
}

}  // namespace shapesat::rules
