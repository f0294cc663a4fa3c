// Terms written with C++ operators, for the sizes and indices that the backend makes up itself.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <unordered_map>

#include "rules/term/term.h"

namespace shapesat::backend {

using rules::kNoTerm;
using rules::Op;
using rules::TermId;
using rules::Terms;

/// `Terms::apply`, but literals are folded and neutral operands dropped. An operand that cannot
/// affect the value is dropped even if it divides by zero.
[[nodiscard]] TermId fold(Terms& terms, Op op, TermId a, TermId b = kNoTerm, TermId c = kNoTerm);

/// A term and the graph that it lives in. Its operators fold; `/` and `%` floor.
class Expr {
 public:
  Expr(Terms& terms, TermId id) : terms_(&terms), id_(id) {}

  [[nodiscard]] TermId id() const { return id_; }
  /// Its value, if it is an integer or a truth value written out.
  [[nodiscard]] std::optional<std::int64_t> literal() const;
  [[nodiscard]] bool is(std::int64_t value) const { return literal() == value; }

  /// A literal in the same graph.
  [[nodiscard]] Expr with(std::int64_t value) const { return {*terms_, terms_->integer(value)}; }
  [[nodiscard]] static Expr with(Expr other) { return other; }

  [[nodiscard]] Expr apply(Op op, TermId b = kNoTerm, TermId c = kNoTerm) const {
    return {*terms_, fold(*terms_, op, id_, b, c)};
  }

  // Each takes an `Expr` or an integer.
  Expr operator+(auto b) const { return apply(Op::Add, with(b).id_); }
  Expr operator-(auto b) const { return apply(Op::Sub, with(b).id_); }
  Expr operator*(auto b) const { return apply(Op::Mul, with(b).id_); }
  Expr operator/(auto b) const { return apply(Op::Div, with(b).id_); }
  Expr operator%(auto b) const { return apply(Op::Mod, with(b).id_); }
  Expr operator<(auto b) const { return apply(Op::Lt, with(b).id_); }
  Expr operator<=(auto b) const { return apply(Op::Le, with(b).id_); }
  Expr operator>(auto b) const { return apply(Op::Gt, with(b).id_); }
  Expr operator>=(auto b) const { return apply(Op::Ge, with(b).id_); }
  [[nodiscard]] Expr equals(auto b) const { return apply(Op::Eq, with(b).id_); }
  [[nodiscard]] Expr at_most(auto b) const { return apply(Op::Min, with(b).id_); }
  [[nodiscard]] Expr at_least(auto b) const { return apply(Op::Max, with(b).id_); }
  [[nodiscard]] Expr ceil_div(auto b) const { return (*this + (with(b) - 1)) / b; }
  /// `a if this else b`.
  [[nodiscard]] Expr choose(auto a, auto b) const {
    return apply(Op::If, with(a).id_, with(b).id_);
  }

  Expr operator-() const { return apply(Op::Neg); }
  Expr operator!() const { return apply(Op::Not); }
  Expr operator&&(Expr b) const { return apply(Op::And, b.id_); }
  Expr operator||(Expr b) const { return apply(Op::Or, b.id_); }

 private:
  Terms* terms_;
  TermId id_;
};

[[nodiscard]] inline Expr integer(Terms& terms, std::int64_t value) {
  return {terms, terms.integer(value)};
}

[[nodiscard]] Expr product(Terms& terms, std::span<const TermId> factors);

/// A variable whose name no program can spell.
[[nodiscard]] TermId fresh_variable(Terms& terms, rules::Sort sort = rules::Sort::Dim);

/// Calls `visit` on the terms below `root`, operands first and without recursion. It leaves out a
/// term for which `done` is true, which it must be once the term has been visited.
void post_order(const Terms& terms, TermId root, const std::function<bool(TermId)>& done,
                const std::function<void(TermId)>& visit);

/// Rebuilds terms from the leaves up, each shared subterm once.
class Substitution {
 public:
  /// `change` gets each term with its operands already rewritten.
  explicit Substitution(Terms& terms, std::function<TermId(TermId)> change = {});

  /// Wherever `from` occurs, `to` will stand, and is not looked into.
  Substitution& replace(TermId from, TermId to);
  TermId operator()(TermId root);

 private:
  Terms* terms_;
  std::function<TermId(TermId)> change_;
  std::unordered_map<TermId, TermId> rewritten_;
};

}  // namespace shapesat::backend
