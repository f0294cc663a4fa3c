// Takes one binary operator off the top of an n-ary node, in one way or in many.
#pragma once

#include <cstdint>

#include "rules/extract/choices.h"
#include "rules/extract/groups.h"

namespace shapesat::rules {

/// A longer node is cut in two and no more, which keeps the work near to linear.
inline constexpr std::size_t kLongestSearched = 24;

/// The polynomial that `node` compares with 0, or `kNoId` if it is no comparison.
[[nodiscard]] Id tested_polynomial(const Algebra& algebra, Id node);

/// Only the laws of the normal form are used here. What is true of `//` or `min` is for rules.
class Decomposer {
 public:
  Decomposer(Algebra& algebra, Choices& choices) : algebra_(algebra), choices_(choices) {}

  /// Offers, once, the operator for each member that is likely best when nothing is shared.
  void decompose(ClassId id) {
    if (choices_[id].stage != Choices::Stage::Seen) return;
    choices_.start_decomposing(id);
    choices_.each_member(id, [&](Id member) { offer_first(member); });
  }
  /// Offers the other plausible operators.
  void widen(ClassId id);

  // These can throw `Overflow`.

  /// Offers `node` as the sum or difference of these parts.
  void offer_sum(Id node, const Linear& a, const Linear& b);
  /// Offers `node` as `times * part`, plus whatever is left.
  void offer_with(Id node, std::int64_t times, Id part);
  /// Offers `node` as a polynomial multiple of `divisor`, plus whatever is left.
  void offer_factors(Id node, Id divisor);
  /// Offers `node` as `kind` over `some` of its operands and over the others.
  void offer_subset(Id node, std::span<const Id> some);
  /// Offers the comparison `node` as one of `left` with `right`. Their difference must be the
  /// polynomial that it tests, plus 1 if `strict`.
  void offer_comparison(Id node, Id left, Id right, bool strict = false);

 private:
  void offer_first(Id node);
  void offer_others(Id node);
  void first_of_affine(Id node);
  void first_of_sum(Id node);
  void first_of_long_sum(Id node, Linear& linear);
  void first_of_comparison(Id node);
  void first_of_operands(Id node);
  void others_of_sum(Id node);
  void others_of_comparison(Id node);
  void others_of_operands(Id node);
  void others_of_choice(Id node);

  void offer_multiple(Id node, const Linear& linear, Group group);
  void offer_sides(Id node, const Linear& a, const Linear& b);
  bool offer_abs(Id node);

  Algebra& algebra_;
  Choices& choices_;
};

}  // namespace shapesat::rules
