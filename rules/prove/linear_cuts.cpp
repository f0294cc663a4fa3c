#include "rules/prove/linear_cuts.h"

#include <limits>

#include "rules/limits.h"

namespace shapesat::rules::linear {
namespace {

constexpr double kWhole = 4294967296.0;
/// More than rounding can add up to, so that a whole number never reads as just below one.
constexpr std::uint32_t kSlack = 64;
constexpr double kNoCut = std::numeric_limits<double>::infinity();
/// Worse than any real cut.
constexpr std::uint64_t kFreePenalty = std::uint64_t{1} << 56U;

}  // namespace

void CutChooser::reset(Unknown unknowns) {
  unknowns_ = unknowns;
  columns_ = 0;
  fractional_ = 0;
}

void CutChooser::add_column(const std::int64_t* vector, std::int64_t denominator, bool free) {
  std::uint64_t fractional = 0;
  const double unit = (kWhole - 1) / static_cast<double>(denominator);
  for (Unknown i = 0; i < unknowns_; ++i) {
    const std::int64_t rest = vector[i] == 0 ? 0 : floor_mod(vector[i], denominator);
    rows_[i][columns_] = static_cast<std::uint32_t>(static_cast<double>(rest) * unit);
    fractional |= rest != 0 ? bit(i) : 0;
  }
  fractional_ |= fractional;
  if (fractional != 0 || columns_ == 0) free_[columns_++] = free;
}

double CutChooser::shallowness(const Fractions& base, const Move& move) const {
  const auto fraction = [&](std::uint32_t column) {
    return base[column] + static_cast<std::uint32_t>(move.sign) * rows_[move.unknown][column] +
           kSlack;
  };
  if (fraction(0) <= 2 * kSlack) return kNoCut;
  std::uint64_t total = 0;
  for (std::uint32_t column = 1; column < columns_; ++column) {
    total += free_[column] && fraction(column) > 2 * kSlack ? kFreePenalty : fraction(column);
  }
  return static_cast<double>(total) / (kWhole - fraction(0));
}

CutChooser::Move CutChooser::best_move(const Fractions& base, std::uint64_t among) const {
  Move best{.shallowness = kNoCut};
  for (; among != 0; among &= among - 1) {
    for (const int sign : {1, -1}) {
      Move move{lowest(among), sign};
      move.shallowness = shallowness(base, move);
      if (move.shallowness < best.shallowness) best = move;
    }
  }
  return best;
}

void CutChooser::apply(Fractions& base, const Move& move) const {
  for (std::uint32_t column = 0; column < columns_; ++column) {
    base[column] += static_cast<std::uint32_t>(move.sign) * rows_[move.unknown][column];
  }
}

/// Starts from the best single unknown or pair, then adds unknowns for as long as that helps.
Row CutChooser::choose() const {
  Fractions sum{};
  Move first;
  Move next = best_move(sum, fractional_);
  for (std::uint64_t left = fractional_; left != 0; left &= left - 1) {
    for (const int sign : {1, -1}) {
      apply(sum, {lowest(left), sign});
      if (const Move second = best_move(sum, left); second.shallowness < next.shallowness) {
        first = {lowest(left), sign};
        next = second;
      }
      apply(sum, {lowest(left), -sign});
    }
  }
  Row row;
  row.add(first.unknown, first.sign);
  apply(sum, first);
  double reached = kNoCut;
  for (int moves = 0; moves < kMostCutMoves && next.shallowness < reached; ++moves) {
    row.add(next.unknown, next.sign);
    apply(sum, next);
    reached = next.shallowness;
    next = best_move(sum, fractional_);
  }
  return row;
}

}  // namespace shapesat::rules::linear
