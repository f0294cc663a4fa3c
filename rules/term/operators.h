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

/// Python's operators on exact integers, and C's divisions. `If` takes the condition first. An
/// unknown function is a variable that takes one argument at a time: `f(a, b)` is
/// `Call(Partial(f, a), b)`.
enum class Op : std::uint8_t {
  // clang-format off
  Int, Bool, Var,
  Neg, Abs, Not,
  Add, Sub, Mul, Div, Mod, Min, Max,
  TruncDiv, TruncMod, BitAnd, BitOr, BitXor, ShiftLeft, ShiftRight,
  Partial, Call,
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

/// At which values of its last operand an operator fails.
enum class Fails : std::uint8_t {
  Never,
  AtZero,
  /// Outside 0 to `kLargestShift`.
  AtBadCount,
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
  Fails fails = Fails::Never;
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

// The lambdas mostly take machine integers.
// NOLINTBEGIN(performance-unnecessary-value-param)

/// A function is known only by a number, which is not negative if its results never are. This is
/// one such family of functions, which can refute a claim about them all, but prove none.
inline constexpr auto kSomeFunction = [](auto function, auto a) {
  using Integer = decltype(a);
  return floor_mod<Integer>(function % 7 + a % 11 * 2, 11) - Integer(function < 0 ? 3 : 0);
};
inline constexpr auto kRangeOfFunction = [](Interval function, Interval) { return function; };
inline constexpr auto kApplication = [](auto& z3, auto& function, auto& a) {
  return z3.application(function.number, a.number);
};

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
                 "checked_div({0}, {1})", Fails::AtZero},
    [](auto a, auto b) { return floor_div(a, b); },
    [](Interval a, Interval b) { return floor_div(a, b); },
    [](auto& z3, auto& a, auto& b) { return z3.division(a.number, b.number).quotient; }},
  OperatorEntry{{Op::Mod, "%", Precedence::Product, 2, Sorts::Arithmetic, "py.mod", "floor_mod<{T}>({0}, {1})",
                 "checked_mod({0}, {1})", Fails::AtZero},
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
  OperatorEntry{{Op::TruncDiv, "tdiv", Precedence::Atom, 2, Sorts::Arithmetic, "c.div", "trunc_div<{T}>({0}, {1})",
                 "checked_trunc_div({0}, {1})", Fails::AtZero},
    [](auto a, auto b) { return trunc_div(a, b); },
    [](Interval a, Interval b) { return trunc_div(a, b); },
    [](auto& z3, auto& a, auto& b) { return z3.truncation(a.number, b.number).quotient; }},
  OperatorEntry{{Op::TruncMod, "tmod", Precedence::Atom, 2, Sorts::Arithmetic, "c.mod", "trunc_mod<{T}>({0}, {1})",
                 "checked_trunc_mod({0}, {1})", Fails::AtZero},
    [](auto a, auto b) { return trunc_mod(a, b); },
    [](Interval a, Interval b) { return trunc_mod(a, b); },
    [](auto& z3, auto& a, auto& b) { return z3.truncation(a.number, b.number).remainder; }},
  OperatorEntry{{Op::BitAnd, "&", Precedence::BitAnd, 2, Sorts::Arithmetic, "py.and", "{0} & {1}"},
    [](auto a, auto b) { return a & b; },
    [](Interval a, Interval b) { return a & b; },
    [](auto& z3, auto& a, auto& b) { return z3.bitwise(a.number, b.number, 0, 1); }},
  OperatorEntry{{Op::BitOr, "|", Precedence::BitOr, 2, Sorts::Arithmetic, "py.or", "{0} | {1}"},
    [](auto a, auto b) { return a | b; },
    [](Interval a, Interval b) { return a | b; },
    [](auto& z3, auto& a, auto& b) { return z3.bitwise(a.number, b.number, 1, -1); }},
  OperatorEntry{{Op::BitXor, "^", Precedence::BitXor, 2, Sorts::Arithmetic, "py.xor", "{0} ^ {1}"},
    [](auto a, auto b) { return a ^ b; },
    [](Interval a, Interval b) { return a ^ b; },
    [](auto& z3, auto& a, auto& b) { return z3.bitwise(a.number, b.number, 1, -2); }},
  OperatorEntry{{Op::ShiftLeft, "<<", Precedence::Shift, 2, Sorts::Arithmetic, "py.shl", "shift_left<{T}>({0}, {1})",
                 "checked_shift_left({0}, {1})", Fails::AtBadCount},
    [](auto a, auto count) { return a * power_of_two(count); },
    [](Interval a, Interval count) { return a * power_of_two(count); },
    [](auto& z3, auto& a, auto& count) { return z3.product(a.number, z3.power(count.number)); }},
  OperatorEntry{{Op::ShiftRight, ">>", Precedence::Shift, 2, Sorts::Arithmetic, "py.shr", "shift_right<{T}>({0}, {1})",
                 "checked_shift_right({0}, {1})", Fails::AtBadCount},
    [](auto a, auto count) { return floor_div(a, power_of_two(count)); },
    [](Interval a, Interval count) { return floor_div(a, power_of_two(count)); },
    [](auto& z3, auto& a, auto& count) { return z3.division(a.number, z3.power(count.number)).quotient; }},
  OperatorEntry{{Op::Partial, "partial", Precedence::Atom, 2}, kSomeFunction, kRangeOfFunction, kApplication},
  OperatorEntry{{Op::Call, "call", Precedence::Atom, 2}, kSomeFunction, kRangeOfFunction, kApplication},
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
// NOLINTEND(performance-unnecessary-value-param)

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
[[nodiscard]] constexpr bool truncates(Op op) { return op == Op::TruncDiv || op == Op::TruncMod; }
[[nodiscard]] constexpr bool is_bitwise(Op op) { return op >= Op::BitAnd && op <= Op::BitXor; }
[[nodiscard]] constexpr bool is_shift(Op op) { return op == Op::ShiftLeft || op == Op::ShiftRight; }
[[nodiscard]] constexpr bool is_bit_operator(Op op) { return is_bitwise(op) || is_shift(op); }
[[nodiscard]] constexpr bool is_application(Op op) { return op == Op::Partial || op == Op::Call; }
/// What it adds to a size. A call is one operator, however many arguments it has.
[[nodiscard]] constexpr std::size_t size_of(Op op) {
  return arity(op) > 0 && op != Op::Partial ? 1 : 0;
}

/// Whether the operator fails where its last operand is `last`.
[[nodiscard]] constexpr bool fails_at(Op op, Wide last) {
  if (about(op).fails == Fails::AtBadCount) return last < 0 || last > kLargestShift;
  return about(op).fails == Fails::AtZero && last == 0;
}
[[nodiscard]] constexpr std::string_view failure_of(Op op) {
  return is_shift(op) ? "shift by a count outside 0 to 63" : "division by zero";
}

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
