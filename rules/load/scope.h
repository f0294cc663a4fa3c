// The variables of one declaration, and its expressions as terms.
#pragma once

#include <cstddef>
#include <set>
#include <string>
#include <string_view>

#include "rules/load/syntax.h"
#include "rules/term/rule_set.h"
#include "rules/text/term_builder.h"

namespace shapesat::rules {

/// A variable is a bool where its use says so: as a condition, under `and`, `or` or `not`, or
/// beside a bool in `==`, `!=` or the arms of an `if`. Any other is an integer.
class Scope {
 public:
  /// All must outlive the scope. `set` has the `def`s that the declaration calls.
  Scope(const Declaration& declaration, const RuleSet& set, Terms& terms);

  /// Makes a variable of each function that `expr` calls, and that its file has declared.
  void bind_functions(const Expr& expr);
  /// Reads an expression whose names become variables as they appear.
  TermId bind(const Expr& expr);
  /// From here on, only the variables that `root` reaches may be named.
  void keep_variables_of(TermId root);
  /// Reads an expression over the variables so far. `otherwise` ends the message "`x` is ...".
  TermId read(const Expr& expr, std::string_view otherwise);

  [[noreturn]] void fail(std::size_t offset, std::string message) const;

 private:
  void infer(const Expr& expr, bool is_condition);
  [[nodiscard]] bool wants_bool(const Expr& expr, std::size_t operand, bool is_condition) const;
  [[nodiscard]] bool is_bool(const Expr& expr) const;

  const Declaration& declaration_;
  const RuleSet& set_;
  Terms& terms_;
  TermBuilder builder_;
  std::set<std::string_view> bools_;
  std::set<TermId> dropped_;
};

}  // namespace shapesat::rules
