#include "backend/expr.h"

#include <string>
#include <utility>
#include <vector>

namespace shapesat::backend {
namespace {

using rules::Wide;

std::optional<std::int64_t> literal_of(const Terms& terms, TermId id) {
  if (id == kNoTerm || terms[id].op > Op::Bool) return std::nullopt;
  return terms[id].value;
}

/// The result of `a op b` where `b` is the literal `value` and settles it, or `kNoTerm`.
TermId settled_by_literal(Terms& terms, Op op, TermId a, TermId b, std::int64_t value) {
  // clang-format off
  switch (op) {
    case Op::Add:
    case Op::Sub: return value == 0 ? a : kNoTerm;
    case Op::Mul: return value == 0 ? b : value == 1 ? a : kNoTerm;
    case Op::Div: return value == 1 ? a : kNoTerm;
    case Op::Mod: return value == 1 ? terms.integer(0) : kNoTerm;
    case Op::And: return value != 0 ? a : b;
    case Op::Or: return value != 0 ? b : a;
    default: return kNoTerm;
  }
  // clang-format on
}

TermId fold_binary(Terms& terms, Op op, TermId a, TermId b) {
  const bool commutes = op == Op::Add || op == Op::Mul || op == Op::And || op == Op::Or;
  if (commutes && literal_of(terms, a)) std::swap(a, b);
  if (const auto value = literal_of(terms, b)) return settled_by_literal(terms, op, a, b, *value);
  if (rules::is_division(op) && literal_of(terms, a) == 0) return a;
  if (a != b) return kNoTerm;
  if (op == Op::Sub) return terms.integer(0);
  if (rules::is_comparison(op)) return terms.boolean(rules::exact_value(op, 0, 0) != 0);
  return op == Op::Min || op == Op::Max || op == Op::And || op == Op::Or ? a : kNoTerm;
}

}  // namespace

TermId fold(Terms& terms, Op op, TermId a, TermId b, TermId c) {
  const auto first = literal_of(terms, a);
  const auto second = rules::arity(op) == 1 ? 0 : literal_of(terms, b);
  if (op == Op::If) {
    if (first) return *first != 0 ? b : c;
    return b == c ? b : terms.apply(op, a, b, c);
  }
  const rules::ScalarOperator& about = rules::about(op);
  if (first && second && !rules::short_circuits(op) && !rules::fails_at(op, *second)) {
    const Wide value = rules::exact_value<Wide>(op, *first, *second);
    if (about.sorts != rules::Sorts::Arithmetic) return terms.boolean(value != 0);
    if (rules::fits_int64(value)) return terms.integer(static_cast<std::int64_t>(value));
  }
  const TermId folded = rules::arity(op) == 2 ? fold_binary(terms, op, a, b) : kNoTerm;
  return folded != kNoTerm ? folded : terms.apply(op, a, b);
}

std::optional<std::int64_t> Expr::literal() const { return literal_of(*terms_, id_); }

Expr product(Terms& terms, std::span<const TermId> factors) {
  Expr numbers = integer(terms, 1);
  Expr others = numbers;
  for (const TermId factor : factors) {
    Expr& part = literal_of(terms, factor) ? numbers : others;
    part = part * Expr(terms, factor);
  }
  return numbers * others;
}

TermId fresh_variable(Terms& terms, rules::Sort sort) {
  std::string name = "%" + std::to_string(terms.variables().size());
  // A variable that was copied from another graph may have this name.
  while (terms.find_variable(name)) name += '%';
  return terms.variable(name, sort);
}

void post_order(const Terms& terms, TermId root, const std::function<bool(TermId)>& done,
                const std::function<void(TermId)>& visit) {
  std::vector<std::pair<TermId, bool>> stack{{root, false}};
  while (!stack.empty()) {
    const auto [id, expanded] = stack.back();
    stack.pop_back();
    if (done(id)) continue;
    if (expanded) {
      visit(id);
      continue;
    }
    stack.emplace_back(id, true);
    const auto operands = terms[id].operands();
    for (std::size_t k = operands.size(); k-- > 0;) stack.emplace_back(operands[k], false);
  }
}

Substitution::Substitution(Terms& terms, std::function<TermId(TermId)> change)
    : terms_(&terms), change_(std::move(change)) {}

Substitution& Substitution::replace(TermId from, TermId to) {
  rewritten_[from] = to;
  return *this;
}

TermId Substitution::operator()(TermId root) {
  const auto rebuild = [this](TermId id) {
    const rules::Term term = (*terms_)[id];
    auto args = term.args;
    for (std::size_t k = 0; k < rules::arity(term.op); ++k) args[k] = rewritten_.at(args[k]);
    const TermId rebuilt =
        args == term.args ? id : fold(*terms_, term.op, args[0], args[1], args[2]);
    const TermId changed = change_ ? change_(rebuilt) : rebuilt;
    rewritten_[id] = changed;
  };
  post_order(*terms_, root, [this](TermId id) { return rewritten_.contains(id); }, rebuild);
  return rewritten_.at(root);
}

}  // namespace shapesat::backend
