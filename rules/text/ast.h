// Expressions as they were written, in rule files and programs alike.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "rules/term/interval.h"

namespace shapesat::rules {

enum class Operator : std::uint8_t {
  // clang-format off
  Or, And, Not,
  Lt, Le, Gt, Ge, Eq, Ne, Is, IsNot, In, NotIn,
  BitOr, BitXor, BitAnd, ShiftLeft, ShiftRight,
  Add, Sub, Mul, TrueDiv, FloorDiv, Mod, MatMul,
  Neg, Plus, Invert, Pow,
  // Only C has these. `Unsigned` is its operand, which C would wrap if it were negative.
  TruncDiv, TruncMod, Unsigned,
  // clang-format on
};

/// The operator as it is written.
[[nodiscard]] std::string_view symbol(Operator op);

/// Runs of operators and of accesses are flat, so a tree is only as deep as its text is nested,
/// which the parser limits: it is safe to recurse on one.
struct Expr {
  enum class Kind : std::uint8_t {
    /// `integer`, which may lie beyond int64.
    Integer,
    /// `real`.
    Float,
    /// `integer` is 0 or 1.
    Bool,
    /// `text`, without its quotes and escapes.
    String,
    /// `text`. Here and in a call, a leading `np.` is left out, and makes `integer` 1.
    Name,
    None,
    Ellipsis,
    Tuple,
    List,
    /// `links[0]` before `operands[0]`.
    Unary,
    /// `a + b - c`: operators of one precedence, from the left. `links[i]` follows `operands[i]`.
    Chain,
    /// `a < b <= c`, laid out like a chain.
    Comparison,
    /// `a if c else b`. Its operands are `c`, `a` and `b`.
    Conditional,
    /// `text(operands...)`.
    Call,
    /// `text=operands[0]`, among the last arguments of a call or method.
    Keyword,
    /// `*operands[0]`, in a call, tuple or list.
    Starred,
    /// `operands[0]`, then each of the others: an attribute, a method or a subscript.
    Access,
    /// `.text`
    Attribute,
    /// `.text(operands...)`
    Method,
    /// `[operands...]`
    Subscript,
    /// `start:stop:step`, in a subscript. What is left out is `None`.
    Slice,
  };

  struct Link {
    Operator op = Operator::Add;
    std::size_t offset = 0;
  };

  Kind kind = Kind::None;
  /// Where it starts in its source.
  std::size_t offset = 0;
  Wide integer = 0;
  double real = 0;
  std::string text{};
  std::vector<Expr> operands{};
  std::vector<Link> links{};
};

}  // namespace shapesat::rules
