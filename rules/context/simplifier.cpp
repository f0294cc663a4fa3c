#include "rules/context/simplifier.h"

#include <algorithm>
#include <mutex>

#include "rules/context/checks.h"
#include "rules/prove/range_search.h"
#include "rules/term/evaluate.h"
#include "rules/z3/theorem.h"

namespace shapesat::rules {
namespace {

/// Compiling takes milliseconds, so simplifiers that live at the same time share the result.
std::shared_ptr<const Rulebook> rulebook_of(std::shared_ptr<const RuleSet> rules) {
  static std::mutex mutex;
  static std::weak_ptr<const Rulebook> latest;
  const std::scoped_lock lock(mutex);
  std::shared_ptr<const Rulebook> book = latest.lock();
  if (book == nullptr || &book->rules() != rules.get()) {
    book = std::make_shared<const Rulebook>(std::move(rules));
    latest = book;
  }
  return book;
}

/// Whether the results divide by zero nowhere that the facts hold.
bool are_defined(Workspace& workspace, std::span<const TermId> results) {
  // The input's own divisions were visited when the checks were learned, and so add nothing here.
  std::vector<TermId> obligations;
  for (const TermId result : results) workspace.definedness.add_obligations(result, obligations);
  return std::ranges::all_of(
      obligations, [&](TermId claim) { return workspace.decide(claim) == Verdict::Holds; });
}

/// For when the best terms have lost a division's guard: keeps the input's operators above every
/// division that may fail, and shrinks only what lies between them.
void shrink_around_divisions(Workspace& workspace, std::span<const TermId> outputs,
                             std::span<TermId> results) {
  Terms& terms = workspace.algebra.terms();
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
  workspace.shrink(parts, shrunk);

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

/// That the outputs are true wherever the program accepts its inputs, as one total condition.
TermId as_theorem(Workspace& workspace, const ScalarProgram& program) {
  Terms& terms = workspace.algebra.terms();
  TermId accepted = terms.boolean(true);
  TermId claim = terms.boolean(true);
  for (const TermId root : roots_of(program))
    accepted = terms.apply(Op::And, accepted, workspace.definedness.condition(root));
  for (const Check& check : program.checks) {
    if (check.kind != Check::Kind::Evaluate) accepted = terms.apply(Op::And, accepted, check.term);
  }
  for (const TermId output : program.outputs) claim = terms.apply(Op::And, claim, output);
  return terms.apply(Op::Or, terms.apply(Op::Not, accepted), claim);
}

}  // namespace

Simplifier::Simplifier(std::shared_ptr<const RuleSet> rules, Options options)
    : workspace_(std::make_unique<Workspace>(rulebook_of(std::move(rules)), options)) {}
Simplifier::Simplifier(Simplifier&&) noexcept = default;
Simplifier& Simplifier::operator=(Simplifier&&) noexcept = default;
Simplifier::~Simplifier() = default;

const RuleSet& Simplifier::rules() const { return workspace_->rulebook->rules(); }
const Options& Simplifier::options() const { return workspace_->options; }
void Simplifier::set_options(const Options& options) { workspace_->options = options; }

Simplified Simplifier::simplify(Terms& terms, const ScalarProgram& program) {
  Workspace& workspace = *workspace_;
  const Options& options = workspace.options;
  Simplified result;
  result.stop = to_string(egraph::StopReason::Saturated);
  if (options.effort == Effort::None) {
    result.program = program;
    return result;
  }
  const std::size_t size = terms.size(program.outputs);
  workspace.start(terms, options.effort, options.explain ? &result.derivation : nullptr);
  workspace.refill(size + program.checks.size());
  const std::vector<OpenCheck> open = learn_checks(workspace, program);

  std::vector<TermId>& outputs = result.program.outputs;
  outputs.resize(program.outputs.size());
  workspace.refill(size);
  result.stop = to_string(workspace.shrink(program.outputs, outputs));
  if (options.keep_egraph) result.egraph_json = workspace.serialize();
  workspace.refill(size);
  if (!are_defined(workspace, outputs))
    shrink_around_divisions(workspace, program.outputs, outputs);
  if (terms.size(outputs) > size) outputs = program.outputs;

  result.program.checks.reserve(program.checks.size());
  std::ranges::copy_if(program.checks, std::back_inserter(result.program.checks),
                       [](const Check& check) { return check.kind == Check::Kind::Assume; });
  append_checks(workspace, open, result.program);
  result.statistics = workspace.statistics();
  return result;
}

Decision Simplifier::prove(Terms& terms, const ScalarProgram& program) {
  Workspace& workspace = *workspace_;
  const std::size_t size = terms.size(roots_of(program));
  const bool is_fast = workspace.options.effort == Effort::Fast;
  workspace.start(terms, is_fast ? Effort::Fast : Effort::Default, nullptr);
  workspace.refill(size);
  static_cast<void>(learn_checks(workspace, program));
  if (std::ranges::all_of(program.outputs, [&](TermId output) {
        return workspace.decide(output) == Verdict::Holds;
      })) {
    return {Verdict::Holds, {}};
  }
  // The ladder's refutations are of rewritten terms. A counterexample for the user comes from the
  // program as it was written.
  return decide_theorem(terms, {}, as_theorem(workspace, program), Domain::Int64, workspace.budget);
}

std::vector<Interval> Simplifier::bounds(Terms& terms, const ScalarProgram& program) {
  Workspace& workspace = *workspace_;
  const std::size_t size = terms.size(roots_of(program));
  workspace.start(terms, std::max(workspace.options.effort, Effort::Fast), nullptr, false);
  workspace.refill(size);
  static_cast<void>(learn_checks(workspace, program));
  workspace.refill(size);
  std::vector<Id> roots;
  roots.reserve(program.outputs.size());
  for (const TermId output : program.outputs)
    roots.push_back(workspace.inserter.insert(terms.as_number(output)));
  std::vector<Interval> ranges;
  for (const Id root : roots) {
    workspace.refill(size / roots.size());
    ranges.push_back(search_range(workspace.algebra, workspace.prover, root));
  }
  return ranges;
}

}  // namespace shapesat::rules
