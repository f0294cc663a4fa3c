// Fingerprints: each term's values at a few points that satisfy the facts.
#pragma once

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
/// program alone, and values are computed on first need.
class Samples {
 public:
  static constexpr std::size_t kMostLanes = 64;
  static constexpr std::int64_t kValuesPerStep = 8;

  /// A term's value at each point, and the points at which that is within int64.
  struct Values {
    const std::int64_t* at = nullptr;
    Lanes exact = 0;
  };

  Samples(Algebra& algebra, const Facts& facts) : algebra_(algebra), facts_(facts) {}

  /// Call when the algebra is reset, or the facts have changed.
  void reset();

  /// Draws points until there are `count`, some of which may miss the facts.
  void draw(std::size_t count);
  /// Adds a point with these values, if there is room.
  void add(std::span<const Assignment> point);
  /// The points that satisfy the facts.
  [[nodiscard]] Lanes usable() const { return usable_; }

  /// Lasts until a point is added.
  [[nodiscard]] Values values(Id id);
  /// The usable points at which a condition is false, a sum is negative, or two terms differ.
  [[nodiscard]] Lanes where_false(Id condition);
  [[nodiscard]] Lanes where_negative(const Linear& sum);
  [[nodiscard]] Lanes where_different(Id a, Id b);

  /// How many terms have values, which only `reset` lowers.
  [[nodiscard]] std::size_t row_count() const { return computed_.size() + drawn_.size(); }
  /// The number of values computed since the last call.
  [[nodiscard]] std::int64_t take_work() { return std::exchange(work_, 0); }

 private:
  struct Row {
    std::int64_t* at = nullptr;
    Lanes overflowed = 0;
    /// The lanes before this one are computed.
    std::size_t filled = 0;
  };

  void fill(Id id);
  void fill_sum(Id id, std::size_t from);
  template <class Combine>
  void fill_fold(Id id, std::size_t from, Combine&& combine);
  void forget_from(std::size_t lane);

  [[nodiscard]] std::int64_t pick(Id leaf, std::size_t lane, const Interval& range);
  void satisfy_facts(std::size_t from, bool may_redraw);
  void mend(Id fact, std::size_t lane, bool may_redraw);
  bool shift(Id difference, bool equality, std::size_t lane);
  void redraw(Id id, std::size_t lane);

  Algebra& algebra_;
  const Facts& facts_;
  std::vector<Row> rows_;
  /// The terms, leaves aside, that have a row.
  std::vector<Id> computed_;
  /// The leaves that have one.
  std::vector<Id> drawn_;
  egraph::StableStore<std::int64_t> store_;
  std::size_t count_ = 0;
  Lanes usable_ = 0;
  std::uint64_t draws_ = 0;
  std::int64_t work_ = 0;
};

}  // namespace shapesat::rules
