// The table of scalar operators. What reads, prints, evaluates, bounds, encodes or emits a plain
// term takes all that it knows of an operator from the operator's entry.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <string_view>
#include <tuple>
#include <type_traits>

#include "rules/term/interval.h"

namespace shapesat::rules {

/// Python's operators on exact integers. `If` takes the condition first.
enum class Op : std::uint8_t {
  // clang-format off
  Int, Bool, Var,
  Neg, Abs, Not,
  Add, Sub, Mul, Div, Mod, Min, Max,
  Lt, Le, Gt, Ge, Eq, Ne, And, Or,
  If,
  // clang-format on
};

/// Python's, loosest first. An operator that is written as a call is an `Atom`.
enum class Precedence : std::uint8_t {
  // clang-format off
  Conditional, Or, And, Not, Comparison, BitOr, BitXor, BitAnd, Shift, Sum, Product, Unary, Power,
  Atom,
  // clang-format on
};

[[nodiscard]] constexpr Precedence tighter(Precedence precedence) {
  return static_cast<Precedence>(static_cast<std::uint8_t>(precedence) + 1);
}

/// What an operator takes and gives.
enum class Sorts : std::uint8_t {
  /// Numbers, to a number.
  Arithmetic,
  /// Numbers, to a bool.
  Order,
  /// Two numbers or two bools, to a bool.
  Equality,
  /// Bools, to a bool. Only the first is always evaluated.
  Logic,
  /// A bool, which alone is always evaluated, and two numbers or two bools, to one of them.
  Choice,
};

struct ScalarOperator {
  Op op = Op::Int;
  std::string_view python{};
  Precedence precedence = Precedence::Atom;
  std::uint8_t arity = 0;
  Sorts sorts = Sorts::Arithmetic;
  std::string_view smtlib{};
  /// C++ on integers of type `{T}`, where the result fits. backend/support/ has the functions.
  std::string_view c{};
  /// The same on `Checked` numbers. Empty if `c` cannot fail or overflow, and skips no operand.
  std::string_view checked_c{};
  /// Whether it is an error for the last operand to be zero.
  bool fails_at_zero = false;
};

template <class Value, class Range, class Encoding>
struct OperatorEntry {
  ScalarOperator about;
  /// For any type of integer that holds it. It is total, and a bool is 0 or 1.
  Value value;
  /// An `Interval` of the values, from those of the operands.
  Range range;
  /// What it is to Z3, from an `smt::Encoder` and the operands' meanings.
  Encoding encode;
};

template <class Value, class Range, class Encoding>
OperatorEntry(ScalarOperator, Value, Range, Encoding) -> OperatorEntry<Value, Range, Encoding>;

inline constexpr auto kEitherTruthValue = [](Interval) { return Interval{0, 1}; };

// clang-format off
inline constexpr std::tuple kOperatorTable{
  OperatorEntry{{Op::Neg, "-", Precedence::Unary, 1, Sorts::Arithmetic, "-", "-({0})", "checked_sub(0, {0})"},
    [](auto a) { return -a; },
    [](Interval a) { return -a; },
    [](auto&, auto& a) { return -a.number; }},
  OperatorEntry{{Op::Abs, "abs", Precedence::Atom, 1, Sorts::Arithmetic, "abs", "greatest<{T}>({0}, -({0}))",
                 "Checked({0}).value < 0 ? checked_sub(0, {0}) : Checked({0})"},
    [](auto a) { return a < 0 ? -a : a; },
    [](Interval a) { return Interval{0, std::max(a.high, -a.low)}; },
    [](auto& z3, auto& a) { return z3.maximum(a.number, -a.number); }},
  OperatorEntry{{Op::Not, "not", Precedence::Not, 1, Sorts::Logic, "not", "!{0}"},
    [](auto a) { return a == 0; }, kEitherTruthValue,
    [](auto& z3, auto& a) { return z3.session().negation(a.formula); }},
  OperatorEntry{{Op::Add, "+", Precedence::Sum, 2, Sorts::Arithmetic, "+", "{0} + {1}", "checked_add({0}, {1})"},
    [](auto a, auto b) { return a + b; },
    [](Interval a, Interval b) { return a + b; },
    [](auto&, auto& a, auto& b) { return a.number + b.number; }},
  OperatorEntry{{Op::Sub, "-", Precedence::Sum, 2, Sorts::Arithmetic, "-", "{0} - {1}", "checked_sub({0}, {1})"},
    [](auto a, auto b) { return a - b; },
    [](Interval a, Interval b) { return a + -b; },
    [](auto&, auto& a, auto& b) { return a.number - b.number; }},
  OperatorEntry{{Op::Mul, "*", Precedence::Product, 2, Sorts::Arithmetic, "*", "{0} * {1}", "checked_mul({0}, {1})"},
    [](auto a, auto b) { return a * b; },
    [](Interval a, Interval b) { return a * b; },
    [](auto& z3, auto& a, auto& b) { return z3.product(a.number, b.number); }},
  OperatorEntry{{Op::Div, "//", Precedence::Product, 2, Sorts::Arithmetic, "py.div", "floor_div<{T}>({0}, {1})",
                 "checked_div({0}, {1})", true},
    [](auto a, auto b) { return floor_div(a, b); },
    [](Interval a, Interval b) { return floor_div(a, b); },
    [](auto& z3, auto& a, auto& b) { return z3.division(a.number, b.number).quotient; }},
  OperatorEntry{{Op::Mod, "%", Precedence::Product, 2, Sorts::Arithmetic, "py.mod", "floor_mod<{T}>({0}, {1})",
                 "checked_mod({0}, {1})", true},
    [](auto a, auto b) { return floor_mod(a, b); },
    [](Interval a, Interval b) { return floor_mod(a, b); },
    [](auto& z3, auto& a, auto& b) { return z3.division(a.number, b.number).remainder; }},
  OperatorEntry{{Op::Min, "min", Precedence::Atom, 2, Sorts::Arithmetic, "py.min", "least<{T}>({0}, {1})"},
    [](auto a, auto b) { return std::min(a, b); },
    [](Interval a, Interval b) { return Interval{std::min(a.low, b.low), std::min(a.high, b.high)}; },
    [](auto& z3, auto& a, auto& b) { return -z3.maximum(-a.number, -b.number); }},
  OperatorEntry{{Op::Max, "max", Precedence::Atom, 2, Sorts::Arithmetic, "py.max", "greatest<{T}>({0}, {1})"},
    [](auto a, auto b) { return std::max(a, b); },
    [](Interval a, Interval b) { return Interval{std::max(a.low, b.low), std::max(a.high, b.high)}; },
    [](auto& z3, auto& a, auto& b) { return z3.maximum(a.number, b.number); }},
  OperatorEntry{{Op::Lt, "<", Precedence::Comparison, 2, Sorts::Order, "<", "{0} < {1}"},
    [](auto a, auto b) { return a < b; }, kEitherTruthValue,
    [](auto& z3, auto& a, auto& b) { return z3.at_least(b.number, a.number + 1); }},
  OperatorEntry{{Op::Le, "<=", Precedence::Comparison, 2, Sorts::Order, "<=", "{0} <= {1}"},
    [](auto a, auto b) { return a <= b; }, kEitherTruthValue,
    [](auto& z3, auto& a, auto& b) { return z3.at_least(b.number, a.number); }},
  OperatorEntry{{Op::Gt, ">", Precedence::Comparison, 2, Sorts::Order, ">", "{0} > {1}"},
    [](auto a, auto b) { return a > b; }, kEitherTruthValue,
    [](auto& z3, auto& a, auto& b) { return z3.at_least(a.number, b.number + 1); }},
  OperatorEntry{{Op::Ge, ">=", Precedence::Comparison, 2, Sorts::Order, ">=", "{0} >= {1}"},
    [](auto a, auto b) { return a >= b; }, kEitherTruthValue,
    [](auto& z3, auto& a, auto& b) { return z3.at_least(a.number, b.number); }},
  OperatorEntry{{Op::Eq, "==", Precedence::Comparison, 2, Sorts::Equality, "=", "{0} == {1}"},
    [](auto a, auto b) { return a == b; }, kEitherTruthValue,
    [](auto& z3, auto& a, auto& b) { return z3.same(a, b); }},
  OperatorEntry{{Op::Ne, "!=", Precedence::Comparison, 2, Sorts::Equality, "distinct", "{0} != {1}"},
    [](auto a, auto b) { return a != b; }, kEitherTruthValue,
    [](auto& z3, auto& a, auto& b) { return z3.session().negation(z3.same(a, b)); }},
  OperatorEntry{{Op::And, "and", Precedence::And, 2, Sorts::Logic, "and", "{0} && {1}", "checked_if({0}, {1}, 0)"},
    [](auto a, auto b) { return std::min(a, b); }, kEitherTruthValue,
    [](auto& z3, auto& a, auto& b) { return z3.session().all({a.formula, b.formula}); }},
  OperatorEntry{{Op::Or, "or", Precedence::Or, 2, Sorts::Logic, "or", "{0} || {1}", "checked_if({0}, 1, {1})"},
    [](auto a, auto b) { return std::max(a, b); }, kEitherTruthValue,
    [](auto& z3, auto& a, auto& b) { return z3.session().any({a.formula, b.formula}); }},
  OperatorEntry{{Op::If, "if", Precedence::Conditional, 3, Sorts::Choice, "ite", "{0} ? {1} : {2}",
                 "checked_if({0}, {1}, {2})"},
    [](auto test, auto a, auto b) { return test != 0 ? a : b; },
    [](Interval, Interval a, Interval b) { return join(a, b); },
    [](auto& z3, auto& test, auto& a, auto& b) { return z3.choice(test.formula, a, b); }},
};
// clang-format on

/// By `Op`, with the three kinds of leaf.
inline constexpr auto kScalarOperators = std::apply(
    [](const auto&... entries) {
      return std::to_array<ScalarOperator>(
          {{Op::Int, "int"}, {Op::Bool, "bool"}, {Op::Var, "var"}, entries.about...});
    },
    kOperatorTable);
static_assert(std::ranges::is_sorted(kScalarOperators, {}, &ScalarOperator::op));

[[nodiscard]] constexpr const ScalarOperator& about(Op op) {
  return kScalarOperators[static_cast<std::size_t>(op)];
}

[[nodiscard]] constexpr std::size_t arity(Op op) { return about(op).arity; }
[[nodiscard]] constexpr bool short_circuits(Op op) {
  return about(op).sorts >= Sorts::Logic && arity(op) > 1;
}
[[nodiscard]] constexpr bool is_comparison(Op op) {
  return about(op).precedence == Precedence::Comparison;
}
[[nodiscard]] constexpr bool is_division(Op op) { return op == Op::Div || op == Op::Mod; }

/// The operator as it is written: `+`, `min`, `and`. Negation is `neg`.
[[nodiscard]] constexpr std::string_view symbol(Op op) {
  return op == Op::Neg ? "neg" : about(op).python;
}

template <Op kOp>
inline constexpr auto kValueOf =
    std::get<static_cast<std::size_t>(kOp) - static_cast<std::size_t>(Op::Neg)>(kOperatorTable)
        .value;

/// What `use` gives for the entry of `op`, which is no leaf.
template <std::size_t kIndex = 0, class Use>
constexpr auto with_entry(Op op, const Use& use) {
  if constexpr (kIndex + 1 < std::tuple_size_v<decltype(kOperatorTable)>) {
    if (op != std::get<kIndex>(kOperatorTable).about.op) return with_entry<kIndex + 1>(op, use);
  }
  return use(std::get<kIndex>(kOperatorTable));
}

/// Calls one of an entry's functions with `context`, if any, and as many operands as it takes.
template <class Function, class T, class... Context>
constexpr auto call_column(const Function& function, const T& a, const T& b, const T& c,
                           Context&... context) {
  if constexpr (std::is_invocable_v<Function, Context&..., const T&>) {
    return function(context..., a);
  } else if constexpr (std::is_invocable_v<Function, Context&..., const T&, const T&>) {
    return function(context..., a, b);
  } else {
    return function(context..., a, b, c);
  }
}

/// The total value. Operands beyond the operator's own are ignored.
template <class Integer>
[[nodiscard]] constexpr Integer exact_value(Op op, const Integer& a, const Integer& b,
                                            const Integer& c = 0) {
  return with_entry(op, [&](auto& entry) { return Integer(call_column(entry.value, a, b, c)); });
}

[[nodiscard]] inline Interval value_range(Op op, Interval a, Interval b, Interval c) {
  return with_entry(op, [&](auto& entry) { return call_column(entry.range, a, b, c); });
}

}  // namespace shapesat::rules
