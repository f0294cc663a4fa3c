// Fingerprints: each term's values at a few points that satisfy the facts.
#pragma once

#include <algorithm>
#include <cstdint>
#include <span>
#include <utility>
#include <vector>

#include "rules/algebra/algebra.h"
#include "rules/prove/facts.h"
#include "rules/prove/linear.h"

namespace shapesat::rules {

/// A set of sample points, one bit each.
using Lanes = std::uint64_t;

/// They refute false claims and suggest true ones; they prove nothing. The points depend on the
/// program alone. Values are computed on first need, and a leaf is drawn together with those
/// that facts tie it to, so other facts cost nothing.
class Samples {
 public:
  static constexpr std::size_t kMostLanes = 64;
  static constexpr std::int64_t kValuesPerStep = 8;

  /// A term's value at each point, and the points at which that is within int64 and its leaves
  /// satisfy the facts.
  struct Values {
    const std::int64_t* at = nullptr;
    Lanes exact = 0;
  };

  Samples(Algebra& algebra, const Facts& facts) : algebra_(algebra), facts_(facts) {}

  /// Call when nodes have gone, or the facts have changed.
  void reset();

  /// Has at least `count` points, some of which may miss the facts.
  void draw(std::size_t count) { count_ = std::max(count_, count); }
  /// Adds a point with these values, which satisfy the facts about them, if there is room.
  void add(std::span<const Assignment> point);

  /// Lasts until a point is added.
  [[nodiscard]] Values values(Id id);
  /// The points at which a condition is false, a sum is negative, or two terms differ.
  [[nodiscard]] Lanes where_false(Id condition);
  [[nodiscard]] Lanes where_negative(const Linear& sum);
  [[nodiscard]] Lanes where_different(Id a, Id b);

  /// How many terms have values, which only `reset` lowers.
  [[nodiscard]] std::size_t row_count() const { return filled_.size(); }
  /// The number of values computed since the last call.
  [[nodiscard]] std::int64_t take_work() { return std::exchange(work_, 0); }

 private:
  struct Row {
    std::int64_t* at = nullptr;
    Lanes inexact = 0;
    /// The lanes before this one are computed.
    std::size_t filled = 0;
  };

  Row& row_of(Id id);
  void fill(Id id);
  void fill_sum(Id id, std::size_t from);
  template <class Combine>
  void fill_fold(Id id, std::size_t from, Combine&& combine);

  [[nodiscard]] std::int64_t pick(Id leaf, std::size_t lane, const Interval& range);
  void draw_leaf(Id leaf);
  void draw_component(Id leaf);
  [[nodiscard]] Lanes satisfy(std::span<const Id> facts, std::size_t from);
  void mend(Id fact, std::size_t lane);
  bool shift(Id difference, bool equality, std::size_t lane);
  void redraw(Id id, std::size_t lane);

  Algebra& algebra_;
  const Facts& facts_;
  std::vector<Row> rows_;
  /// The terms that have a row.
  std::vector<Id> filled_;
  /// The terms, leaves aside, that were computed since their leaves last moved.
  std::vector<Id> computed_;
  egraph::StableStore<std::int64_t> store_;
  std::size_t count_ = 0;
  bool is_mending_ = false;
  std::uint64_t draws_ = 0;
  std::int64_t work_ = 0;
};

}  // namespace shapesat::rules
