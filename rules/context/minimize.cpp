// The search for the smallest terms: insertion, guesses, saturation and extraction, at each effort.
#include <algorithm>
#include <boost/unordered/unordered_flat_map.hpp>

#include "rules/context/context.h"
#include "rules/context/state.h"

namespace shapesat::rules {
namespace {

using egraph::StopReason;

StopReason search(ContextState& state) {
  const auto is_atom = [&](Id root) { return state.algebra.children(root).empty(); };
  if (std::ranges::all_of(state.roots, is_atom)) return state.budget.reason();
  {
    const Meter timed = state.meter(ContextState::kProposals);
    for (Id& root : state.roots) {
      root = state.fitter.fit(state.algebra.find(root));
      state.rewriter.track(root);
    }
    state.proposer.run(state.roots, state.limits);
  }
  const Meter timed = state.meter(ContextState::kSaturation);
  const StopReason stop =
      state.saturation.run(state.exploration, state.roots, state.limits.saturation, state.budget);
  state.iterations += state.saturation.iterations();
  return stop;
}

/// Writes the smallest terms found at the current effort. They are equal in the total meaning.
StopReason shrink(ContextState& state, std::span<const TermId> outputs, std::span<TermId> results) {
  egraph::Budget& budget = state.budget;
  state.roots.resize(outputs.size());
  SourceMap source;
  {
    const Meter timed = state.meter(ContextState::kInsertion);
    source = state.inserter.insert_outputs(outputs, state.roots);
  }
  StopReason stop = budget.reason();
  if (state.limits.searches && !budget.exhausted()) {
    budget.refill(std::min(budget.left(), state.limits.steps));
    stop = search(state);
  }
  const Meter timed = state.meter(ContextState::kExtraction);
  for (Id& root : state.roots) root = state.algebra.find(root);
  state.extractor.extract(state.roots, source, state.effort, budget, state.recorder.derivation(),
                          results);
  budget.poll();
  return budget.reason() > StopReason::WorkLimit ? budget.reason() : stop;
}

bool fail_alike(ContextState& state, std::span<const TermId> outputs,
                std::span<const TermId> results, Context::Divisions divisions) {
  Terms& terms = state.terms();
  if (divisions == Context::Divisions::Kept) {
    return std::ranges::equal(outputs, results, [&](TermId output, TermId result) {
      const TermId before = state.definedness.condition(output);
      const TermId after = state.definedness.condition(result);
      return before == after || state.decide(terms.apply(Op::Eq, before, after)) == Verdict::Holds;
    });
  }
  if (std::ranges::none_of(results, [&](TermId id) { return terms[id].may_fail; })) return true;
  // The outputs' own divisions are visited first, and so are not asked about.
  Definedness definedness;
  definedness.reset(terms);
  std::vector<TermId> obligations;
  for (const TermId output : outputs) definedness.add_obligations(output, obligations);
  obligations.clear();
  for (const TermId result : results) definedness.add_obligations(result, obligations);
  return std::ranges::all_of(obligations,
                             [&](TermId claim) { return state.decide(claim) == Verdict::Holds; });
}

/// For when the best terms have lost a division or its guard: keeps the input's operators above
/// every division that may fail, and shrinks only what lies between them.
void shrink_around_divisions(ContextState& state, std::span<const TermId> outputs,
                             std::span<TermId> results) {
  Terms& terms = state.terms();
  const std::vector<TermId> order = terms.reached(outputs);
  std::vector<TermId> parts;
  const auto offer = [&](TermId id) {
    if (!terms[id].may_fail) parts.push_back(id);
  };
  std::ranges::for_each(outputs, offer);
  for (const TermId id : order) {
    if (terms[id].may_fail) std::ranges::for_each(terms[id].operands(), offer);
  }
  std::vector<TermId> shrunk(parts.size());
  shrink(state, parts, shrunk);

  boost::unordered_flat_map<TermId, TermId> images;
  for (std::size_t i = 0; i < parts.size(); ++i)
    images[parts[i]] = terms[shrunk[i]].may_fail ? parts[i] : shrunk[i];
  for (const TermId id : order) {
    Term term = terms[id];
    if (!term.may_fail) continue;
    for (TermId& operand : std::span(term.args).first(arity(term.op))) operand = images[operand];
    images[id] = terms.apply(term.op, term.args[0], term.args[1], term.args[2]);
  }
  std::ranges::transform(outputs, results.begin(), [&](TermId output) { return images[output]; });
}

}  // namespace

Context::Minimum Context::minimize(std::span<const TermId> outputs, Divisions divisions) {
  ContextState& state = *state_;
  Minimum best{{outputs.begin(), outputs.end()}, to_string(StopReason::Saturated)};
  if (state.options.effort == Effort::None || state.assumptions.has_contradiction()) return best;
  const Effort effort_before = state.effort;
  const std::int64_t steps_before = state.budget.left();
  const std::size_t size = state.terms().size(outputs);
  std::size_t least = size;
  std::vector<TermId> results(outputs.size());
  state.rewriter.reconsider();
  state.prover.restart_samples();
  for (const Effort effort : {Effort::Fast, Effort::Default, Effort::Max}) {
    state.set_effort(effort);
    state.refill(size);
    // Each effort builds the terms again, and finds the e-graph's work done where nothing was open.
    state.inserter.push();
    const StopReason stop = shrink(state, outputs, results);
    best.stop = to_string(stop);
    state.refill(size);
    if (!fail_alike(state, outputs, results, divisions))
      shrink_around_divisions(state, outputs, results);
    state.inserter.pop();
    if (const std::size_t found = state.terms().size(results); found <= least) {
      least = found;
      best.outputs = results;
    }
    if (effort == state.options.effort || least == 0 || stop > StopReason::WorkLimit) break;
  }
  state.set_effort(effort_before);
  state.budget.refill(steps_before);
  return best;
}

}  // namespace shapesat::rules
