// The operators of the normal form.
#pragma once

#include <cstdint>

#include "rules/term/operators.h"

namespace shapesat::rules {

/// Associativity and commutativity cannot be rules, so sums, products, `min`, `max`, `and` and
/// `or` are flat nodes with their operands sorted by id, and a literal last. Very long operands are
/// left nested, so a reader must give a nested node its ordinary meaning.
enum class Kind : std::uint8_t {
  /// `value`.
  Int,
  /// `value` is 0 or 1.
  Bool,
  /// The plain term `value`: a variable, or a term that has no normal form within int64.
  Leaf,
  /// `value + weights[0] * children[0] + ...`, with no zero weight and no literal child.
  Sum,
  /// Two or more factors, which may repeat. It has no coefficient.
  Product,
  /// Floor division, made total: `a // 0` is 0 and `a % 0` is `a`.
  Div,
  Mod,
  /// Two or more distinct operands, at most one of them a literal. `abs(a)` is `max(a, -a)`.
  Min,
  Max,
  /// An operator that is known by its entry in the table, and by rules: C's divisions, calls, the
  /// flat `&`, `|` and `^`, and `1 << k`. Other shifts multiply or divide by that power.
  Table,
  /// Condition, then, else. The condition is never a `Not`.
  If,
  /// `children[0] >= 0`, whose weights have no common factor.
  NonNegative,
  /// `children[0] == 0`, whose weights have no common factor and start with a positive one.
  Zero,
  /// Never of a `NonNegative`, whose negation is another one.
  Not,
  And,
  Or,
};

/// A node's symbol in the e-graph: its kind, and for `Kind::Table` its operator too.
using Head = std::uint16_t;

[[nodiscard]] constexpr Head head_of(Kind kind, Op op = {}) {
  return static_cast<Head>(static_cast<unsigned>(kind) | (static_cast<unsigned>(op) << 8U));
}
[[nodiscard]] constexpr Kind kind_of(Head head) { return static_cast<Kind>(head & 0xFFU); }
[[nodiscard]] constexpr Op operator_of(Head head) { return static_cast<Op>(head >> 8U); }

/// A set of kinds.
using Kinds = std::uint16_t;

template <class... Each>
[[nodiscard]] constexpr Kinds kinds(Each... each) {
  return static_cast<Kinds>((0U | ... | (1U << static_cast<unsigned>(each))));
}

}  // namespace shapesat::rules
