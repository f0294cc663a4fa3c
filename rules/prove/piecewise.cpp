#include "rules/prove/piecewise.h"

#include <algorithm>
#include <numeric>

#include "rules/limits.h"

namespace shapesat::rules {
namespace {

Wide floor_quotient(Wide a, Wide b) {
  if (b == 1) return a;
  if (!fits_int64(a) || !fits_int64(b) || b < 0) return floor_div(a, b);
  return floor_div(static_cast<std::int64_t>(a), static_cast<std::int64_t>(b));
}

Wide ceil_quotient(Wide a, Wide b) { return -floor_quotient(-a, b); }

std::int64_t narrow(Wide value) {
  if (!fits_int64(value)) throw Overflow{};
  return static_cast<std::int64_t>(value);
}

Piece level(const Piece& where, std::int64_t value) {
  return {where.first, where.last, 0, value, where.row};
}

Piece within(Piece piece, const Piece& where) {
  piece.first = where.first;
  piece.last = where.last;
  return piece;
}

Wide step_count(const Piece& piece, std::int64_t divisor) {
  const Wide rise = piece.at(piece.last) - piece.at(piece.first);
  const Wide length = Wide{piece.last} - piece.first;
  if (length < kMostStairs) return length;
  return (rise < 0 ? -rise : rise) < kMostStairs * divisor ? kMostStairs - 1 : kMostStairs;
}

}  // namespace

void Piecewise::reset() {
  profiles_.clear();
  domains_.clear();
  store_.clear();
  piece_count_ = 0;
  work_ = 0;
}

void Piecewise::emit(const Piece& piece) {
  if (!building_.empty()) {
    Piece& last = building_.back();
    if (last.row == piece.row) {
      const bool same_line = last.slope == piece.slope && last.offset == piece.offset;
      if (same_line || (piece.first == piece.last && last.at(piece.last) == piece.at(piece.last))) {
        last.last = piece.last;
        return;
      }
      if (last.first == last.last && last.at(last.last) == piece.at(last.last)) {
        last = {last.first, piece.last, piece.slope, piece.offset, piece.row};
        return;
      }
    }
  }
  building_.push_back(piece);
}

Profile Piecewise::finish(std::int64_t period) {
  work_ += static_cast<std::int64_t>(building_.size());
  piece_count_ += building_.size();
  Profile done = kTooComplex;
  if (building_.size() <= kMostPieces) done = {period, {store_.copy(building_), building_.size()}};
  building_.clear();
  return done;
}

Profile Piecewise::line(Id leaf, std::int64_t slope, std::int64_t offset) {
  const Interval range = meet(algebra_.known(leaf).range, {kInt64Min, kInt64Max});
  emit({narrow(range.low), narrow(range.high), slope, offset, 0});
  return finish(1);
}

Profile Piecewise::lifted(const Profile& profile, std::int64_t period) {
  if (profile.period == period) return profile;
  const std::int64_t times = period / profile.period;
  for (std::int64_t shift = 0; shift < times; ++shift) {
    for (const Piece& piece : profile.pieces) {
      const Wide first = ceil_quotient(Wide{piece.first} - shift, times);
      const Wide last = floor_quotient(Wide{piece.last} - shift, times);
      if (first > last) continue;
      emit({narrow(first), narrow(last), checked_mul(piece.slope, times), narrow(piece.at(shift)),
            piece.row + shift * profile.period});
    }
  }
  return finish(period);
}

/// Calls `combine` with both profiles' pieces, cut to the same stretches.
template <class Combine>
Profile Piecewise::zip(Profile a, Profile b, Combine&& combine) {
  if (a.period < 0 || b.period < 0) return kTooComplex;
  if (a.period != b.period) {
    const std::int64_t period = std::lcm(a.period, b.period);
    if (period > kLongestPeriod) return kTooComplex;
    a = lifted(a, period);
    return zip(a, lifted(b, period), combine);
  }
  auto left = a.pieces.begin();
  auto right = b.pieces.begin();
  while (left != a.pieces.end() && right != b.pieces.end()) {
    const Piece where{std::max(left->first, right->first), std::min(left->last, right->last)};
    combine(within(*left, where), within(*right, where));
    if (left->last == where.last) ++left;
    if (right->last == where.last) ++right;
  }
  return finish(a.period);
}

/// Emits `negative` where `slope * q + offset < 0`, and `otherwise` on the rest of `where`.
void Piecewise::split_by_sign(const Piece& where, Wide slope, Wide offset, Piece negative,
                              Piece otherwise) {
  const bool starts_negative = narrow(slope) * Wide{where.first} + offset < 0;
  const bool ends_negative = slope * where.last + offset < 0;
  Piece& head = starts_negative ? negative : otherwise;
  if (starts_negative == ends_negative) return emit(head);
  Piece& tail = starts_negative ? otherwise : negative;
  head.last =
      narrow(starts_negative ? ceil_quotient(-offset, slope) - 1 : floor_quotient(offset, -slope));
  tail.first = head.last + 1;
  emit(head);
  emit(tail);
}

Profile Piecewise::of_operand(Id operand, Id sibling) {
  if (!algebra_.is_literal(operand)) return profiles_[operand];
  return line(algebra_.known(sibling).only_leaf, 0, algebra_.value(operand));
}

Profile Piecewise::of_sum(std::int64_t constant, std::span<const Summand> summands) {
  const Profile first = profiles_[summands[0].term];
  if (first.period < 0) return kTooComplex;
  for (Piece piece : first.pieces) {
    piece.slope = checked_mul(piece.slope, summands[0].weight);
    piece.offset = checked_add(checked_mul(piece.offset, summands[0].weight), constant);
    building_.push_back(piece);
  }
  Profile total = finish(first.period);
  for (const Summand& summand : summands.subspan(1)) {
    total = zip(total, profiles_[summand.term], [&](Piece a, const Piece& b) {
      a.slope = checked_add(a.slope, checked_mul(b.slope, summand.weight));
      a.offset = checked_add(a.offset, checked_mul(b.offset, summand.weight));
      emit(a);
    });
  }
  return total;
}

Profile Piecewise::of_extremum(std::span<const Id> operands, bool least) {
  const Id varying = algebra_.is_literal(operands[0]) ? operands[1] : operands[0];
  Profile best = of_operand(operands[0], varying);
  for (const Id operand : operands.subspan(1)) {
    best = zip(best, of_operand(operand, varying), [&](const Piece& a, const Piece& b) {
      split_by_sign(a, Wide{a.slope} - b.slope, Wide{a.offset} - b.offset, least ? a : b,
                    least ? b : a);
    });
  }
  return best;
}

/// `c * a + (1 - c) * b`, for a condition `c` that is 0 or 1 on each piece.
Profile Piecewise::of_choice(std::span<const Id> operands) {
  const Id varying =
      *std::ranges::find_if(operands, [&](Id id) { return !algebra_.is_literal(id); });
  const Profile condition = sign_test(of_operand(operands[0], varying), true);
  const auto masked = [&](Id arm, std::int64_t is_zero) {
    return zip(condition, of_operand(arm, varying), [&](const Piece& test, const Piece& value) {
      emit(test.at(test.first) == is_zero ? value : level(value, 0));
    });
  };
  const Profile then = masked(operands[1], 0);
  return zip(then, masked(operands[2], 1), [&](Piece a, const Piece& b) {
    a.slope = checked_add(a.slope, b.slope);
    a.offset = checked_add(a.offset, b.offset);
    emit(a);
  });
}

/// `operand == 0` or `operand >= 0`.
Profile Piecewise::sign_test(const Profile& operand, bool equality) {
  if (operand.period < 0) return kTooComplex;
  for (const Piece& piece : operand.pieces) {
    if (!equality) {
      split_by_sign(piece, piece.slope, piece.offset, level(piece, 0), level(piece, 1));
      continue;
    }
    const Wide root =
        piece.slope == 0 ? piece.first : floor_quotient(-Wide{piece.offset}, piece.slope);
    if (root < piece.first || root > piece.last || piece.at(narrow(root)) != 0) {
      emit(level(piece, 0));
    } else if (piece.slope == 0) {
      emit(level(piece, 1));
    } else {
      const std::int64_t q = narrow(root);
      if (q > piece.first) emit({piece.first, q - 1, 0, 0, piece.row});
      emit({q, q, 0, 1, piece.row});
      if (q < piece.last) emit({q + 1, piece.last, 0, 0, piece.row});
    }
  }
  return finish(operand.period);
}

Profile Piecewise::quotient(Profile dividend, std::int64_t divisor) {
  if (dividend.period < 0 || divisor <= 0) return kTooComplex;
  std::int64_t times = 1;
  for (const Piece& piece : dividend.pieces) {
    if (piece.slope % divisor == 0 || step_count(piece, divisor) < kMostStairs) continue;
    const std::int64_t needed = divisor / std::gcd(divisor, checked_abs(piece.slope));
    if (needed > kLongestPeriod) return kTooComplex;
    times = std::lcm(times, needed);
    if (times * dividend.period > kLongestPeriod) return kTooComplex;
  }
  dividend = lifted(dividend, dividend.period * times);
  for (const Piece& piece : dividend.pieces) {
    if (piece.slope % divisor == 0) {
      emit({piece.first, piece.last, piece.slope / divisor, floor_div(piece.offset, divisor),
            piece.row});
      continue;
    }
    for (Piece step = piece; building_.size() <= kMostPieces; step.first = step.last + 1) {
      const Wide value = floor_quotient(piece.at(step.first), divisor);
      const Wide room = piece.slope > 0 ? (value + 1) * divisor - 1 - piece.offset
                                        : piece.offset - value * divisor;
      step.last =
          narrow(std::min<Wide>(piece.last, floor_quotient(room, checked_abs(piece.slope))));
      emit(level(step, narrow(value)));
      if (step.last == piece.last) break;
    }
  }
  return dividend.period < 0 ? kTooComplex : finish(dividend.period);
}

/// C's quotient is that of a negative dividend after it is raised by all but one of the divisor.
Profile Piecewise::truncated_quotient(const Profile& dividend, std::int64_t divisor) {
  if (dividend.period < 0 || divisor == 0) return kTooComplex;
  const std::int64_t size = checked_abs(divisor);
  for (const Piece& piece : dividend.pieces) {
    Piece raised = piece;
    raised.offset = checked_add(piece.offset, size - 1);
    split_by_sign(piece, piece.slope, piece.offset, raised, piece);
  }
  const Profile whole = quotient(finish(dividend.period), size);
  if (divisor > 0 || whole.period < 0) return whole;
  for (const Piece& piece : whole.pieces) {
    emit({piece.first, piece.last, checked_sub(0, piece.slope), checked_sub(0, piece.offset),
          piece.row});
  }
  return finish(whole.period);
}

Profile Piecewise::compute(Id id) {
  const std::span<const Id> children = algebra_.children(id);
  const Kind kind = algebra_.kind(id);
  if (kind == Kind::Leaf) {
    const Interval& range = algebra_.known(id).range;
    const bool is_variable = !algebra_.known(id).nonlinear;
    return is_variable || (fits_int64(range.low) && fits_int64(range.high)) ? line(id, 1, 0)
                                                                            : kTooComplex;
  }
  if (algebra_.known(id).leaves == 0) return kTooComplex;
  switch (kind) {
    case Kind::Sum: {
      Linear sum;
      for (std::size_t i = 0; i < children.size(); ++i) {
        sum.summands.push_back({children[i], algebra_.weights(id)[i]});
      }
      return of_sum(algebra_.value(id), as_span(sum.summands));
    }
    case Kind::Div:
    case Kind::Mod:
    case Kind::Table: {
      const Op op = operator_of(algebra_.head(id));
      if (!algebra_.is_literal(children[1]) || (kind == Kind::Table && !truncates(op)))
        return kTooComplex;
      const std::int64_t divisor = algebra_.value(children[1]);
      const Profile whole = kind == Kind::Table
                                ? truncated_quotient(profiles_[children[0]], divisor)
                                : quotient(profiles_[children[0]], divisor);
      if (kind == Kind::Div || op == Op::TruncDiv) return whole;
      return zip(profiles_[children[0]], whole, [&](Piece a, const Piece& b) {
        a.slope = checked_sub(a.slope, checked_mul(b.slope, divisor));
        a.offset = checked_sub(a.offset, checked_mul(b.offset, divisor));
        emit(a);
      });
    }
    case Kind::If:
      return of_choice(children);
    case Kind::NonNegative:
    case Kind::Zero:
    case Kind::Not:
      return sign_test(profiles_[children[0]], kind != Kind::NonNegative);
    case Kind::Product:
      return kTooComplex;
    default:
      return of_extremum(children, kind == Kind::Min || kind == Kind::And);
  }
}

/// Profiles are combined piece by piece, so all those of a leaf must cover the same values. Any
/// merge can narrow a leaf, and so its range is compared at each use.
void Piecewise::follow_range_of(Id leaf) {
  const Interval range = algebra_.known(leaf).range;
  if (domains_[leaf] == range) return;
  if (domains_[leaf]) profiles_.clear();
  domains_.set(leaf, range);
}

std::optional<Profile> Piecewise::profile(Id id) {
  const Id leaf = algebra_.known(id).only_leaf;
  if (leaf == kNoId) return std::nullopt;
  follow_range_of(leaf);
  algebra_.post_order(
      id, [&](Id node) { return profiles_[node].period != 0 || algebra_.is_literal(node); },
      [&](Id node) {
        try {
          profiles_.set(node, compute(node));
        } catch (const Overflow&) {
          building_.clear();
          profiles_.set(node, kTooComplex);
        }
      });
  if (profiles_[id].period < 0) return std::nullopt;
  return profiles_[id];
}

std::optional<Profile> Piecewise::profile(const Linear& sum) {
  for (const Summand& summand : sum.summands) {
    if (!profile(summand.term)) return std::nullopt;
  }
  try {
    const Profile total = of_sum(sum.constant, as_span(sum.summands));
    if (total.period > 0) return total;
  } catch (const Overflow&) {
    building_.clear();
  }
  return std::nullopt;
}

Interval Piecewise::range(const Profile& profile) {
  Wide low = profile.pieces[0].at(profile.pieces[0].first);
  Wide high = low;
  for (const Piece& piece : profile.pieces) {
    const Wide first = piece.at(piece.first);
    const Wide last = piece.at(piece.last);
    low = std::min({low, first, last});
    high = std::max({high, first, last});
  }
  return Interval::saturated(low, high);
}

}  // namespace shapesat::rules
