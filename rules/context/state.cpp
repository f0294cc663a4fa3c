#include "rules/context/state.h"

#include <algorithm>
#include <utility>

namespace shapesat::rules {

void ContextState::reset(Terms& graph, Derivation* derivation, bool int64_variables) {
  budget = egraph::Budget(0, deadline_after(options.timeout), options.interrupt);
  is_pooled = false;
  terms_seen = 0;
  algebra.reset(graph, int64_variables);
  facts.reset();
  prover.reset(options);
  recorder.reset(derivation);
  rewriter.reset(options);
  fitter.reset(options.statistics);
  inserter.reset();
  assumptions.reset();
  conditions.truncate(0);
  frames.clear();
  roots.clear();
  iterations = 0;
  if (options.statistics) phases = {};
  effort = std::clamp(options.effort, Effort::Fast, Effort::Default);
  forget();
}

void ContextState::push() {
  frames.push_back({conditions.size(), recorder.facts()});
  algebra.push();
  facts.push();
  rewriter.push();
  inserter.push();
  assumptions.push();
  forget();
}

void ContextState::pop() {
  conditions.truncate(frames.back().conditions);
  recorder.restore_facts(frames.back().conjunction);
  frames.pop_back();
  algebra.pop();
  facts.pop();
  rewriter.pop();
  inserter.pop();
  assumptions.pop();
  roots.clear();
  forget();
}

void ContextState::forget() {
  algebra.forget_work();
  plain.reset();
  prover.forget();
  inserter.forget_uses();
  definedness.reset(terms());
  set_effort(effort);
}

void ContextState::set_limits(Effort chosen, const Limits& allowed) {
  effort = chosen;
  limits = allowed;
  prover.set_limits(limits);
  rewriter.set_effort(effort);
  fitter.set_effort(effort);
}

void ContextState::refill(std::size_t count) {
  const auto terms = static_cast<std::int64_t>(count);
  budget.refill(limits.steps + limits.steps_per_early_term * std::min(terms, kEarlyTerms) +
                limits.steps_per_term * terms);
  prover.refill(count);
}

void ContextState::refill_for_new_terms() {
  const std::size_t count = terms().count();
  if (!is_pooled) refill(count - std::min(std::exchange(terms_seen, count), count));
}

bool ContextState::learn(TermId condition) {
  condition = terms().as_condition(condition);
  conditions.add(condition);
  return assumptions.add(condition);
}

Verdict ContextState::decide(TermId condition) {
  if (assumptions.has_contradiction()) {
    recorder.dead_code(terms().as_condition(condition));
    return Verdict::Holds;
  }
  Id claim = inserter.insert_as_written(terms().as_condition(condition));
  Finding found = prover.screen(claim);
  if (found.verdict == Verdict::Unknown) {
    claim = rewriter.rewrite(claim);
    found = prover.decide(claim);
  }
  if (found.holds()) recorder.holds(claim, found.method);
  return found.verdict;
}

Meter ContextState::meter(Phase phase) {
  if (!options.statistics) return Meter(nullptr);
  ++phases[phase].tried;
  return Meter(&phases[phase]);
}

}  // namespace shapesat::rules
