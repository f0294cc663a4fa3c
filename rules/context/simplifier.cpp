#include "rules/context/simplifier.h"

#include <algorithm>
#include <mutex>

#include "rules/context/checks.h"
#include "rules/limits.h"
#include "rules/rewrite/rulebook.h"
#include "rules/term/definedness.h"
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

/// That the outputs are true wherever the program accepts its inputs, as one total condition.
TermId as_theorem(Terms& terms, const ScalarProgram& program) {
  Definedness definedness;
  definedness.reset(terms);
  TermId accepted = terms.boolean(true);
  TermId claim = terms.boolean(true);
  for (const TermId root : roots_of(program))
    accepted = terms.apply(Op::And, accepted, definedness.condition(root));
  for (const Check& check : program.checks) {
    if (check.kind != Check::Kind::Evaluate) accepted = terms.apply(Op::And, accepted, check.term);
  }
  for (const TermId output : program.outputs) claim = terms.apply(Op::And, claim, output);
  return terms.apply(Op::Or, terms.apply(Op::Not, accepted), claim);
}

}  // namespace

Simplifier::Simplifier(std::shared_ptr<const RuleSet> rules, Options options)
    : rulebook_(rulebook_of(std::move(rules))), options_(options) {}

const RuleSet& Simplifier::rules() const { return rulebook_->rules(); }

Simplifier Simplifier::with_cost(Cost cost) const {
  Simplifier other;
  other.rulebook_ = rulebook_;
  other.options_ = options_;
  other.options_.cost = cost;
  return other;
}

Context Simplifier::context(Terms& terms, Derivation* derivation) const {
  Options options = options_;
  options.statistics = false;
  return {rulebook_, options, terms, derivation};
}

Context Simplifier::context_after(Terms& terms, const ScalarProgram& program) {
  Context& checked = start(terms, program, nullptr, Context::Variables::Int64);
  checked.pool_budget(terms.size(roots_of(program)));
  const std::vector<Requirement> requirements = requirements_of(checked, terms, program);
  learn_requirements(checked, terms, requirements, false);
  Context after = context(terms);
  for (const Check& check : program.checks) {
    if (check.kind == Check::Kind::Assume) after.assume(check.term);
  }
  for (const Requirement& requirement : requirements) after.assume(requirement.check.term);
  return after;
}

Context& Simplifier::start(Terms& terms, const ScalarProgram& program, Derivation* derivation,
                           Context::Variables variables) {
  Context& context = context_ ? *context_ : context_.emplace(rulebook_, options_, terms);
  context.reset(options_, terms, derivation, variables);
  // Facts are learned alike at every effort, so that each search starts where a lower one does.
  context.set_effort(Effort::Fast);
  context.pool_budget(program.checks.size());
  if (!program.checks.empty()) learn_assumptions(context, terms, program);
  context.set_effort(Effort::Fast);
  return context;
}

Simplified Simplifier::simplify(Terms& terms, const ScalarProgram& program) {
  Simplified result;
  if (options_.effort == Effort::None) {
    result.stop = to_string(egraph::StopReason::Saturated);
    result.program = program;
    return result;
  }
  Context& context = start(terms, program, options_.explain ? &result.derivation : nullptr,
                           Context::Variables::Int64);
  const auto may_fail = [&](TermId id) { return terms[id].may_fail; };
  const auto is_assumption = [](const Check& check) { return check.kind == Check::Kind::Assume; };
  std::vector<Requirement> open;
  if (std::ranges::any_of(program.outputs, may_fail) ||
      !std::ranges::all_of(program.checks, is_assumption)) {
    const std::size_t size = terms.size(roots_of(program));
    context.pool_budget(size);
    const std::vector<Requirement> requirements = requirements_of(context, terms, program);
    if (!requirements.empty()) {
      const Context::Scope scope(context);
      context.set_effort(options_.effort);
      context.pool_budget(size);
      open = learn_requirements(context, terms, requirements, true);
    }
    context.set_effort(Effort::Fast);
    context.pool_budget(size);
    for (const Requirement& requirement : requirements) context.learn(requirement.check.term);
  }
  Context::Minimum minimum = context.minimize(program.outputs, Context::Divisions::Checked);
  result.stop = minimum.stop;
  result.program.outputs = std::move(minimum.outputs);
  result.program.checks.reserve(program.checks.size());
  std::ranges::copy_if(program.checks, std::back_inserter(result.program.checks), is_assumption);
  append_checks(terms, open, result.program);
  if (options_.keep_egraph) result.egraph_json = context.serialize();
  result.statistics = context.statistics();
  return result;
}

Decision Simplifier::prove(Terms& terms, const ScalarProgram& program) {
  const egraph::Budget backstops(0, deadline_after(options_.timeout), options_.interrupt);
  Context& context = start(terms, program, nullptr, Context::Variables::Int64);
  context.set_effort(options_.effort == Effort::Fast ? Effort::Fast : Effort::Default);
  context.pool_budget(terms.size(roots_of(program)));
  learn_requirements(context, terms, requirements_of(context, terms, program), false);
  if (std::ranges::all_of(program.outputs, [&](TermId output) {
        return context.decide(output) == Verdict::Holds;
      })) {
    return {Verdict::Holds, {}};
  }
  // The provers refute rewritten terms. A user's counterexample is of the program as it was
  // written.
  return decide_theorem(terms, {}, as_theorem(terms, program), Domain::Int64, backstops);
}

std::vector<Interval> Simplifier::bounds(Terms& terms, const ScalarProgram& program) {
  Context& context = start(terms, program, nullptr, Context::Variables::Unbounded);
  const std::size_t size = terms.size(roots_of(program));
  context.set_effort(options_.effort);
  context.pool_budget(size);
  learn_requirements(context, terms, requirements_of(context, terms, program), false);
  // All are inserted first, under the whole budget, as they may share most of their terms.
  context.pool_budget(size);
  for (const TermId output : program.outputs) static_cast<void>(context.range(output));
  std::vector<Interval> ranges;
  for (const TermId output : program.outputs) {
    context.pool_budget(size / program.outputs.size());
    ranges.push_back(context.search_range(output));
  }
  return ranges;
}

}  // namespace shapesat::rules
