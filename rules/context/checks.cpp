#include "rules/context/checks.h"

#include <algorithm>

#include "rules/context/assumptions.h"
#include "rules/term/definedness.h"

namespace shapesat::rules {
namespace {

/// The smallest form found of each requirement. A search reads all its terms, though it may share
/// them with the checks before, so large ones are searched only up to a total size.
class Shrinker {
 public:
  Shrinker(Context& context, Terms& terms) : context_(context), terms_(terms) {}

  TermId operator()(const Requirement& requirement) {
    const TermId original = requirement.check.term;
    // A divisor is simplified by itself, so that the check still reads `d != 0`.
    const bool is_divisor = requirement.obligation != kNoTerm && terms_[original].op == Op::Ne;
    const TermId subject = is_divisor ? terms_[original].args[0] : original;
    const bool has_room = size_searched_ < kLargeChecksInAll;
    const std::size_t size = size_up_to(terms_, subject, has_room ? SIZE_MAX : kSmallCheck + 1);
    if (size > kSmallCheck) size_searched_ += size;
    const TermId found =
        has_room || size <= kSmallCheck
            ? context_.minimize({&subject, 1}, Context::Divisions::Checked).outputs[0]
            : context_.rewrite(subject);
    return size_up_to(terms_, found, size) < size ? terms_.as_condition(found) : original;
  }

 private:
  Context& context_;
  Terms& terms_;
  std::size_t size_searched_ = 0;
};

[[noreturn]] void fail(const Terms& terms, const Requirement& requirement) {
  const Check& check = requirement.check;
  if (requirement.obligation != kNoTerm) {
    const Term& needed = terms[requirement.obligation];
    const bool is_count = needed.op == Op::And && terms[needed.args[0]].op == Op::Ge;
    throw Error(check.place, is_count ? "this always shifts by a count outside 0 to 63"
                                      : "this always divides by zero");
  }
  throw Error(check.place, check.message.empty() ? "this check always fails"
                                                 : "this check always fails: " + check.message);
}

}  // namespace

void learn_assumptions(Context& context, Terms& terms, const ScalarProgram& program) {
  // Bounds on variables go first, so that every term is analyzed under them.
  SmallVector<std::pair<TermId, const Check*>> facts;
  SmallVector<std::pair<TermId, const Check*>> relations;
  for (const Check& check : program.checks) {
    if (check.kind != Check::Kind::Assume) continue;
    for (const TermId conjunct : conjuncts(terms, terms.as_condition(check.term))) {
      (as_bound(terms, conjunct) ? facts : relations).emplace_back(conjunct, &check);
    }
  }
  facts.insert(facts.end(), relations.begin(), relations.end());
  context.push();
  for (const auto& fact : facts) context.learn(fact.first);
  context.set_effort(Effort::Default);
  if (context.is_consistent()) return;
  context.pop();
  // Only now is it worth asking after each one, to find the one to blame.
  const auto culprit = std::ranges::find_if(facts.begin(), facts.end() - 1, [&](const auto& fact) {
    return !context.learn(fact.first) || !context.is_consistent();
  });
  throw Error(
      culprit->second->place,
      "this assumption cannot hold together with the declarations and the other assumptions");
}

std::vector<Requirement> requirements_of(Context& context, Terms& terms,
                                         const ScalarProgram& program) {
  Definedness definedness;
  definedness.reset(terms);
  std::vector<Requirement> requirements;
  std::vector<TermId> obligations;
  const auto add_divisions = [&](TermId term, const Place& place) {
    obligations.clear();
    definedness.add_obligations(term, obligations);
    for (const TermId obligation : obligations) {
      if (terms[obligation].op != Op::Ne || !context.is_evident(obligation))
        requirements.push_back({{Check::Kind::Require, obligation, place}, obligation});
    }
  };
  for (const Check& check : program.checks) {
    if (check.kind == Check::Kind::Assume) continue;
    add_divisions(check.term, check.place);
    if (check.kind != Check::Kind::Require) continue;
    requirements.push_back({check});
    requirements.back().check.term = terms.as_condition(check.term);
  }
  for (const TermId output : program.outputs) add_divisions(output, {});
  return requirements;
}

std::vector<Requirement> learn_requirements(Context& context, Terms& terms,
                                            std::span<const Requirement> requirements,
                                            bool simplifies) {
  Shrinker shrink(context, terms);
  std::vector<Requirement> open;
  for (const Requirement& requirement : requirements) {
    const TermId condition = requirement.check.term;
    if (context.decide(condition) == Verdict::Holds) {
      // If it took a search to prove, the analyses have something to learn from it.
      if (requirement.obligation != kNoTerm) context.learn(condition);
      continue;
    }
    const TermId smallest = simplifies ? shrink(requirement) : condition;
    // The search may prove what the provers alone could not.
    if (smallest != condition && context.decide(smallest) == Verdict::Holds) continue;
    if (context.decide(terms.apply(Op::Not, smallest)) == Verdict::Holds ||
        !context.learn(condition)) {
      fail(terms, requirement);
    }
    open.push_back(requirement);
    open.back().check.term = smallest;
  }
  return open;
}

void append_checks(Terms& terms, std::span<const Requirement> open, ScalarProgram& result) {
  if (open.empty()) return;
  Definedness definedness;
  definedness.reset(terms);
  std::vector<TermId> made;
  for (const TermId output : result.outputs) definedness.add_obligations(output, made);
  std::ranges::sort(made);
  for (const Requirement& entry : open) {
    const bool is_made =
        entry.obligation != kNoTerm && (std::ranges::binary_search(made, entry.obligation) ||
                                        std::ranges::binary_search(made, entry.check.term));
    if (!is_made) result.checks.push_back(entry.check);
  }
}

}  // namespace shapesat::rules
