// A compiler's calls, each of which works apart from all that was asked before.
#include <algorithm>
#include <utility>

#include "rules/context/context.h"
#include "rules/context/state.h"
#include "rules/z3/theorem.h"

namespace shapesat::rules {
namespace {

/// The effort and the budget of one call, which are put back when it ends.
class Allowance {
 public:
  Allowance(ContextState& state, Effort effort, std::span<const TermId> roots)
      : state_(state),
        effort_(state.effort),
        budget_(std::exchange(state.budget, egraph::Budget(0, deadline_after(state.options.timeout),
                                                           state.options.interrupt))) {
    state.forget();
    Limits limits = limits_of(effort);
    limits.z3_calls = 0;
    state.set_limits(effort, limits);
    state.refill(state.terms().size(roots));
  }
  Allowance(const Allowance&) = delete;
  Allowance& operator=(const Allowance&) = delete;
  ~Allowance() {
    state_.budget = budget_;
    state_.effort = effort_;
    state_.forget();
  }

 private:
  ContextState& state_;
  Effort effort_;
  egraph::Budget budget_;
};

/// Conditions that together say that evaluating `roots` divides by no zero.
std::vector<TermId> obligations_of(Terms& terms, std::span<const TermId> roots) {
  Definedness definedness;
  definedness.reset(terms);
  std::vector<TermId> obligations;
  for (const TermId root : roots) definedness.add_obligations(root, obligations);
  return obligations;
}

bool are_defined(ContextState& state, std::span<const TermId> roots) {
  return std::ranges::all_of(obligations_of(state.terms(), roots), [&](TermId obligation) {
    return state.decide(obligation) == Verdict::Holds;
  });
}

Effort effort_of_questions(const Options& options) {
  return std::clamp(options.effort, Effort::Fast, Effort::Default);
}

}  // namespace

void Context::assume(TermId condition) {
  ContextState& state = *state_;
  const Allowance allowance(state, Effort::Fast, {&condition, 1});
  for (const TermId obligation : obligations_of(state.terms(), {&condition, 1})) {
    state.learn(obligation);
  }
  state.learn(condition);
  state.set_effort(Effort::Default);
  state.assumptions.check();
}

bool Context::holds(TermId claim) {
  ContextState& state = *state_;
  if (state.assumptions.has_contradiction()) return true;
  const Scope scope(*this);
  const Allowance allowance(state, effort_of_questions(state.options), {&claim, 1});
  return are_defined(state, {&claim, 1}) && state.decide(claim) == Verdict::Holds;
}

Context::Proof Context::prove(TermId claim, Persistence persistence) {
  if (holds(claim)) return {Verdict::Holds};
  ContextState& state = *state_;
  const Terms& terms = state.terms();
  // A counterexample must satisfy the other facts too, which is known once they have a witness.
  const std::span<const TermId> all = state.conditions.all();
  const std::vector<TermId> conditions = state.assumptions.has_witness()
                                             ? state.conditions.related(terms, claim, all.size())
                                             : std::vector(all.begin(), all.end());
  // The provers refute rewritten terms. A user's counterexample is of the terms as they were given.
  Terms graph;
  const TermId copy = graph.import(terms, claim);
  std::vector<TermId> facts;
  facts.reserve(conditions.size());
  for (const TermId condition : conditions) facts.push_back(graph.import(terms, condition));
  Definedness definedness;
  definedness.reset(graph);
  const TermId theorem = graph.apply(Op::And, definedness.condition(copy), copy);
  const Decision decision =
      decide_theorem(graph, facts, theorem, Domain::Int64, backstops(), persistence);
  if (decision.verdict != Verdict::Fails) return {decision.verdict};
  facts.push_back(copy);
  return {Verdict::Fails, named_values(graph, facts, decision.counterexample, decision.calls)};
}

std::vector<TermId> Context::facts_about(TermId term, std::size_t most) {
  return state_->conditions.related(terms(), term, std::min(most, state_->conditions.size()));
}

Terms& Context::terms() const { return state_->terms(); }

egraph::Budget Context::backstops() const {
  return egraph::Budget(0, deadline_after(state_->options.timeout), state_->options.interrupt);
}

std::vector<TermId> Context::simplify(std::span<const TermId> outputs) {
  ContextState& state = *state_;
  const Scope scope(*this);
  const Allowance allowance(state, Effort::Fast, outputs);
  return minimize(outputs, are_defined(state, outputs) ? Divisions::Checked : Divisions::Kept)
      .outputs;
}

Interval Context::bounds(TermId term) {
  ContextState& state = *state_;
  Terms& terms = state.terms();
  if (!unbounded_) unbounded_ = std::make_unique<Context>(state.rulebook, state.options, terms);
  Context& context = *unbounded_;
  context.reset(state.options, terms, nullptr, Variables::Unbounded);
  std::vector<TermId> facts = state.conditions.related(terms, term, kMostFactsOfBounds);
  std::ranges::copy(obligations_of(terms, {&term, 1}), std::back_inserter(facts));
  context.pool_budget(terms.size(facts));
  for (const TermId fact : facts) context.learn(fact);
  context.pool_budget(terms.size({&term, 1}));
  return context.search_range(term);
}

}  // namespace shapesat::rules
