#include "rules/explain/verification.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

#include "rules/explain/explanation.h"
#include "rules/limits.h"
#include "rules/load/checker.h"
#include "rules/z3/admission.h"
#include "rules/z3/theorem.h"

namespace shapesat::rules {
namespace {

/// `before == after`, with a new variable for each large term that both sides have. If that holds
/// for all integers, so does the step, and a long chain is not read again for each of its links.
TermId generalized_equality(Terms& terms, TermId before, TermId after) {
  constexpr unsigned kBothSides = 3;
  std::map<TermId, unsigned> sides{{before, 1}};
  sides[after] |= 2U;
  std::map<TermId, TermId> images;
  for (auto at = sides.rbegin(); at != sides.rend(); ++at) {
    const auto [id, side] = *at;
    const Term term = terms[id];
    if (side == kBothSides && size_up_to(terms, id, kLargestVerifiedTerm) == kLargestVerifiedTerm) {
      images[id] =
          terms.variable(fmt::format("shared.{}", id), term.is_bool ? Sort::Bool : Sort::Int);
      continue;
    }
    for (const TermId operand : term.operands()) sides[operand] |= side;
  }
  for (const auto& [id, side] : sides) {
    Term term = terms[id];
    if (images.contains(id)) continue;
    for (TermId& operand : std::span(term.args).first(arity(term.op))) operand = images.at(operand);
    images[id] =
        arity(term.op) == 0 ? id : terms.apply(term.op, term.args[0], term.args[1], term.args[2]);
  }
  return terms.apply(Op::Eq, images.at(before), images.at(after));
}

class Verifier {
 public:
  Verifier(Terms& terms, const RuleSet& rules, const egraph::Budget& budget)
      : terms_(terms), rules_(rules), budget_(budget), joined_(forest_of(terms)) {}

  void check(const Step& step) {
    if (step.is_summary && joined_.equal(step.before, step.after)) return;
    joined_.equate(step.before, step.after, 0);
    steps_left_ += kVerifyStepsPerStep;
    if (step.reason == Step::Reason::NormalForm) {
      check_identity(step.before, step.after, "a normal form");
    } else if (step.reason == Step::Reason::Rule) {
      check_rule_use(step);
    }
    for (const ProvedCondition& condition : step.conditions) {
      check_claim(condition.claim, step.facts, origin_of(step));
    }
  }

  /// The reader's folds may drop a division that it checks apart.
  void check(const EarlyWork::Fold& fold) {
    steps_left_ += kVerifyStepsPerStep;
    if (!is_new(terms_.apply(Op::Eq, fold.before, fold.after), kNoTerm)) return;
    if (quickly(identities_, generalized_equality(terms_, fold.before, fold.after))) return;
    const TermId defined = admission_of(terms_, {{}, {fold.before}}).accepted;
    settle(terms_.apply(Op::Eq, fold.before, fold.after), defined, "a fold made while reading");
  }

  void check_claim(TermId claim, TermId facts, std::string_view origin) {
    if (!is_new(claim, facts)) return;
    tell(facts);
    if (!quickly(solver_, claim)) settle(claim, facts, origin);
  }

  void leave_undecided(TermId claim, std::string_view origin) {
    if (is_new(claim, kNoTerm)) note({}, claim, kNoTerm, origin);
  }

  [[nodiscard]] Verification finish() && { return std::move(found_); }

 private:
  static std::string origin_of(const Step& step) {
    if (step.reason == Step::Reason::Rule) return "a side condition of " + step.name;
    return step.name.empty() ? "a consequence of the facts" : "a guess by " + step.name;
  }

  bool is_new(TermId claim, TermId facts) {
    if (found_.decision.verdict == Verdict::Fails || !seen_.emplace(claim, facts).second)
      return false;
    ++found_.steps;
    return true;
  }

  void check_identity(TermId before, TermId after, std::string_view origin) {
    const TermId claim = terms_.apply(Op::Eq, before, after);
    if (is_new(claim, kNoTerm) &&
        !quickly(identities_, generalized_equality(terms_, before, after)))
      settle(claim, kNoTerm, origin);
  }

