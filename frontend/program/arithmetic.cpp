#include "frontend/program/arithmetic.h"

#include <algorithm>
#include <array>
#include <vector>

#include "rules/interval.h"

namespace shapesat::frontend {
namespace {

using rules::Op;
using rules::Wide;

std::optional<Wide> compute(Op op, Wide a, Wide b) {
  if (is_division(op) && b == 0) return std::nullopt;
  switch (op) {
      // clang-format off
    case Op::Neg: return -a;
    case Op::Abs: return std::max(a, -a);
    case Op::Not: return a == 0;
    case Op::Add: return a + b;
    case Op::Sub: return a - b;
    case Op::Mul: return a * b;
    case Op::Div: return rules::floor_div(a, b);
    case Op::Mod: return rules::floor_mod(a, b);
    case Op::Min: return std::min(a, b);
    case Op::Max: return std::max(a, b);
    case Op::Lt: return a < b;
    case Op::Le: return a <= b;
    case Op::Gt: return a > b;
    case Op::Ge: return a >= b;
    case Op::Eq: return a == b;
    case Op::Ne: return a != b;
    default: return std::nullopt;
      // clang-format on
  }
}

}  // namespace

std::optional<std::int64_t> Arithmetic::literal(TermId id) const {
  const rules::Term& term = terms_[id];
  return term.op == Op::Int || term.op == Op::Bool ? std::optional(term.value) : std::nullopt;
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
    case Op::Neg:
    case Op::Sub:
      return false;
    case Op::Add:
    case Op::Mul:
    case Op::Div:
    case Op::Min:
      return natural(1) && natural(0);
    case Op::Mod:
      return natural(1);
    case Op::Max:
      return natural(1) || natural(0);
    case Op::If:
      return natural(1) && natural(2);
    default:
      return true;
  }
}

TermId Arithmetic::on_literals(Op op, std::int64_t a, std::int64_t b) {
  const std::optional<Wide> value = compute(op, a, b);
  if (!value || !rules::fits_int64(*value)) return kNoTerm;
  if (op == Op::Not || is_comparison(op)) return boolean(*value != 0);
  return integer(static_cast<std::int64_t>(*value));
}

TermId Arithmetic::by_identity(Op op, TermId a, TermId b) {
  const std::optional<std::int64_t> left = literal(a);
  const std::optional<std::int64_t> right = literal(b);
  if (op == Op::And || op == Op::Or) {
    const std::int64_t neutral = op == Op::And ? 1 : 0;
    if (left == neutral || right == 1 - neutral) return b;
    return left || right || a == b ? a : kNoTerm;
  }
  if (is_comparison(op)) {
    if (a == b) return on_literals(op, 0, 0);
    if (right == 0 && (op == Op::Ge || op == Op::Lt) && is_natural(a)) return boolean(op == Op::Ge);
    return kNoTerm;
  }
  if (terms_[a].is_bool || terms_[b].is_bool) return kNoTerm;
  if ((op == Op::Add && left == 0) || (op == Op::Mul && (left == 1 || right == 0))) return b;
  if ((op == Op::Add || op == Op::Sub) && right == 0) return a;
  if ((op == Op::Mul && left == 0) || ((op == Op::Mul || op == Op::Div) && right == 1)) return a;
  return op == Op::Mod && right == 1 ? integer(0) : kNoTerm;
}

TermId Arithmetic::apply(Op op, TermId a, TermId b, TermId c) {
  const std::optional<std::int64_t> first = literal(a);
  TermId folded = kNoTerm;
  if (op == Op::If) {
    if (terms_[b].is_bool != terms_[c].is_bool) return terms_.apply(op, a, b, c);
    if (first || b == c) folded = first == 0 ? c : b;
  } else {
    const std::optional<std::int64_t> second = arity(op) == 1 ? 0 : literal(b);
    if (first && second) folded = on_literals(op, *first, *second);
    if (folded == kNoTerm && arity(op) == 2) folded = by_identity(op, a, b);
  }
  return folded != kNoTerm ? folded : terms_.apply(op, a, b, c);
}

TermId Arithmetic::fold(TermId root) {
  if (arity(terms_[root].op) == 0) return root;
  std::vector<TermId> stack{root};
  while (!stack.empty()) {
    const TermId id = stack.back();
    rules::Term term = terms_[id];
    for (TermId& operand : std::span(term.args).first(arity(term.op))) {
      if (const auto known = folded_.find(operand); known != folded_.end()) {
        operand = known->second;
      } else if (arity(terms_[operand].op) > 0) {
        stack.push_back(operand);
      }
    }
    if (stack.back() != id) continue;
    stack.pop_back();
    const TermId result = apply(term.op, term.args[0], term.args[1], term.args[2]);
    folded_.emplace(id, result);
    folded_.emplace(result, result);
  }
  return folded_.at(root);
}

TermId Arithmetic::product(std::span<const TermId> factors) {
  TermId numbers = integer(1);
  TermId others = numbers;
  for (const TermId factor : factors) {
    TermId& part = literal(factor) ? numbers : others;
    part = mul(part, factor);
  }
  return mul(numbers, others);
}

}  // namespace shapesat::frontend
