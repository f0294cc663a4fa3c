#include "rules/prove/samples.h"

#include <algorithm>
#include <array>
#include <bit>

#include "rules/limits.h"

namespace shapesat::rules {
namespace {

/// How far from zero each lane looks, in bits. 0 draws each variable's scale anew, so that some
/// are small while others are large.
constexpr std::array<unsigned, 16> kScales{2, 4, 0, 3, 9, 1, 5, 0, 12, 3, 0, 4, 2, 6, 0, 16};
constexpr std::array<unsigned, 8> kMixedScales{1, 2, 3, 4, 6, 10, 14, 24};

Lanes lanes_before(std::size_t count) {
  return count == Samples::kMostLanes ? ~Lanes{0} : (Lanes{1} << count) - 1;
}

Lanes lane_if(bool condition, std::size_t lane) { return Lanes{condition ? 1U : 0U} << lane; }

}  // namespace

void Samples::reset() {
  for (const Id id : filled_) rows_[id] = {};
  filled_.clear();
  store_.clear();
  count_ = 0;
  draws_ = 0;
  work_ = 0;
}

/// A value of `range` that fits the leaf's residue, near zero on the scale of the lane.
std::int64_t Samples::pick(Id leaf, std::size_t lane, const Interval& range) {
  const std::uint64_t random = egraph::mix(egraph::mix(1, ++draws_), lane);
  const unsigned scale = kScales[lane % kScales.size()];
  const Wide reach = Wide{1} << (scale != 0 ? scale : kMixedScales[random >> 61U]);
  const Interval allowed = meet(range, {kInt64Min, kInt64Max});
  if (allowed.empty()) return 0;
  const Wide centre = std::clamp<Wide>(0, allowed.low, allowed.high);
  const Interval near = meet(allowed, {centre - reach, centre + reach});
  const auto width = static_cast<std::uint64_t>(near.high - near.low) + 1;
  Wide value = near.low + (((random & 0xFFFFFFFFU) * width) >> 32U);
  const bool has_near_end = allowed.high - centre < (Wide{1} << 40U);
  if (has_near_end && (random >> 32U) % 4 == 0) value = allowed.high;
  const Residue& residue = algebra_.known(leaf).residue;
  if (residue.modulus > 1) {
    value += floor_mod(residue.remainder - value, Wide{residue.modulus});
    if (value > allowed.high) value -= residue.modulus;
  }
  return static_cast<std::int64_t>(std::clamp(value, allowed.low, allowed.high));
}

void Samples::fill_sum(Id id, std::size_t from) {
  Row& row = rows_[id];
  std::fill(row.at + from, row.at + count_, algebra_.value(id));
  const std::span<const Id> terms = algebra_.children(id);
  for (std::size_t i = 0; i < terms.size(); ++i) {
    const std::int64_t* const term = rows_[terms[i]].at;
    const std::int64_t weight = algebra_.weights(id)[i];
    for (std::size_t lane = from; lane < count_; ++lane) {
      std::int64_t part = 0;
      if (__builtin_mul_overflow(term[lane], weight, &part) ||
          __builtin_add_overflow(row.at[lane], part, &row.at[lane])) [[unlikely]] {
        row.inexact |= lane_if(true, lane);
      }
    }
  }
}

/// `combine(total, operand)` updates `total`, and returns whether that overflowed.
template <class Combine>
void Samples::fill_fold(Id id, std::size_t from, Combine&& combine) {
  Row& row = rows_[id];
  const std::span<const Id> operands = algebra_.children(id);
  const std::size_t count = count_;
  const std::int64_t* before = rows_[operands[0]].at;
  for (const Id operand : operands.subspan(operands.size() > 1 ? 1 : 0)) {
    const std::int64_t* const next = rows_[operand].at;
    for (std::size_t lane = from; lane < count; ++lane) {
      std::int64_t total = before[lane];
      if (combine(total, next[lane])) [[unlikely]]
        row.inexact |= lane_if(true, lane);
      row.at[lane] = total;
    }
    before = row.at;
  }
}

Samples::Row& Samples::row_of(Id id) {
  Row& row = rows_[id];
  if (row.at == nullptr) {
    row.at = store_.allocate(kMostLanes).data();
    filled_.push_back(id);
  }
  return row;
}

void Samples::fill(Id id) {
  const Kind kind = algebra_.kind(id);
  if (kind == Kind::Leaf) return facts_.mention(id) ? draw_component(id) : draw_leaf(id);
  Row& row = row_of(id);
  if (is_mending_) computed_.push_back(id);
  const std::size_t from = std::exchange(row.filled, count_);
  const std::span<const Id> children = algebra_.children(id);
  work_ += static_cast<std::int64_t>((count_ - from) * (children.size() + 1));
  row.inexact &= lanes_before(from);
  for (const Id child : children) row.inexact |= rows_[child].inexact;
  const auto exact = [&](auto function) {
    fill_fold(id, from, [&](std::int64_t& a, std::int64_t b) {
      a = function(a, b);
      return false;
    });
  };
  switch (kind) {
    case Kind::Int:
    case Kind::Bool:
      return std::fill(row.at + from, row.at + count_, algebra_.value(id));
    case Kind::Leaf:
      return;
    case Kind::Sum:
      return fill_sum(id, from);
    case Kind::Product:
      return fill_fold(id, from, [](std::int64_t& a, std::int64_t b) {
        return __builtin_mul_overflow(a, b, &a);
      });
    case Kind::Div:
      return fill_fold(id, from, [](std::int64_t& a, std::int64_t b) {
        if (b == -1) return __builtin_sub_overflow(std::int64_t{0}, a, &a);
        a = kValueOf<Op::Div>(a, b);
        return false;
      });
    case Kind::Mod:
      return exact(kValueOf<Op::Mod>);
    case Kind::Min:
    case Kind::And:
      return exact(kValueOf<Op::Min>);
    case Kind::Max:
    case Kind::Or:
      return exact(kValueOf<Op::Max>);
    case Kind::Table:
      return fill_fold(id, from,
                       [op = operator_of(algebra_.head(id))](std::int64_t& a, std::int64_t b) {
                         const Wide value = exact_value<Wide>(op, a, b);
                         a = static_cast<std::int64_t>(value);
                         return !fits_int64(value);
                       });
    case Kind::NonNegative:
      return exact([](std::int64_t a, std::int64_t) { return a >= 0 ? 1 : 0; });
    case Kind::Zero:
    case Kind::Not:
      return exact([](std::int64_t a, std::int64_t) { return a == 0 ? 1 : 0; });
    case Kind::If:
      for (std::size_t lane = from; lane < count_; ++lane) {
        row.at[lane] = rows_[children[rows_[children[0]].at[lane] != 0 ? 1 : 2]].at[lane];
      }
  }
}

Samples::Values Samples::values(Id id) {
  if (rows_.size() <= id) rows_.resize(algebra_.graph().node_count());
  algebra_.post_order(
      id, [&](Id node) { return rows_[node].filled == count_; }, [&](Id node) { fill(node); });
  return {rows_[id].at, ~rows_[id].inexact & lanes_before(count_)};
}

Lanes Samples::where_false(Id condition) {
  const Values truth = values(condition);
  Lanes found = 0;
  for (std::size_t lane = 0; lane < count_; ++lane) found |= lane_if(truth.at[lane] == 0, lane);
  return found & truth.exact;
}

Lanes Samples::where_different(Id a, Id b) {
  const Values left = values(a);
  const Values right = values(b);
  Lanes found = 0;
  for (std::size_t lane = 0; lane < count_; ++lane) {
    found |= lane_if(left.at[lane] != right.at[lane], lane);
  }
  return found & left.exact & right.exact;
}

/// Stops at the first such point.
Lanes Samples::where_negative(const Linear& sum) {
  Lanes candidates = lanes_before(count_);
  for (const Summand& summand : sum.summands) candidates &= values(summand.term).exact;
  for (; candidates != 0; candidates &= candidates - 1) {
    const auto lane = static_cast<std::size_t>(std::countr_zero(candidates));
    Wide total = sum.constant;
    bool overflowed = false;
    for (const Summand& summand : sum.summands) {
      overflowed |= __builtin_add_overflow(
          total, Wide{rows_[summand.term].at[lane]} * summand.weight, &total);
    }
    if (total < 0 && !overflowed) return lane_if(true, lane);
  }
  return 0;
}

void Samples::draw_leaf(Id leaf) {
  Row& row = row_of(leaf);
  work_ += static_cast<std::int64_t>(count_ - row.filled);
  for (; row.filled < count_; ++row.filled) {
    row.at[row.filled] = pick(leaf, row.filled, algebra_.known(leaf).range);
  }
}

void Samples::draw_component(Id leaf) {
  // Only a fact too large to index whole leads to a leaf that was not drawn with it.
  if (is_mending_) return draw_leaf(leaf);
  Component component;
  const bool is_whole = facts_.gather(leaf, kMostSampledFacts, component);
  const std::size_t from = rows_[leaf].filled;
  rows_.resize(std::max<std::size_t>(rows_.size(), algebra_.graph().node_count()));
  if (!is_whole) {
    for (const Id each : component.leaves) {
      if (rows_[each].filled < count_) row_of(each).inexact |= ~lanes_before(rows_[each].filled);
      draw_leaf(each);
    }
    return;
  }
  for (const Id each : component.leaves) draw_leaf(each);
  // In the order in which they were stated, an index is moved before those that it bounds.
  std::ranges::sort(component.facts);
  const Lanes broken = satisfy(as_span(component.facts), from);
  for (const Id each : component.leaves) rows_[each].inexact |= broken;
}

void Samples::add(std::span<const Assignment> point) {
  if (count_ == kMostLanes || count_ == 0) return;
  for (const Assignment& assignment : point) static_cast<void>(values(assignment.leaf));
  for (const Assignment& assignment : point) {
    Row& row = rows_[assignment.leaf];
    row.at[count_] = assignment.value;
    row.inexact &= lanes_before(count_);
    row.filled = count_ + 1;
  }
  ++count_;
}

/// Moves the points from lane `from` on. Returns those at which a fact is still not true.
Lanes Samples::satisfy(std::span<const Id> facts, std::size_t from) {
  const Lanes fresh = lanes_before(count_) & ~lanes_before(from);
  const auto forget_computed = [&] {
    for (const Id id : computed_) rows_[id].filled = std::min(rows_[id].filled, from);
    computed_.clear();
  };
  is_mending_ = true;
  Lanes broken = fresh;
  const std::int64_t most_work = work_ + kMostMendingWork;
  for (int round = 0; round <= kMendingRounds && broken != 0; ++round) {
    if (work_ > most_work) round = kMendingRounds;
    broken = 0;
    for (const Id fact : facts) {
      const Lanes failing = (where_false(fact) | ~values(fact).exact) & fresh;
      broken |= failing;
      if (failing == 0 || round == kMendingRounds || work_ > most_work) continue;
      for (Lanes left = failing; left != 0; left &= left - 1) {
        mend(fact, static_cast<std::size_t>(std::countr_zero(left)));
      }
      forget_computed();
    }
  }
  // They are computed again, to take over the broken points from their leaves.
  if (broken != 0) forget_computed();
  computed_.clear();
  is_mending_ = false;
  return broken;
}

/// Changes a point so that it may satisfy `fact`, whose values must be up to date.
void Samples::mend(Id fact, std::size_t lane) {
  const std::span<const Id> children = algebra_.children(fact);
  Id target = fact;
  if (algebra_.kind(fact) == Kind::Or) target = children[(++draws_ + lane) % children.size()];
  const Kind kind = algebra_.kind(target);
  const bool compares = kind == Kind::NonNegative || kind == Kind::Zero;
  if (compares && shift(algebra_.children(target)[0], kind == Kind::Zero, lane)) return;
  redraw(target, lane);
}

/// Moves one variable that is a summand of `difference`, so that the sum reaches zero.
bool Samples::shift(Id difference, bool equality, std::size_t lane) {
  if (algebra_.kind(difference) != Kind::Sum) return false;
  const std::span<const Id> terms = algebra_.children(difference);
  const Wide total = rows_[difference].at[lane];
  // Lowering a variable comes first: it is most often an index that has passed its extent.
  for (const bool lowering : {true, false}) {
    for (std::size_t i = terms.size(); i-- > 0;) {
      const Wide weight = algebra_.weights(difference)[i];
      if (algebra_.kind(terms[i]) != Kind::Leaf || ((weight < 0) == (total < 0)) != lowering)
        continue;
      if (equality && total % weight != 0) continue;
      std::int64_t& value = rows_[terms[i]].at[lane];
      const Wide edge =
          weight < 0 ? value + floor_div(total, -weight) : value - floor_div(total, weight);
      const Interval wanted{weight < 0 && !equality ? kInt64Min : edge,
                            weight > 0 && !equality ? kInt64Max : edge};
      const Interval allowed =
          meet(meet(wanted, algebra_.known(terms[i]).range), {kInt64Min, kInt64Max});
      if (allowed.empty()) continue;
      value = pick(terms[i], lane, allowed);
      return true;
    }
  }
  return false;
}

/// Draws again one leaf below `id`.
void Samples::redraw(Id id, std::size_t lane) {
  while (!algebra_.children(id).empty()) {
    const std::span<const Id> children = algebra_.children(id);
    const std::size_t chosen = egraph::mix(++draws_, lane) % children.size();
    id = children[algebra_.is_literal(children[chosen]) ? (chosen + 1) % children.size() : chosen];
  }
  if (algebra_.kind(id) != Kind::Leaf) return;
  rows_[id].at[lane] = pick(id, lane + draws_, algebra_.known(id).range);
}

}  // namespace shapesat::rules
