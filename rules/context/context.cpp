// Scopes, and the calls of a pass over a whole program.
#include "rules/context/context.h"

#include <fmt/format.h>

#include <algorithm>
#include <optional>

#include "egraph/serialize.h"
#include "rules/context/state.h"
#include "rules/prove/range_search.h"
#include "rules/text/printer.h"

namespace shapesat::rules {
namespace {

std::string label_of(const Algebra& algebra, Id id) {
  constexpr std::array<std::string_view, 12> kNames{"*",  "//",   "%",    "min", "max", "",
                                                    "if", ">= 0", "== 0", "not", "and", "or"};
  const Kind kind = algebra.kind(id);
  if (kind == Kind::Int) return std::to_string(algebra.value(id));
  if (kind == Kind::Bool) return algebra.value(id) != 0 ? "True" : "False";
  if (kind == Kind::Leaf) return to_line(algebra.terms(), static_cast<TermId>(algebra.value(id)));
  if (kind == Kind::Table) return std::string(symbol(operator_of(algebra.head(id))));
  if (kind != Kind::Sum)
    return std::string(
        kNames[static_cast<std::size_t>(kind) - static_cast<std::size_t>(Kind::Product)]);
  std::string label;
  for (const std::int64_t weight : algebra.weights(id)) label += fmt::format("{}*_ + ", weight);
  return label + std::to_string(algebra.value(id));
}

/// Keeping the work on a small term spares little. In a large e-graph it is done in a scope of its
/// own, so that a long program does not fill the memory with it.
std::optional<Context::Scope> scratch_scope(Context& context, const ContextState& state,
                                            TermId term) {
  if (state.algebra.graph().node_count() < kMostNodesKept || state.is_pooled ||
      size_up_to(state.terms(), term, kLargestRewritten) == kLargestRewritten) {
    return std::nullopt;
  }
  return std::optional<Context::Scope>(std::in_place, context);
}

}  // namespace

Context::Context(std::shared_ptr<const Rulebook> rulebook, const Options& options, Terms& terms,
                 Derivation* derivation)
    : state_(std::make_unique<ContextState>(std::move(rulebook))) {
  reset(options, terms, derivation);
}
Context::Context(Context&&) noexcept = default;
Context& Context::operator=(Context&&) noexcept = default;
Context::~Context() = default;

void Context::reset(const Options& options, Terms& terms, Derivation* derivation,
                    Variables variables) {
  state_->options = options;
  state_->reset(terms, derivation, variables == Variables::Int64);
}

void Context::push() { state_->push(); }
void Context::pop() { state_->pop(); }
std::size_t Context::depth() const { return state_->frames.size(); }

void Context::set_effort(Effort effort) { state_->set_effort(std::max(effort, Effort::Fast)); }

void Context::pool_budget(std::size_t terms) {
  state_->is_pooled = true;
  state_->refill(terms);
}

bool Context::learn(TermId condition) {
  state_->refill_for_new_terms();
  return state_->learn(condition);
}

bool Context::is_consistent() {
  state_->assumptions.check();
  return !state_->assumptions.has_contradiction();
}

Verdict Context::decide(TermId claim) {
  const std::optional<Scope> scope = scratch_scope(*this, *state_, claim);
  state_->refill_for_new_terms();
  return state_->decide(claim);
}

bool Context::is_defined(TermId term) {
  return !state_->terms()[term].may_fail ||
         decide(state_->definedness.condition(term)) == Verdict::Holds;
}

bool Context::is_evident(TermId claim) {
  ContextState& state = *state_;
  state.refill_for_new_terms();
  const Id written = state.rewriter.rewrite_below(
      state.inserter.insert_as_written(state.terms().as_condition(claim)));
  const bool is_true = state.algebra.known(written).range.low == 1;
  if (is_true) state.recorder.holds(written, Method::Analysis);
  return is_true;
}

Interval Context::range(TermId term) {
  ContextState& state = *state_;
  state.refill_for_new_terms();
  return state.algebra.known(state.inserter.insert(term)).range;
}

Interval Context::search_range(TermId term) {
  ContextState& state = *state_;
  state.refill_for_new_terms();
  const Id root = state.inserter.insert(state.terms().as_number(term));
  return rules::search_range(state.algebra, state.prover, root);
}

TermId Context::rewrite(TermId term) {
  ContextState& state = *state_;
  if (state.assumptions.has_contradiction()) return term;
  const std::optional<Scope> scope = scratch_scope(*this, state, term);
  state.refill_for_new_terms();
  const Id root = state.fitter.fit(state.inserter.insert(term));
  TermId result = term;
  if (state.algebra.known(root).size <= kLargestRewritten) {
    state.extractor.extract({&root, 1}, {}, Effort::Fast, state.budget, state.recorder.derivation(),
                            {&result, 1});
  }
  Terms& terms = state.terms();
  if (result == term || !terms[result].may_fail) return result;
  const TermId fails = terms.apply(Op::Not, state.definedness.condition(term));
  const TermId is_safe = terms.apply(Op::Or, fails, state.definedness.condition(result));
  return state.decide(is_safe) == Verdict::Holds ? result : term;
}

Statistics Context::statistics() const {
  const ContextState& state = *state_;
  const Graph& graph = state.algebra.graph();
  Statistics gathered{graph.node_count(), graph.class_count(), state.iterations, {}, {}, {}};
  if (!state.options.statistics) return gathered;
  constexpr std::array<std::string_view, ContextState::kPhases> kNames{"insertion", "proposals",
                                                                       "saturation", "extraction"};
  gathered.phases = named_tallies(state.phases, [&](std::size_t phase) { return kNames[phase]; });
  gathered.rules = state.rewriter.tallies();
  std::ranges::copy(state.fitter.tallies(), std::back_inserter(gathered.rules));
  gathered.provers = state.prover.tallies();
  return gathered;
}

std::string Context::serialize() const {
  const Graph& graph = state_->algebra.graph();
  return egraph::serialize(graph, state_->roots, [&](Id id) {
    double cost = graph.data(id).size;
    for (const Id child : graph.children(id)) cost -= graph.data(child).size;
    return egraph::Label{label_of(state_->algebra, id), std::max(cost, 0.0)};
  });
}

}  // namespace shapesat::rules
