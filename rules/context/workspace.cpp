#include "rules/context/workspace.h"

#include <fmt/format.h>

#include <algorithm>

#include "egraph/serialize.h"
#include "rules/text/printer.h"

namespace shapesat::rules {
namespace {

std::string label_of(const Algebra& algebra, Id id) {
  constexpr std::array<std::string_view, 11> kNames{"*",    "//",   "%",   "min", "max", "if",
                                                    ">= 0", "== 0", "not", "and", "or"};
  const Kind kind = algebra.kind(id);
  if (kind == Kind::Int) return std::to_string(algebra.value(id));
  if (kind == Kind::Bool) return algebra.value(id) != 0 ? "True" : "False";
  if (kind == Kind::Leaf) return to_line(algebra.terms(), static_cast<TermId>(algebra.value(id)));
  if (kind != Kind::Sum)
    return std::string(
        kNames[static_cast<std::size_t>(kind) - static_cast<std::size_t>(Kind::Product)]);
  std::string label;
  for (const std::int64_t weight : algebra.weights(id)) label += fmt::format("{}*_ + ", weight);
  return label + std::to_string(algebra.value(id));
}

}  // namespace

Workspace::Workspace(std::shared_ptr<const Rulebook> book, const Options& chosen)
    : rulebook(std::move(book)), options(chosen) {}

void Workspace::start(Terms& terms, Effort effort, Derivation* derivation, bool int64_variables) {
  budget = egraph::Budget(0, deadline_after(options.timeout), options.interrupt);
  effort_ = effort;
  limits = limits_of(effort);
  int64_variables_ = int64_variables;
  recorder.reset(derivation);
  algebra.reset(terms, int64_variables);
  restart();
}

void Workspace::restart() {
  if (algebra.graph().node_count() > 0) algebra.reset(algebra.terms(), int64_variables_);
  plain.reset();
  facts.reset();
  prover.reset(limits, options);
  rewriter.reset(options);
  fitter.reset(effort_, options.statistics);
  inserter.reset();
  definedness.reset(algebra.terms());
  version_ = 0;
  revisits_ = 0;
  roots_.clear();
  iterations_ = 0;
  if (options.statistics) phases_ = {};
}

void Workspace::refill(std::size_t terms) {
  constexpr std::int64_t kEarlyTerms = 500;
  const auto count = static_cast<std::int64_t>(terms);
  budget.refill(limits.steps + limits.steps_per_early_term * std::min(count, kEarlyTerms) +
                limits.steps_per_term * count);
  prover.refill(terms);
}

/// Of `difference == 0`: makes one summand stand for the others, so that the rules see it.
void Workspace::solve_equality(Id difference) {
  if (algebra.kind(difference) != Kind::Sum) return;
  const std::span<const Id> terms = algebra.children(difference);
  const std::span<const std::int64_t> weights = algebra.weights(difference);
  Id best = kNoId;
  Id best_value = kNoId;
  for (std::size_t i = terms.size();
       i-- > 0 && terms.size() - i <= SmallVector<Id>::static_capacity;) {
    if ((weights[i] != 1 && weights[i] != -1) || algebra.find(terms[i]) != terms[i]) continue;
    const Id value = algebra.add(terms[i], algebra.affine(difference, -weights[i], 0));
    const Knowledge& solved = algebra.known(terms[i]);
    const bool is_free_of_it = (algebra.known(value).leaves & solved.leaves) == 0;
    const bool helps = solved.size == 0 ? is_free_of_it : algebra.known(value).size < solved.size;
    // A variable is solved for first: the rules then see what it is made of.
    const auto rank = [&](Id term, Id replacement) {
      return std::pair(algebra.known(term).size != 0, algebra.known(replacement).size);
    };
    if (helps && (best == kNoId || rank(terms[i], value) < rank(best, best_value))) {
      best = terms[i];
      best_value = value;
    }
  }
  if (best == kNoId) return;
  recorder.proved(Step::Reason::Facts, {}, best, best_value, Method::Linear);
  algebra.graph().merge(best_value, best);
}

bool Workspace::add_fact(Id condition) {
  const std::size_t listed = facts.all().size();
  try {
    if (!facts.add(condition)) return false;
    for (const Id fact : facts.all().subspan(listed)) {
      if (algebra.kind(fact) == Kind::Zero) solve_equality(algebra.children(fact)[0]);
    }
  } catch (const Overflow&) {
    // What was not learned of the fact can only cost size.
  }
  return true;
}

void Workspace::catch_up() {
  constexpr std::size_t kFreeRevisits = 20'000;
  constexpr std::size_t kRevisitsPerNode = 4;
  const std::size_t nodes = algebra.graph().node_count();
  if (version_ == facts.version() || revisits_ > kFreeRevisits + kRevisitsPerNode * nodes) return;
  version_ = facts.version();
  revisits_ += nodes;
  rewriter.reconsider();
}

Verdict Workspace::decide(TermId condition) {
  const Id claim = inserter.insert_as_written(algebra.terms().as_condition(condition));
  if (prover.screen(claim).holds()) return Verdict::Holds;
  return prover.decide(rewriter.rewrite(claim)).verdict;
}

bool Workspace::is_defined(TermId term) {
  return !algebra.terms()[term].may_fail || decide(definedness.condition(term)) == Verdict::Holds;
}

Meter Workspace::meter(Phase phase) {
  if (!options.statistics) return Meter(nullptr);
  ++phases_[phase].tried;
  return Meter(&phases_[phase]);
}

egraph::StopReason Workspace::search() {
  if (std::ranges::all_of(roots_, [&](Id root) { return algebra.children(root).empty(); }))
    return budget.reason();
  {
    const Meter timed = meter(kProposals);
    for (Id& root : roots_) root = fitter.fit(algebra.find(root));
    proposer_.run(roots_, limits);
  }
  const Meter timed = meter(kSaturation);
  const egraph::StopReason stop = saturator_.run(roots_, limits.saturation);
  iterations_ += saturator_.iterations();
  return stop;
}

egraph::StopReason Workspace::shrink(std::span<const TermId> outputs, std::span<TermId> results) {
  roots_.resize(outputs.size());
  SourceMap source;
  {
    const Meter timed = meter(kInsertion);
    source = inserter.insert_outputs(outputs, roots_);
  }
  egraph::StopReason stop = budget.reason();
  if (limits.searches && !budget.exhausted()) {
    budget.refill(std::min(budget.left(), limits.steps));
    stop = search();
  }
  const Meter timed = meter(kExtraction);
  for (Id& root : roots_) root = algebra.find(root);
  extractor_.extract(roots_, source, effort_, budget, recorder.derivation(), results);
  budget.poll();
  return budget.reason() > egraph::StopReason::WorkLimit ? budget.reason() : stop;
}

TermId Workspace::extract(TermId term) {
  constexpr std::uint32_t kLargestExtracted = 64;
  const Id root = fitter.fit(inserter.insert(term));
  if (algebra.known(root).size > kLargestExtracted) return term;
  TermId result = kNoTerm;
  extractor_.extract({&root, 1}, {}, Effort::Fast, budget, recorder.derivation(), {&result, 1});
  return result;
}

Statistics Workspace::statistics() const {
  Statistics gathered{
      algebra.graph().node_count(), algebra.graph().class_count(), iterations_, {}, {}, {}};
  if (!options.statistics) return gathered;
  constexpr std::array<std::string_view, kPhases> kNames{"insertion", "proposals", "saturation",
                                                         "extraction"};
  gathered.phases = named_tallies(phases_, [&](std::size_t phase) { return kNames[phase]; });
  gathered.rules = rewriter.tallies();
  std::ranges::copy(fitter.tallies(), std::back_inserter(gathered.rules));
  gathered.provers = prover.tallies();
  return gathered;
}

std::string Workspace::serialize() {
  const Graph& graph = algebra.graph();
  return egraph::serialize(graph, roots_, [&](Id id) {
    double cost = graph.data(id).size;
    for (const Id child : graph.children(id)) cost -= graph.data(child).size;
    return egraph::Label{label_of(algebra, id), std::max(cost, 0.0)};
  });
}

}  // namespace shapesat::rules
