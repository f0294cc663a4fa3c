#include "rules/load/scope.h"

#include <fmt/format.h>

#include <utility>

namespace shapesat::rules {
namespace {

using Kind = Expr::Kind;

bool is_logical(const Expr& expr) {
  return !expr.links.empty() && expr.links[0].op <= Operator::Not;
}

bool is_equation(const Expr& expr) {
  return expr.kind == Kind::Comparison && expr.links.size() == 1 &&
         (expr.links[0].op == Operator::Eq || expr.links[0].op == Operator::Ne);
}

}  // namespace

Scope::Scope(const Declaration& declaration, const RuleSet& set, Terms& terms)
    : declaration_(declaration),
      set_(set),
      terms_(terms),
      builder_(terms, set, declaration.place.source) {
  // One bool can reveal another, as in `p == q -> ... when q`.
  constexpr int kPasses = 3;
  for (int pass = 0; pass < kPasses && (pass == 0 || !bools_.empty()); ++pass) {
    infer(declaration.left, false);
    infer(declaration.right, false);
    if (declaration.condition) infer(*declaration.condition, true);
  }
}

void Scope::infer(const Expr& expr, bool is_condition) {
  if (expr.kind == Kind::Name && is_condition) bools_.insert(expr.text);
  for (std::size_t i = 0; i < expr.operands.size(); ++i) {
    infer(expr.operands[i], wants_bool(expr, i, is_condition));
  }
}

bool Scope::wants_bool(const Expr& expr, std::size_t operand, bool is_condition) const {
  if (expr.kind == Kind::Conditional) return operand == 0 || is_condition || is_bool(expr);
  if (is_equation(expr)) return is_bool(expr.operands[1 - operand]);
  if (expr.kind != Kind::Call) return is_logical(expr);
  const Definition* callee = set_.resolve_call(expr.text);
  return callee != nullptr && operand < callee->terms.variables().size() &&
         callee->terms.variables()[operand].sort == Sort::Bool;
}

bool Scope::is_bool(const Expr& expr) const {
  if (expr.kind == Kind::Name) return bools_.contains(expr.text);
  if (expr.kind == Kind::Conditional) return is_bool(expr.operands[1]) || is_bool(expr.operands[2]);
  if (expr.kind == Kind::Call) {
    const Definition* callee = set_.resolve_call(expr.text);
    return callee != nullptr && callee->terms[callee->body].is_bool;
  }
  return expr.kind == Kind::Bool || expr.kind == Kind::Comparison || is_logical(expr);
}

void Scope::bind_functions(const Expr& expr) {
  for (const FunctionVariable& function : set_.functions) {
    if (expr.kind == Kind::Call && expr.text == function.name &&
        function.place.source == declaration_.place.source) {
      terms_.variable(function.name, Sort::Int, function.parameters);
    }
  }
  for (const Expr& operand : expr.operands) bind_functions(operand);
}

TermId Scope::bind(const Expr& expr) {
  return builder_.read(expr, [&](const Expr& name) {
    return terms_.variable(name.text, bools_.contains(name.text) ? Sort::Bool : Sort::Int);
  });
}

void Scope::keep_variables_of(TermId root) {
  for (const Variable& variable : terms_.variables()) dropped_.insert(variable.term);
  for (const TermId id : terms_.reached({&root, 1})) dropped_.erase(id);
}

TermId Scope::read(const Expr& expr, std::string_view otherwise) {
  return builder_.read(expr, [&](const Expr& name) {
    const TermId id = terms_.find_variable(name.text).value_or(kNoTerm);
    if (id == kNoTerm || dropped_.contains(id)) {
      fail(name.offset,
           fmt::format("`{}` is {}{}", name.text, otherwise, constant_advice(name.text)));
    }
    return id;
  });
}

void Scope::fail(std::size_t offset, std::string message) const {
  throw Error({declaration_.place.source, offset}, std::move(message));
}

}  // namespace shapesat::rules