  /// Most uses are easier than their rule, which is proved only for those that are not.
  void check_rule_use(const Step& step) {
    TermId claim = terms_.apply(Op::Eq, step.before, step.after);
    for (const ProvedCondition& condition : step.conditions) {
      claim = terms_.apply(Op::Or, terms_.apply(Op::Not, condition.claim), claim);
    }
    if (!is_new(claim, kNoTerm) || proved_rules_.contains(step.name)) return;
    const bool is_small = size_up_to(terms_, claim, kLargestVerifiedTerm) < kLargestVerifiedTerm;
    if (is_small && quickly(identities_, claim)) return;
    const Rule* rule = rules_.find_rule(step.name);
    const bool is_first_try = tried_rules_.insert(step.name).second;
    const RuleReport report = is_first_try ? check_rule(*rule, budget_) : RuleReport{};
    if (report.verdict == Verdict::Holds && report.domain == Domain::AllIntegers) {
      proved_rules_.insert(step.name);
    } else {
      settle(claim, step.facts, "the rule " + step.name);
    }
  }

  /// Leaves the solver with just these facts. Mostly they go on from those that it has.
  void tell(TermId facts) {
    std::vector<TermId> fresh;
    TermId rest = facts;
    for (; rest != told_ && rest != kNoTerm && terms_[rest].op == Op::And;
         rest = terms_[rest].args[0]) {
      fresh.push_back(terms_[rest].args[1]);
    }
    if (rest != told_) {
      if (told_ != kNoTerm) solver_.reset();
      if (rest != kNoTerm) fresh.push_back(rest);
    }
    std::for_each(fresh.rbegin(), fresh.rend(), [&](TermId fact) { solver_.add_fact(fact); });
    told_ = facts;
    steps_left_ -= std::ssize(fresh);
  }

  bool quickly(Solver& solver, TermId claim) {
    if (steps_left_ <= 0) return false;
    const Verdict verdict = solver.decide(claim, kVerifyStepsPerClaim, budget_).verdict;
    steps_left_ -= solver.steps_used();
    return verdict == Verdict::Holds;
  }

  /// The thorough try, which also finds a counterexample.
  void settle(TermId claim, TermId facts, std::string_view origin) {
    Decision decision;
    if (thorough_tries_++ < kMostThoroughTries) {
      const std::span<const TermId> premises(&facts, facts == kNoTerm ? 0 : 1);
      decision = decide_theorem(terms_, premises, claim, Domain::Int64, budget_);
    }
    note(std::move(decision), claim, facts, origin);
  }

  void note(Decision decision, TermId claim, TermId facts, std::string_view origin) {
    if (decision.verdict == Verdict::Holds) return;
    if (decision.verdict == Verdict::Unknown && found_.undecided++ > 0) return;
    found_.decision = std::move(decision);
    found_.claim = claim;
    found_.facts = facts;
    found_.origin = origin;
  }

  Terms& terms_;
  const RuleSet& rules_;
  egraph::Budget budget_;
  /// What the steps so far have made equal.
  egraph::ProofForest joined_;
  Solver identities_{terms_, Domain::AllIntegers};
  Solver solver_{terms_};
  TermId told_ = kNoTerm;
  std::set<std::pair<TermId, TermId>> seen_;
  std::set<std::string> tried_rules_;
  std::set<std::string> proved_rules_;
  std::int64_t steps_left_ = kVerifySteps;
  int thorough_tries_ = 0;
  Verification found_;
};

}  // namespace

Verification verify_steps(Terms& terms, const RuleSet& rules, const ScalarProgram& input,
                          const ScalarProgram& result, const Derivation& derivation,
                          const EarlyWork& early, const egraph::Budget& budget) {
  const Explanation explanation = explain(terms, rules, input, result, derivation, early);
  Verifier verifier(terms, rules, budget);
  for (const EarlyWork::Fold& fold : early.literal_folds) verifier.check(fold);
  for (const Derivation* steps : {&early.derivation, &early.local_steps, &derivation}) {
    for (const Step& step : *steps) verifier.check(step);
  }

  const Admission was = admission_of(terms, input);
  const Admission now = admission_of(terms, result);
  if (now.assumed != was.assumed) verifier.check_claim(now.assumed, was.assumed, "the assumptions");
  if (now.accepted != was.accepted) {
    verifier.check_claim(terms.apply(Op::Eq, was.accepted, now.accepted), was.assumed,
                         "the checks");
  }
  const TermId runs = terms.apply(Op::And, was.assumed, was.accepted);
  for (const Goal& goal : explanation.goals) {
    if (terms[goal.from].is_bool != terms[goal.to].is_bool)
      verifier.check_claim(terms.boolean(false), kNoTerm, "the sort of a result");
    if (goal.shown) continue;
    if (goal.kind == Goal::Kind::Output) {
      verifier.check_claim(terms.apply(Op::Eq, goal.from, goal.to), runs, "an output");
    } else {
      verifier.leave_undecided(terms.apply(Op::Eq, goal.from, goal.to), "an extent");
    }
  }
  return std::move(verifier).finish();
}

}  // namespace shapesat::rules
