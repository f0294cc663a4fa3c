// The search for the cheapest terms: insertion, guesses, saturation and extraction, at each effort.
#include <algorithm>
#include <bit>
#include <boost/unordered/unordered_flat_map.hpp>
#include <boost/unordered/unordered_flat_set.hpp>
#include <optional>

#include "rules/context/context.h"
#include "rules/context/costs.h"
#include "rules/context/state.h"

namespace shapesat::rules {
namespace {

using egraph::StopReason;

constexpr std::size_t kMostOutputsCompared = 8;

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

using Candidates = std::vector<std::vector<TermId>>;

/// Gives the best terms found at the current effort: the smallest, and before them those that
/// `gpu`, if there is one, prices lowest. They are equal to `outputs` in the total meaning.
Candidates shrink(ContextState& state, std::span<const TermId> outputs, GpuCost* gpu,
                  StopReason& stop) {
  egraph::Budget& budget = state.budget;
  const Terms& terms = state.terms();
  state.roots.resize(outputs.size());
  SourceMap source;
  {
    const Meter timed = state.meter(ContextState::kInsertion);
    source = state.inserter.insert_outputs(outputs, state.roots);
  }
  stop = budget.reason();
  if (state.limits.searches && !budget.exhausted()) {
    state.exploration.allow_bits(state.options.cost == Cost::Gpu ||
                                 std::ranges::any_of(source.order, [&](TermId id) {
                                   return is_bit_operator(terms[id].op);
                                 }));
    budget.refill(std::min(budget.left(), state.limits.steps));
    stop = search(state);
  }
  const Meter timed = state.meter(ContextState::kExtraction);
  for (Id& root : state.roots) root = state.algebra.find(root);
  const auto extract = [&](const Prices& prices) {
    std::vector<TermId> results(outputs.size());
    state.extractor.extract(state.roots, source, state.effort, budget, state.recorder.derivation(),
                            results, prices ? &prices : nullptr);
    return results;
  };
  Candidates found;
  found.push_back(extract({}));
  if (gpu != nullptr) {
    state.refill(source.order.size());
    found.insert(found.begin(), extract(gpu->prices()));
  } else if (const std::size_t negatives = state.effort == state.options.effort
                                               ? count_negative_divisions(terms, found[0])
                                               : 0;
             negatives > 0) {
    std::vector<TermId> other = extract(size_prices(state.algebra));
    if (terms.size(other) <= terms.size(found[0]) &&
        count_negative_divisions(terms, other) < negatives)
      found[0] = std::move(other);
  }
  budget.poll();
  if (budget.reason() > StopReason::WorkLimit) stop = budget.reason();
  return found;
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

/// For when the best terms have lost a division or its guard, or have one that rounds otherwise:
/// keeps the input's operators above each such division, and shrinks only what lies between them.
std::vector<TermId> shrink_around_divisions(ContextState& state, std::span<const TermId> outputs,
                                            GpuCost* gpu) {
  Terms& terms = state.terms();
  boost::unordered_flat_set<TermId> pinned;
  const auto is_pinned = [&](TermId id) { return pinned.contains(id); };
  const auto pin_below = [&](std::span<const TermId> roots) {
    std::vector<TermId> order = terms.reached(roots);
    for (const TermId id : order) {
      if (terms[id].may_fail || (gpu != nullptr && gpu->rounding_matters(id)) ||
          std::ranges::any_of(terms[id].operands(), is_pinned)) {
        pinned.insert(id);
      }
    }
    return order;
  };
  const std::vector<TermId> order = pin_below(outputs);
  std::vector<TermId> parts;
  const auto offer = [&](TermId id) {
    if (!is_pinned(id)) parts.push_back(id);
  };
  std::ranges::for_each(outputs, offer);
  for (const TermId id : order) {
    if (is_pinned(id)) std::ranges::for_each(terms[id].operands(), offer);
  }
  StopReason ignored{};
  const std::vector<TermId> shrunk = shrink(state, parts, gpu, ignored).front();
  pin_below(shrunk);

  boost::unordered_flat_map<TermId, TermId> images;
  for (std::size_t i = 0; i < parts.size(); ++i)
    images[parts[i]] = is_pinned(shrunk[i]) ? parts[i] : shrunk[i];
  const auto image = [&](TermId id) { return images[id]; };
  for (const TermId id : order) {
    if (!is_pinned(id)) continue;
    const TermId rebuilt = terms.over(terms[id], image);
    images[id] = rebuilt;
  }
  std::vector<TermId> results(outputs.size());
  std::ranges::transform(outputs, results.begin(), image);
  return results;
}

/// Whether samples show that each of `size` different outputs needs an operator of its own, since
/// it is no constant and no leaf.
bool is_minimal(ContextState& state, std::size_t size) {
  const Algebra& algebra = state.algebra;
  SmallVector<Id> others;
  for (const Id root : state.roots) {
    if (!algebra.children(root).empty() && std::ranges::count(others, root) == 0)
      others.push_back(root);
    if (others.size() > kMostOutputsCompared) return false;
  }
  if (others.size() < size) return false;
  Samples& samples = state.prover.samples();
  while (!others.empty()) {
    const Id root = others.back();
    others.pop_back();
    const Samples::Values values = samples.values(root);
    Lanes varying = values.exact;
    const auto at_first = [&](Lanes lanes) { return values.at[std::countr_zero(lanes)]; };
    while (varying != 0 && at_first(varying) == at_first(values.exact)) varying &= varying - 1;
    const auto differs = [&](Id other) { return samples.where_different(root, other) != 0; };
    Leaves leaves;
    if (varying == 0 || !algebra.add_leaves(root, leaves) ||
        !std::ranges::all_of(leaves, differs) || !std::ranges::all_of(others, differs)) {
      return false;
    }
  }
  return true;
}

}  // namespace

Context::Minimum Context::minimize(std::span<const TermId> outputs, Divisions divisions) {
  ContextState& state = *state_;
  Minimum best{{outputs.begin(), outputs.end()}, to_string(StopReason::Saturated)};
  if (state.options.effort == Effort::None || state.assumptions.has_contradiction()) return best;
  const Effort effort_before = state.effort;
  const std::int64_t steps_before = state.budget.left();
  const std::size_t size = state.terms().size(outputs);
  state.rewriter.reconsider();
  state.prover.restart_samples();
  std::optional<GpuCost> instructions;
  if (state.options.cost != Cost::Size) {
    state.set_effort(Effort::Default);
    state.refill(size);
    instructions.emplace(state, outputs);
  }
  GpuCost* gpu = instructions ? &*instructions : nullptr;
  const auto cost_of = [&](std::span<const TermId> roots) {
    return gpu != nullptr ? gpu->of(roots) : GpuCost::Total{.size = state.terms().size(roots)};
  };
  GpuCost::Total least = gpu != nullptr ? gpu->of(outputs) : GpuCost::Total{.size = size};
  for (const Effort effort : {Effort::Fast, Effort::Default, Effort::Max}) {
    state.set_effort(effort);
    state.refill(size);
    // Each effort builds the terms again, and finds the e-graph's work done where nothing was open.
    state.inserter.push();
    StopReason stop{};
    Candidates candidates = shrink(state, outputs, gpu, stop);
    best.stop = to_string(stop);
    state.refill(size);
    std::erase_if(candidates, [&](const std::vector<TermId>& results) {
      return !fail_alike(state, outputs, results, divisions) ||
             (gpu != nullptr && !gpu->rounds_like_input(results));
    });
    if (candidates.empty()) candidates.push_back(shrink_around_divisions(state, outputs, gpu));
    for (std::vector<TermId>& results : candidates) {
      if (const GpuCost::Total found = cost_of(results); found <= least) {
        least = found;
        best.outputs = std::move(results);
      }
    }
    const bool is_done =
        effort == state.options.effort || least.size == 0 ||
        (gpu == nullptr && least.size <= state.roots.size() && is_minimal(state, least.size));
    state.inserter.pop();
    if (is_done || stop > StopReason::WorkLimit) break;
  }
  if (gpu != nullptr) gpu->respell(best.outputs);
  state.set_effort(effort_before);
  state.budget.refill(steps_before);
  return best;
}

}  // namespace shapesat::rules
