#include "shapesat/context.h"

#include <algorithm>

#include "frontend/api/expr_terms.h"
#include "rules/context/context.h"
#include "rules/term/claims.h"

namespace shapesat {

using rules::TermId;

namespace {

Proof to_public(rules::Context::Proof found) {
  return {static_cast<Verdict>(found.verdict), std::move(found.counterexample)};
}

}  // namespace

struct Context::State {
  State(const Options& options, const Rules& rules)
      : core(api::Access::of(Simplifier(options, rules)).simplifier.context(terms)) {}

  /// Takes back the terms that were added while it lived, unless they are to be kept.
  struct Call {
    explicit Call(State& own) : state(own), count(own.terms.count()) { state.walker.forget(); }
    Call(const Call&) = delete;
    Call& operator=(const Call&) = delete;
    ~Call() {
      if (!keeps_terms) state.terms.truncate(count);
    }

    [[nodiscard]] TermId term(const Expr& expr) const {
      return state.walker.write(expr, state.terms);
    }
    [[nodiscard]] TermId condition(const Expr& expr) const {
      if (!expr.is_condition())
        throw Error("expected a condition, not the number `" + expr.text() + '`');
      return term(expr);
    }

    [[nodiscard]] std::vector<TermId> all(std::span<const Expr> exprs) const {
      std::vector<TermId> ids;
      ids.reserve(exprs.size());
      for (const Expr& expr : exprs) ids.push_back(term(expr));
      return ids;
    }
    [[nodiscard]] std::vector<TermId> variables(std::span<const Expr> over) const {
      for (const Expr& expr : over) {
        if (expr.op() != Op::Var) throw Error("expected a variable, not `" + expr.text() + '`');
      }
      return all(over);
    }

    State& state;
    std::size_t count;
    bool keeps_terms = false;
  };

  struct OpenScope {
    std::uint64_t serial;
    std::size_t terms;
  };

  rules::Terms terms;
  rules::Context core;
  api::ExprWalker walker;
  /// Outermost first, so their serials grow.
  std::vector<OpenScope> scopes;
  std::uint64_t last_serial = 0;
};

Context::Scope::Scope(std::shared_ptr<State> state)
    : state_(std::move(state)), serial_(++state_->last_serial) {
  state_->scopes.push_back({serial_, state_->terms.count()});
  state_->core.push();
}

Context::Scope::~Scope() {
  if (!state_) return;
  auto& scopes = state_->scopes;
  if (!std::ranges::binary_search(scopes, serial_, {}, &State::OpenScope::serial)) return;
  for (; !scopes.empty() && scopes.back().serial >= serial_; scopes.pop_back()) {
    state_->core.pop();
    state_->terms.truncate(scopes.back().terms);
  }
}

Context::Context(const Options& options, const Rules& rules)
    : state_(api::guarded([&] { return std::make_shared<State>(options, rules); })) {}

void Context::assume(const Expr& condition) {
  State::Call call(*state_);
  const TermId fact = call.condition(condition);
  call.keeps_terms = true;
  api::guarded([&] { state_->core.assume(fact); });
}

Context::Scope Context::scope(std::span<const Expr> conditions) {
  Scope scope(state_);
  for (const Expr& condition : conditions) assume(condition);
  return scope;
}

bool Context::is_consistent() {
  const State::Call call(*state_);
  return api::guarded([&] { return state_->core.is_consistent(); });
}

bool Context::holds(const Expr& claim) {
  const State::Call call(*state_);
  return api::guarded([&] { return state_->core.holds(call.condition(claim)); });
}

Proof Context::prove(const Expr& claim) {
  const State::Call call(*state_);
  return to_public(api::guarded([&] { return state_->core.prove(call.condition(claim)); }));
}

std::vector<Expr> Context::suggest(const Expr& claim) {
  const State::Call call(*state_);
  const TermId term = call.condition(claim);
  std::vector<TermId> inputs;
  for (const rules::Variable& variable : state_->terms.variables()) inputs.push_back(variable.term);
  return api::to_exprs(state_->terms,
                       api::guarded([&] { return suggest_facts(state_->core, term, inputs); }));
}

Proof Context::fits(const Expr& expr, int bits) {
  api::check_bits(bits);
  const State::Call call(*state_);
  const TermId claim = fits_claim(state_->terms, call.all({&expr, 1}), bits);
  return to_public(api::guarded([&] { return state_->core.prove(claim); }));
}

Proof Context::injective(const Expr& expr, const std::vector<Expr>& over) {
  return injective({&expr, 1}, over);
}

Proof Context::injective(std::span<const Expr> exprs, const std::vector<Expr>& over) {
  const State::Call call(*state_);
  const std::vector<TermId> outputs = call.all(exprs);
  return to_public(
      api::guarded([&] { return prove_injective(state_->core, outputs, call.variables(over)); }));
}

Expr Context::simplify(const Expr& expr) { return simplify({&expr, 1}).front(); }

std::vector<Expr> Context::simplify(std::span<const Expr> exprs) {
  const State::Call call(*state_);
  const std::vector<TermId> outputs = call.all(exprs);
  return api::to_exprs(state_->terms, api::guarded([&] { return state_->core.simplify(outputs); }));
}

Bounds Context::bounds(const Expr& expr) {
  const State::Call call(*state_);
  return api::to_public(api::guarded([&] { return state_->core.bounds(call.term(expr)); }));
}

SymbolicBounds Context::bounds(const Expr& expr, const std::vector<Expr>& over) {
  const State::Call call(*state_);
  const TermId term = call.term(expr);
  return api::to_public(state_->terms, api::guarded([&] {
                          return bounds_over(state_->core, term, call.variables(over));
                        }));
}

}  // namespace shapesat
