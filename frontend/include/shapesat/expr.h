// Symbolic integers and conditions, built with C++'s operators.
#pragma once

#include <array>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <iosfwd>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>

#include "shapesat/error.h"

namespace shapesat {

namespace api {
struct Access;
}

/// `FloorDiv` and `FloorMod` are Python's `//` and `%`, and `TruncDiv` and `TruncMod` are C's.
/// `Where` takes the condition first. `f(a, b)` is `Call(Partial(f, a), b)`, where `f` is a `Var`.
enum class Op : std::uint8_t {
  // clang-format off
  Int, Bool, Var,
  Neg, Abs, Not,
  Add, Sub, Mul, FloorDiv, FloorMod, Min, Max,
  TruncDiv, TruncMod, BitAnd, BitOr, BitXor, ShiftLeft, ShiftRight,
  Partial, Call,
  Lt, Le, Gt, Ge, Eq, Ne, And, Or,
  Where,
  // clang-format on
};

/// An expression over exact integers, of any depth. It never changes and belongs to no context, so
/// it is cheap to copy and threads can share it. Building folds nothing.
class SHAPESAT_API Expr {
 public:
  /// A literal. Throws `Error` if it does not fit int64.
  template <std::integral Integer>
  Expr(Integer value)  // NOLINT(google-explicit-constructor,misc-explicit-constructor)
      : Expr(literal(std::same_as<Integer, bool> ? Op::Bool : Op::Int,
                     static_cast<std::int64_t>(value), std::in_range<std::int64_t>(+value))) {}

  /// Throws `Error` for the wrong number of operands, or a number below `And`, `Or` or `Not`.
  /// Elsewhere, as in Python, a condition counts as 0 or 1 and a number as true unless it is 0.
  Expr(Op op, std::span<const Expr> operands);

  [[nodiscard]] Op op() const;
  [[nodiscard]] std::span<const Expr> operands() const;
  /// The value of a literal, 0 or 1 for a bool.
  [[nodiscard]] std::optional<std::int64_t> value() const;
  /// Empty unless it is a variable.
  [[nodiscard]] std::string_view name() const;
  [[nodiscard]] bool is_condition() const;
  /// Whether both are written alike. `==` builds a condition.
  [[nodiscard]] bool is_same(const Expr& other) const;
  /// Equal for expressions that are written alike.
  [[nodiscard]] std::size_t hash() const;
  /// One line of Python. Past about 200 operators, the rest is `...`.
  [[nodiscard]] std::string text() const;

 private:
  friend struct api::Access;
  struct State;
  Expr() = default;
  explicit Expr(std::shared_ptr<const State> state) : state_(std::move(state)) {}
  static Expr literal(Op op, std::int64_t value, bool fits);
  std::shared_ptr<const State> state_;
};

/// A size, which is 0 or more, and any int64. Variables of one name are one variable.
[[nodiscard]] SHAPESAT_API Expr dim(std::string_view name);
[[nodiscard]] SHAPESAT_API Expr integer(std::string_view name);

/// `a` if `condition`, else `b`. Only the chosen side is evaluated.
[[nodiscard]] SHAPESAT_API Expr where(const Expr& condition, const Expr& a, const Expr& b);

/// An unknown pure function, such as a load from a table. Functions of one name are one function.
class SHAPESAT_API Function {
 public:
  enum class Returns : std::uint8_t { Integer, Dim };

  /// Throws `Error` unless it has 1 to 32 parameters.
  explicit Function(std::string_view name, std::size_t parameters = 1,
                    Returns returns = Returns::Integer);

  /// Throws `Error` for the wrong number of arguments.
  [[nodiscard]] Expr operator()(std::span<const Expr> arguments) const;
  template <std::convertible_to<Expr>... Arguments>
  [[nodiscard]] Expr operator()(const Arguments&... arguments) const {
    return (*this)(std::array<Expr, sizeof...(Arguments)>{arguments...});
  }

 private:
  Expr variable_;
};

/// On bits, in two's complement of any width. On conditions alone they are logic.
[[nodiscard]] SHAPESAT_API Expr operator&(const Expr& a, const Expr& b);
[[nodiscard]] SHAPESAT_API Expr operator|(const Expr& a, const Expr& b);
[[nodiscard]] SHAPESAT_API Expr operator^(const Expr& a, const Expr& b);
[[nodiscard]] SHAPESAT_API Expr operator~(const Expr& a);
/// A count outside 0 to 63 fails like a zero divisor. If it is a literal, these throw `Error`.
[[nodiscard]] SHAPESAT_API Expr operator<<(const Expr& a, const Expr& count);
[[nodiscard]] SHAPESAT_API Expr operator>>(const Expr& a, const Expr& count);

#define SHAPESAT_UNARY(function, op) \
  [[nodiscard]] inline Expr function(const Expr& a) { return {Op::op, {&a, 1}}; }
#define SHAPESAT_BINARY(function, op)                                \
  [[nodiscard]] inline Expr function(const Expr& a, const Expr& b) { \
    return {Op::op, std::array{a, b}};                               \
  }
SHAPESAT_UNARY(operator-, Neg)
SHAPESAT_UNARY(operator!, Not)
SHAPESAT_UNARY(abs, Abs)
SHAPESAT_BINARY(operator+, Add)
SHAPESAT_BINARY(operator-, Sub)
SHAPESAT_BINARY(operator*, Mul)
SHAPESAT_BINARY(operator/, TruncDiv)
SHAPESAT_BINARY(operator%, TruncMod)
SHAPESAT_BINARY(floordiv, FloorDiv)
SHAPESAT_BINARY(floormod, FloorMod)
SHAPESAT_BINARY(minimum, Min)
SHAPESAT_BINARY(maximum, Max)
SHAPESAT_BINARY(operator<, Lt)
SHAPESAT_BINARY(operator<=, Le)
SHAPESAT_BINARY(operator>, Gt)
SHAPESAT_BINARY(operator>=, Ge)
SHAPESAT_BINARY(operator==, Eq)
SHAPESAT_BINARY(operator!=, Ne)
SHAPESAT_BINARY(operator&&, And)
SHAPESAT_BINARY(operator||, Or)
#undef SHAPESAT_UNARY
#undef SHAPESAT_BINARY

SHAPESAT_API std::ostream& operator<<(std::ostream& out, const Expr& expr);

}  // namespace shapesat
