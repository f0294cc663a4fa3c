// Gives scalar expressions their meaning, as terms.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "rules/term/rule_set.h"
#include "rules/text/advice.h"
#include "rules/text/ast.h"

namespace shapesat::rules {

inline constexpr std::int64_t kMaxExponent = 64;

/// Throws `Error` at `place` unless `given` is `wanted`. `names` lists the parameters, if it helps.
void check_argument_count(const Place& place, std::string_view function, std::size_t given,
                          std::size_t wanted, std::string_view names = {});

struct FunctionType {
  std::size_t parameters = 0;
  Sort result = Sort::Int;
};

inline constexpr std::size_t kMaxParameters = 32;

/// Nothing unless `annotation` starts with `Callable`. Throws `Error` if it is then malformed.
[[nodiscard]] std::optional<FunctionType> function_type(
    const Expr& annotation, const std::shared_ptr<const Source>& source);

/// Builds the plain syntax graph, and folds nothing. Throws `Error` at what is not scalar
/// arithmetic. Offsets are in `source`.
class TermBuilder {
 public:
  /// Gives the term for an expression of kind `Name`, or throws.
  using Names = std::function<TermId(const Expr& name)>;

  /// `terms` and `rules`, whose `def`s can be called, must outlive the builder. Without a
  /// `source` the calls are the product's own, and mean the standard `def`s.
  TermBuilder(Terms& terms, const RuleSet& rules, std::shared_ptr<const Source> source);

  TermId read(const Expr& expr, const Names& names);

  // The steps of `read`, for a caller that walks the expression itself.
  TermId integer(const Expr& literal);
  TermId unary(Expr::Link link, TermId a);
  TermId binary(Expr::Link link, TermId a, TermId b);
  /// Throws for an operand of `and` or `or` that is not a bool. `operand` may be `kNoTerm`.
  [[noreturn]] void fail_not_bool(Expr::Link link, TermId operand) const;
  /// `kNoTerm` if `name` is neither a `def` nor an operator that is written as a call.
  TermId call(std::string_view name, std::size_t offset, std::span<const TermId> arguments);
  /// `others` are further functions that may have been meant.
  [[noreturn]] void fail_unknown_function(std::string_view name, std::size_t offset,
                                          std::span<const std::string_view> others = {}) const;

 private:
  TermId read_comparison(const Expr& expr, const Names& names);
  TermId read_call(const Expr& expr, const Names& names);
  TermId power(TermId base, std::int64_t exponent);
  TermId shift(Expr::Link link, TermId a, TermId count);
  TermId bitwise(Expr::Link link, TermId a, TermId b);
  [[nodiscard]] std::int64_t exponent(Expr::Link link, TermId written) const;
  [[noreturn]] void fail(std::size_t offset, std::string message) const;

  Terms& terms_;
  const RuleSet& rules_;
  std::shared_ptr<const Source> source_;
};

}  // namespace shapesat::rules
