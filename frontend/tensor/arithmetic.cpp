#include "frontend/tensor/arithmetic.h"

#include "backend/expr.h"

namespace shapesat::frontend {

using rules::Op;

std::optional<std::int64_t> Arithmetic::literal(TermId id) const {
  return backend::Expr(terms_, id).literal();
}

bool is_natural(const rules::Terms& terms, TermId id, int depth) {
  const rules::Term& term = terms[id];
  const auto natural = [&](std::size_t i) {
    return depth > 0 && is_natural(terms, term.args[i], depth - 1);
  };
  switch (term.op) {
    case Op::Int:
      return term.value >= 0;
    case Op::Var:
      return terms.variable_of(id).sort != rules::Sort::Int;
    case Op::Abs:
      return true;
    case Op::Add:
    case Op::Mul:
    case Op::Div:
    case Op::Min:
    case Op::TruncDiv:
    case Op::BitOr:
    case Op::BitXor:
      return natural(1) && natural(0);
    case Op::TruncMod:
    case Op::ShiftLeft:
    case Op::ShiftRight:
    case Op::Partial:
    case Op::Call:
      return natural(0);
    case Op::Mod:
      return natural(1);
    case Op::Max:
    case Op::BitAnd:
      return natural(1) || natural(0);
    case Op::If:
      return natural(1) && natural(2);
    default:
      return term.is_bool;
  }
}

TermId Arithmetic::apply(Op op, TermId a, TermId b, TermId c) {
  const TermId folded = fold_operator(op, a, b, c);
  if (record_ != nullptr) {
    const TermId written = terms_.apply(op, a, b, c);
    if (written != folded) record_->literal_folds.push_back({written, folded});
  }
  return folded;
}

TermId Arithmetic::fold_operator(Op op, TermId a, TermId b, TermId c) {
  const auto number = [&](TermId id) {
    const std::optional<std::int64_t> value = literal(id);
    return value ? integer(*value) : terms_.as_number(id);
  };
  // A bool that is used as a number must become one, which dropping a neutral operand would skip.
  if (op >= Op::Add && op <= Op::Call) {
    a = number(a);
    b = number(b);
  } else if (op == Op::If && terms_[b].is_bool != terms_[c].is_bool) {
    b = number(b);
    c = number(c);
  } else if ((op == Op::Ge || op == Op::Lt) && literal(b) == 0 && is_natural(a)) {
    return boolean(op == Op::Ge);
  }
  return backend::fold(terms_, op, a, b, c);
}

TermId Arithmetic::fold(TermId root) {
  if (arity(terms_[root].op) == 0) return root;
  const auto is_done = [this](TermId id) {
    return arity(terms_[id].op) == 0 || folded_.contains(id);
  };
  backend::post_order(terms_, root, is_done, [this](TermId id) {
    rules::Term term = terms_[id];
    for (TermId& operand : std::span(term.args).first(arity(term.op))) {
      if (arity(terms_[operand].op) > 0) operand = folded_.at(operand);
    }
    const TermId result = apply(term.op, term.args[0], term.args[1], term.args[2]);
    folded_.emplace(id, result);
    folded_.emplace(result, result);
  });
  return folded_.at(root);
}

TermId Arithmetic::product(std::span<const TermId> factors) {
  return backend::product(terms_, factors).id();
}

}  // namespace shapesat::frontend
