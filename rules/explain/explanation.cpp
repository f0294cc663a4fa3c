#include "rules/explain/explanation.h"

#include <algorithm>
#include <array>
#include <iterator>
#include <map>
#include <set>

namespace shapesat::rules {
namespace {

using egraph::ProofForest;

ProofForest close_over(const Terms& terms, const Derivation& derivation) {
  ProofForest forest = forest_of(terms);
  for (egraph::Reason i = 0; i < derivation.size(); ++i) {
    forest.equate(derivation[i].before, derivation[i].after, i);
  }
  return forest;
}

TermId find_true(const Terms& terms) {
  for (TermId id = 0; id < terms.count(); ++id) {
    if (terms[id].op == Op::Bool && terms[id].value != 0) return id;
  }
  return kNoTerm;
}

/// A `require` becomes the result's check at the same place, or `True` if there is none.
std::vector<Goal> goals_of_checks(const Terms& terms, const ScalarProgram& input,
                                  const ScalarProgram& result, const ProofForest& forest) {
  std::multimap<std::size_t, TermId> kept;
  for (const Check& check : result.checks) {
    if (check.kind == Check::Kind::Require) kept.emplace(check.place.offset, check.term);
  }
  const TermId truth = find_true(terms);
  std::vector<Goal> goals;
  for (std::size_t i = 0; i < input.checks.size(); ++i) {
    const Check& check = input.checks[i];
    if (check.kind != Check::Kind::Require) continue;
    TermId to = truth;
    const auto [first, last] = kept.equal_range(check.place.offset);
    for (auto at = first; at != last && to != check.term; ++at) {
      if (forest.equal(check.term, at->second)) to = at->second;
    }
    if (to != kNoTerm && to != check.term && forest.equal(check.term, to)) {
      goals.push_back({.kind = Goal::Kind::Check, .index = i, .from = check.term, .to = to});
    }
  }
  return goals;
}

}  // namespace

ProofForest forest_of(const Terms& terms) {
  ProofForest forest;
  for (TermId id = 0; id < terms.count(); ++id) {
    forest.add(static_cast<std::uint32_t>(terms[id].op), terms[id].operands());
  }
  return forest;
}

Explanation explain(const Terms& terms, const RuleSet& rules, const ScalarProgram& input,
                    const ScalarProgram& result, const Derivation& derivation,
                    const EarlyWork& early) {
  Explanation explanation{terms, rules, input, early.derivation};
  explanation.derivation.insert(explanation.derivation.end(), derivation.begin(), derivation.end());
  const ProofForest forest = close_over(terms, explanation.derivation);
  std::set<TermId> folded;
  for (const auto [before, after] : early.folds) {
    if (!folded.insert(before).second) continue;
    explanation.goals.push_back({Goal::Kind::Extent, folded.size() - 1, before, after});
  }
  std::ranges::copy(goals_of_checks(terms, input, result, forest),
                    std::back_inserter(explanation.goals));
  for (std::size_t i = 0; i < std::min(input.outputs.size(), result.outputs.size()); ++i) {
    explanation.goals.push_back({.index = i, .from = input.outputs[i], .to = result.outputs[i]});
  }
  for (Goal& goal : explanation.goals) {
    goal.shown = forest.equal(goal.from, goal.to);
    if (goal.shown) explanation.proof.show(forest, goal.from, goal.to);
    goal.reasons_end = explanation.proof.reasons().size();
  }
  return explanation;
}

std::span<const Variable> bound_variables(const RuleSet& rules, const Step& step) {
  const Rule* rule = step.reason == Step::Reason::Rule ? rules.find_rule(step.name) : nullptr;
  if (rule == nullptr) return {};
  const std::span<const Variable> variables = rule->terms.variables();
  return variables.first(std::min(variables.size(), step.bindings.size()));
}

}  // namespace shapesat::rules
