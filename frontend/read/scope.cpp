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
    const bool explains = simplifier_.options().explain;
    context_ =
        simplifier_.context(math_.terms(), explains ? &program_.early_work.derivation : nullptr);
  }
  rules::Context& context = *context_;
  // A contradiction is reported when the program's checks are simplified.
  for (const TermId fact : std::exchange(facts_, {})) context.learn(fact);
  const auto answer = question(context);
  program_.reasoning += std::chrono::steady_clock::now() - start;
  return answer;
}

const Scope::Region& Scope::conditions() {
  regions_[0].guard = regions_[0].path = math_.boolean(true);
  std::size_t known = regions_.size() - 1;
  while (regions_[known].path == kNoTerm) --known;
  for (std::size_t i = known + 1; i < regions_.size(); ++i) {
    Region& region = regions_[i];
    const TermId entry = region.value ? region.entry : math_.negate(region.entry);
    region.guard = math_.both(regions_[i - 1].guard, entry);
    region.path = math_.both(regions_[i - 1].path, entry);
    if (region.within != kNoTerm) region.path = math_.both(region.path, region.within);
  }
  return regions_.back();
}

bool Scope::holds(TermId claim) {
  claim = math_.fold(claim);
  if (const auto value = math_.literal(claim); value || !folds_) return value == 1;
  claim = math_.implies(conditions().path, claim);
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
  if (simplifier_.options().explain && result != term)
    program_.early_work.folds.push_back({term, result});
  return result;
}

void Scope::check(Check check) {
  const TermId guard = conditions().guard;
  const bool evaluates = check.kind == Check::Kind::Evaluate;
  const auto under = [&](TermId condition) {
    if (math_.literal(condition) == 1) return check.term;
    rules::Terms& terms = math_.terms();
    if (evaluates) return terms.apply(rules::Op::If, condition, check.term, terms.integer(0));
    return terms.apply(rules::Op::Or, math_.negate(condition), check.term);
  };
  if (!evaluates) facts_.push_back(under(conditions().path));
  if (moment_of(guard) > 0 || moment_of(check.term) > 0) {
    const rules::Place place = check.place;
    emit({std::move(check), place});
    return;
  }
  check.term = under(guard);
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

// The body is read again and again, under guesses that may prove wrong. Each reading has its own
// variable for "this is a pass", which nothing outside asserts: its facts then say nothing there.
void Scope::open_loop(TermId entered) {
  regions_.push_back({.entry = entered, .within = variable("pass", rules::Sort::Bool, tick())});
}

void Scope::narrow_loop(TermId condition) {
  Region& region = regions_.back();
  region.within = math_.both(region.within, condition);
  region.path = kNoTerm;
}

Block Scope::close(std::size_t depth) {
  Block steps = std::move(regions_[depth].steps);
  regions_.resize(depth);
  return steps;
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
