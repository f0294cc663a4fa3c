#include "frontend/read/scope.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

namespace shapesat::frontend {
namespace {

using rules::Check;

std::uint64_t key_of(const Check& check) {
  return (std::uint64_t{check.term} << 2U) | static_cast<std::uint64_t>(check.kind);
}

}  // namespace

Scope::Scope(Program& program, Arithmetic& math, const rules::Simplifier& simplifier)
    : program_(program),
      math_(math),
      simplifier_(simplifier),
      folds_(simplifier.options().effort != rules::Effort::None) {}

template <class Question>
auto Scope::ask(const Question& question) {
  const auto start = std::chrono::steady_clock::now();
  if (!context_) {
    context_ =
        simplifier_.context(math_.terms(), simplifier_.options().explain ? &steps_ : nullptr);
  }
  // A contradiction is reported when the program's checks are simplified.
  for (std::size_t i = context_->depth(); i < regions_.size(); ++i) {
    if (i > context_->depth()) {
      context_->push();
      context_->learn(condition_of(regions_[i]));
    }
    for (const TermId fact : std::exchange(regions_[i].untold, {})) context_->learn(fact);
    if (i == 0) keep_steps(program_.early_work.derivation);
  }
  const auto answer = question(*context_);
  keep_steps(depth() == 1 ? program_.early_work.derivation : program_.early_work.local_steps);
  program_.reasoning += std::chrono::steady_clock::now() - start;
  return answer;
}

void Scope::keep_steps(rules::Derivation& into) {
  into.insert(into.end(), steps_.begin() + std::exchange(steps_kept_, std::ssize(steps_)),
              steps_.end());
}

TermId Scope::condition_of(const Region& region) {
  return region.value ? region.entry : math_.negate(region.entry);
}

TermId Scope::guard() {
  regions_[0].guard = math_.boolean(true);
  std::size_t known = regions_.size() - 1;
  while (regions_[known].guard == kNoTerm) --known;
  for (std::size_t i = known + 1; i < regions_.size(); ++i) {
    regions_[i].guard = math_.both(regions_[i - 1].guard, condition_of(regions_[i]));
  }
  return regions_.back().guard;
}

void Scope::learn(TermId fact) {
  regions_.back().untold.push_back(fact);
  if (depth() > 1 && !regions_.back().is_loop) regions_.back().checked.push_back(fact);
}

bool Scope::holds(TermId claim) {
  claim = math_.fold(claim);
  if (const auto value = math_.literal(claim); value || !folds_) return value == 1;
  return ask([&](rules::Context& context) { return context.decide(claim); }) ==
         rules::Verdict::Holds;
}

std::optional<bool> Scope::decide(TermId claim) {
  if (holds(claim)) return true;
  if (holds(math_.negate(claim))) return false;
  return std::nullopt;
}

TermId Scope::simplify(TermId term) {
  term = math_.fold(term);
  if (!folds_ || arity(math_.terms()[term].op) == 0) return term;
  const TermId result = ask([&](rules::Context& context) { return context.rewrite(term); });
  if (simplifier_.options().explain && result != term && depth() == 1)
    program_.early_work.folds.push_back({term, result});
  return result;
}

void Scope::check(Check check) {
  const TermId runs = guard();
  const bool evaluates = check.kind == Check::Kind::Evaluate;
  if (!evaluates) learn(check.term);
  if (moment_of(runs) > 0 || moment_of(check.term) > 0) {
    const rules::Place place = check.place;
    emit({std::move(check), place});
    return;
  }
  rules::Terms& terms = math_.terms();
  if (math_.literal(runs) != 1) {
    check.term = evaluates ? terms.apply(rules::Op::If, runs, check.term, terms.integer(0))
                           : terms.apply(rules::Op::Or, math_.negate(runs), check.term);
  }
  if (checked_.insert(key_of(check)).second) program_.checks.push_back(std::move(check));
}

void Scope::evaluate(TermId term, const rules::Place& place) {
  if (math_.terms()[term].may_fail) check({Check::Kind::Evaluate, term, place});
}

void Scope::retract_checks(std::size_t count) {
  for (const Check& check : std::span(program_.checks).subspan(count))
    checked_.erase(key_of(check));
  program_.checks.resize(count);
}

void Scope::open_branch(TermId condition, bool value) {
  regions_.push_back({.entry = condition, .value = value});
}

void Scope::open_loop(TermId entered) { regions_.push_back({.entry = entered, .is_loop = true}); }

void Scope::narrow_loop(TermId condition) { learn(condition); }

// Nothing is kept of a loop's facts: its body is read under guesses that may prove wrong.
Block Scope::close(std::size_t depth) {
  Region region = std::move(regions_[depth]);
  regions_.resize(depth);
  if (depth == 0) return std::move(region.steps);
  while (context_ && context_->depth() >= depth) context_->pop();
  for (const TermId fact : region.checked) {
    learn(math_.terms().apply(rules::Op::Or, math_.negate(condition_of(region)), fact));
  }
  return std::move(region.steps);
}

void Scope::abandon(std::size_t depth) {
  regions_[depth].checked.clear();
  close(depth);
}

TermId Scope::variable(std::string_view name, rules::Sort sort, Moment moment) {
  rules::Terms& terms = math_.terms();
  std::string unique(name);
  if (moment > 0) unique += fmt::format("#{}", terms.variables().size());
  const TermId id = terms.variable(unique, sort);
  moment_of(id);
  moments_[id] = moment;
  return id;
}

Moment Scope::moment_of(TermId term) {
  while (moments_.size() <= term) {
    Moment last = 0;
    for (const TermId operand : math_.terms()[static_cast<TermId>(moments_.size())].operands()) {
      last = std::max(last, moments_[operand]);
    }
    moments_.push_back(last);
  }
  return moments_[term];
}

}  // namespace shapesat::frontend
