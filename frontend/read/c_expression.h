// Reads C's integer expressions as the syntax trees of the language, with C's meaning.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "frontend/read/c_lexer.h"
#include "rules/text/ast.h"

namespace shapesat::frontend {

/// The message of the check that `Operator::Unsigned` makes.
inline constexpr std::string_view kWouldWrap =
    "C takes this as unsigned, so it must not be negative";

/// The same, if its `integer` is not 0. That and the 2**32 - 1 numbers below it are then allowed.
inline constexpr std::string_view kWouldNarrow = "C keeps 32 bits of this, so it must fit them";

/// Values are exact, as they are in C while nothing overflows. An unsigned one may be negative on
/// its way through `+`, `-`, `*` and the bit operators, and is checked where more would show. Its
/// product with a huge literal, as in a hash, is meant to wrap, and does.
/// Every method throws `rules::Error` at what it cannot read.
class CExpressionParser {
 public:
  struct Typed {
    rules::Expr expr;
    CType type = CType::Int;
    std::size_t depth = 0;
  };

  /// Notes in `notation` the inputs that it meets.
  CExpressionParser(std::shared_ptr<const rules::Source> source, CNotation& notation);

  Typed expression();
  Typed binary(std::string_view symbol, std::size_t offset, Typed a, Typed b);
  Typed convert(Typed value, CType type);
  /// With its check, if it is unsigned.
  Typed exact(Typed value);
  /// Takes the words of a type, if they come next. `auto` leaves `type` empty.
  bool accept_type(std::optional<CType>& type);

  /// The name in the language for this spelling, which is an input unless it has a type by
  /// `assign`.
  std::string name_of(std::string_view spelling, std::size_t offset, std::size_t subscripts = 0);
  Typed read_name(const CToken& token);
  void assign(const std::string& name, CType type) { assigned_[name] = {type, false}; }
  [[nodiscard]] std::optional<CType> type_of(const std::string& name) const;
  /// Since it was last assigned.
  [[nodiscard]] bool was_read(const std::string& name) const { return assigned_.at(name).was_read; }

  [[nodiscard]] const CToken& peek() const { return token_; }
  [[nodiscard]] CToken peek_second() const { return next_c_token(source_, token_.end); }
  CToken next();
  bool accept(std::string_view word);
  void expect(std::string_view word);
  void move_to(std::size_t position) { token_ = next_c_token(source_, position); }
  [[noreturn]] void fail(std::size_t offset, std::string message) const;
  [[noreturn]] void fail_expected(std::string_view wanted) const;

 private:
  struct Assigned {
    CType type = CType::Int;
    bool was_read = false;
  };

  Typed operators(int least_rank);
  Typed unary();
  Typed atom();
  Typed call(const CToken& name);
  Typed node(rules::Expr expr, CType type, std::vector<Typed> operands) const;
  Typed prefixed(rules::Operator op, std::size_t offset, CType type, Typed operand);
  /// Converts both to their common type.
  void balance(Typed& a, Typed& b);

  std::shared_ptr<const rules::Source> source_;
  CNotation& notation_;
  CToken token_;
  std::map<std::string, Assigned> assigned_;
  std::map<std::string, std::string> spellings_;
  std::size_t nesting_ = 0;
};

}  // namespace shapesat::frontend
