#include "frontend/read/assumptions.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

namespace shapesat::frontend {
namespace {

using Kind = Statement::Kind;
using rules::Expr;

bool mentions(std::span<const Expr> exprs, const std::string& name) {
  return std::ranges::any_of(exprs, [&](const Expr& expr) {
    return (expr.kind == Expr::Kind::Name && expr.text == name) || mentions(expr.operands, name);
  });
}

/// Whether the program gives `name` a value of its own before it can have read the input.
bool is_overwritten(std::span<const Statement> statements, const std::string& name) {
  const auto first = std::ranges::find_if(statements, [&](const Statement& statement) {
    if (statement.kind == Kind::AssumeOfInputs) return false;
    return mentions(statement.targets, name) || mentions({&statement.value, 1}, name) ||
           statement.kind >= Kind::If;
  });
  return first != statements.end() && first->kind == Kind::Assign &&
         !mentions({&first->value, 1}, name);
}

}  // namespace

void insert_assumption(std::vector<Statement>& statements, Statement assumption,
                       std::vector<rules::Error>& warnings) {
  std::ptrdiff_t position = 0;
  for_each_name(assumption.value, [&](const std::string& name) {
    const auto declaring = std::ranges::find_if(statements, [&](const Statement& statement) {
      return (statement.kind <= Kind::Parameter || statement.kind == Kind::Import) &&
             statement.targets[0].text == name;
    });
    if (declaring != statements.end()) {
      position = std::max(position, declaring + 1 - statements.begin());
    } else if (warnings.empty() && is_overwritten(statements, name)) {
      warnings.emplace_back(assumption.place,
                            fmt::format("warning: this speaks of an input `{}`, which the program "
                                        "never reads; for its own, write `assume(...)` in it",
                                        name));
    }
  });
  const auto returning = std::ranges::find_if(statements, &Statement::returns);
  statements.insert(std::min(statements.begin() + position, returning), std::move(assumption));
}

}  // namespace shapesat::frontend
