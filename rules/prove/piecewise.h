// Exact evaluation of terms in one variable, for all its values at once.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "egraph/id_map.h"
#include "rules/algebra/algebra.h"

namespace shapesat::rules {

/// Where the variable is `period * q + row`, for `q` from `first` to `last`, the term is
/// `slope * q + offset`.
struct Piece {
  std::int64_t first = 0;
  std::int64_t last = 0;
  std::int64_t slope = 0;
  std::int64_t offset = 0;
  std::int64_t row = 0;

  [[nodiscard]] Wide at(std::int64_t q) const { return Wide{slope} * q + offset; }
};

/// A term's value over the variable's whole range. The pieces are sorted by row, then by `q`.
struct Profile {
  std::int64_t period = 1;
  std::span<const Piece> pieces;
};

/// Sums, `min`, `max`, conditions and division by literals keep a term of one variable linear on
/// each of a few pieces of each residue class. That decides any claim about it, with no search.
/// Of the facts, only the variable's range is used.
class Piecewise {
 public:
  explicit Piecewise(const Algebra& algebra) : algebra_(algebra) {}

  /// Call when nodes have gone.
  void reset();

  /// Nothing if the term is not of that kind, or needs too many pieces. Lasts until `reset`.
  [[nodiscard]] std::optional<Profile> profile(Id id);
  /// The same for a sum whose summands all have the same one leaf.
  [[nodiscard]] std::optional<Profile> profile(const Linear& sum);

  /// The least and greatest value.
  [[nodiscard]] static Interval range(const Profile& profile);
  /// How many pieces are held, which only `reset` lowers.
  [[nodiscard]] std::size_t piece_count() const { return piece_count_; }
  /// The number of pieces made since the last call.
  [[nodiscard]] std::int64_t take_work() { return std::exchange(work_, 0); }

 private:
  /// A period of 0 marks a term that was not tried yet, and -1 one that has no profile.
  static constexpr Profile kUntried{0, {}};
  static constexpr Profile kTooComplex{-1, {}};

  void follow_range_of(Id leaf);
  Profile compute(Id id);
  Profile of_sum(std::int64_t constant, std::span<const Summand> summands);
  Profile of_extremum(std::span<const Id> operands, bool least);
  Profile of_choice(std::span<const Id> operands);
  Profile quotient(Profile dividend, std::int64_t divisor);
  Profile truncated_quotient(const Profile& dividend, std::int64_t divisor);
  Profile sign_test(const Profile& operand, bool equality);
  Profile line(Id leaf, std::int64_t slope, std::int64_t offset);
  Profile of_operand(Id operand, Id sibling);
  Profile lifted(const Profile& profile, std::int64_t period);

  template <class Combine>
  Profile zip(Profile a, Profile b, Combine&& combine);
  void split_by_sign(const Piece& where, Wide slope, Wide offset, Piece negative, Piece otherwise);
  void emit(const Piece& piece);
  Profile finish(std::int64_t period);

  const Algebra& algebra_;
  egraph::IdMap<Profile> profiles_{kUntried};
  /// By leaf: the range that its profiles cover.
  egraph::IdMap<std::optional<Interval>> domains_;
  std::vector<Piece> building_;
  egraph::StableStore<Piece> store_;
  std::size_t piece_count_ = 0;
  std::int64_t work_ = 0;
};

}  // namespace shapesat::rules
