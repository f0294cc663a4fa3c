#include "rules/context/assumptions.h"

#include <algorithm>
#include <boost/unordered/unordered_flat_set.hpp>

#include "rules/rewrite/equations.h"

namespace shapesat::rules {

std::optional<std::pair<TermId, Interval>> as_bound(const Terms& terms, TermId id) {
  const Term& term = terms[id];
  if (!is_comparison(term.op) || term.op == Op::Ne) return std::nullopt;
  const bool mirrored = terms[term.args[0]].op == Op::Int;
  const TermId variable = term.args[mirrored ? 1 : 0];
  const Term& literal = terms[term.args[mirrored ? 0 : 1]];
  if (terms[variable].op != Op::Var || literal.op != Op::Int) return std::nullopt;
  if (term.op == Op::Eq) return std::pair(variable, Interval::exactly(literal.value));
  const Wide gap = term.op == Op::Lt || term.op == Op::Gt ? 1 : 0;
  const bool is_upper = (term.op == Op::Lt || term.op == Op::Le) != mirrored;
  return std::pair(variable, is_upper ? Interval{-kInfinity, literal.value - gap}
                                      : Interval{literal.value + gap, kInfinity});
}

SmallVector<TermId> conjuncts(const Terms& terms, TermId condition) {
  SmallVector<TermId> found;
  boost::unordered_flat_set<TermId> split;
  for (SmallVector<TermId> pending{condition}; !pending.empty();) {
    const TermId id = pending.back();
    const Term& term = terms[id];
    pending.pop_back();
    if (term.op != Op::And) {
      found.push_back(id);
    } else if (terms[term.args[1]].op != Op::And || split.insert(id).second) {
      // Only a conjunction of conjunctions can be met exponentially often.
      pending.insert(pending.end(), {term.args[1], term.args[0]});
    }
  }
  return found;
}

void Assumptions::reset() {
  subjects_.clear();
  scopes_.clear();
  status_ = {};
}

void Assumptions::pop() {
  status_ = scopes_.back();
  scopes_.pop_back();
  subjects_.resize(status_.subjects);
}

bool Assumptions::add(TermId condition) {
  if (status_.has_contradiction) return false;
  static_cast<void>(algebra_.graph().analysis().take_conflict());
  for (const TermId conjunct : conjuncts(algebra_.terms(), condition)) {
    try {
      status_.has_contradiction = !add_conjunct(conjunct) || !settle();
    } catch (const Overflow&) {
      // What was not learned of the fact can only cost size.
      status_.has_doubt = true;
    }
    if (status_.has_contradiction) break;
  }
  status_.subjects = subjects_.size();
  return !status_.has_contradiction;
}

bool Assumptions::add_conjunct(TermId conjunct) {
  if (const auto bound = as_bound(algebra_.terms(), conjunct)) {
    const Id leaf = algebra_.leaf(bound->first);
    if (algebra_.find(leaf) == leaf) {
      recorder_.assume(conjunct);
      if (facts_.mention(leaf)) subjects_.push_back(leaf);
      return facts_.bound(leaf, bound->second);
    }
  }
  const Id condition =
      algebra_.find(rewriter_.rewrite_below(inserter_.insert_as_written(conjunct)));
  recorder_.assume(conjunct, condition);
  rewriter_.track(condition);
  subjects_.push_back(condition);
  return facts_.add(condition);
}

/// Draws the consequences of a new fact, for as long as they lead to further equalities.
bool Assumptions::settle() {
  for (int round = 0; round < kMostConsequences; ++round) {
    const Id constant = facts_.take_constant();
    if (constant != kNoId && !add_equation(constant)) return false;
    const Version before = facts_.version();
    if (!rebuild()) return false;
    if (constant == kNoId && facts_.version() == before) break;
  }
  return true;
}

/// Of a term that has one value: merges its leading summand with what the others leave for it.
bool Assumptions::add_equation(Id constant) {
  const Wide value = algebra_.known(constant).range.low;
  if (!fits_int64(value) || algebra_.find(constant) != constant) return true;
  const Id equation =
      algebra_.zero(algebra_.affine(constant, 1, checked_sub(0, static_cast<std::int64_t>(value))));
  if (algebra_.is_literal(equation)) return algebra_.value(equation) != 0;
  rewriter_.track(equation);
  if (!facts_.restate(equation)) return false;
  const Id difference = algebra_.children(equation)[0];
  if (!is_rewrite(algebra_, difference)) return true;
  const Summand lead = leading_summand(algebra_, difference);
  if ((lead.weight != 1 && lead.weight != -1) || algebra_.find(lead.term) != lead.term) return true;
  const Id rest = algebra_.add(lead.term, algebra_.affine(difference, -lead.weight, 0));
  recorder_.proved(Step::Reason::Facts, {}, lead.term, rest, Method::Linear);
  rewriter_.merge(rest, lead.term);
  return true;
}

/// A stale fact is stated again over the new roots, and not rewritten, which would only prove it.
bool Assumptions::rebuild() {
  Graph& graph = algebra_.graph();
  egraph::Budget budget(kRebuildStepsPerFact);
  stale_.clear();
  graph.rebuild(budget, [&](Id id) {
    if (!algebra_.known(id).is_bool || !facts_.is_listed(id)) return rewriter_.repair(id);
    graph.retire(id);
    stale_.push_back(id);
  });
  for (const Id fact : stale_) {
    const Id copy = rewriter_.rewrite_below(fact);
    rewriter_.track(copy);
    subjects_.push_back(copy);
    if (!facts_.restate(copy)) return false;
  }
  return !graph.analysis().take_conflict();
}

void Assumptions::check() {
  Leaves leaves;
  for (; status_.checked < subjects_.size() && !status_.has_contradiction; ++status_.checked) {
    leaves.clear();
    status_.has_doubt |= !algebra_.add_leaves(subjects_[status_.checked], leaves);
    status_.has_doubt |=
        std::ranges::any_of(leaves, [&](Id id) { return algebra_.known(id).nonlinear; });
    Verdict verdict = Verdict::Unknown;
    try {
      verdict = prover_.find_contradiction(leaves);
    } catch (const Overflow&) {
      // The facts are then in doubt.
    }
    status_.has_contradiction = verdict == Verdict::Holds;
    status_.has_doubt |= verdict == Verdict::Unknown;
  }
}

}  // namespace shapesat::rules
