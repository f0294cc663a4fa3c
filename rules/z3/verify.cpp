#include "rules/z3/verify.h"

#include <algorithm>
#include <vector>

#include "rules/z3/admission.h"
#include "rules/z3/theorem.h"

namespace shapesat::rules {
namespace {

constexpr std::size_t kFewClaims = 8;
/// A theorem costs as much as the whole program, so only this many outputs get one each.
constexpr std::size_t kMostHardClaims = 32;
constexpr unsigned kStepsPerEasyClaim = 50'000;
/// For the easy claims together.
constexpr std::int64_t kEasySteps = 2'000'000;
constexpr std::int64_t kEasyStepsPerClaim = 1'000;

/// Removes the claims that one solver, which is told the facts once, proves quickly.
void drop_easy_claims(const Terms& terms, std::span<const TermId> facts,
                      std::vector<TermId>& claims, egraph::Budget budget) {
  Solver solver(terms);
  for (const TermId fact : facts) solver.add_fact(fact);
  std::int64_t steps = kEasySteps + kEasyStepsPerClaim * std::ssize(claims);
  std::erase_if(claims, [&](TermId claim) {
    if (steps <= 0) return false;
    const Verdict verdict = solver.decide(claim, kStepsPerEasyClaim, budget).verdict;
    steps -= solver.steps_used();
    return verdict == Verdict::Holds;
  });
}

}  // namespace

Decision verify(const Terms& terms, const ScalarProgram& before, const ScalarProgram& after,
                egraph::Budget budget) {
  const auto is_bool = [&](TermId id) { return terms[id].is_bool; };
  if (!std::ranges::equal(before.outputs, after.outputs, {}, is_bool, is_bool)) {
    return {Verdict::Fails, Point(terms.variables().size())};
  }
  Terms graph = terms;
  const Admission was = admission_of(graph, before);
  const Admission now = admission_of(graph, after);
  // The claims are much easier apart than together.
  std::vector<TermId> facts{was.assumed};
  Decision overall{.verdict = Verdict::Holds, .counterexample = {}};
  const auto is_refuted = [&](TermId claim) {
    const Decision decision = decide_theorem(graph, facts, claim, Domain::Int64, budget);
    if (decision.verdict != Verdict::Holds) overall = decision;
    return decision.verdict == Verdict::Fails;
  };
  if (now.assumed != was.assumed && is_refuted(now.assumed)) return overall;
  if (now.accepted != was.accepted && is_refuted(graph.apply(Op::Eq, was.accepted, now.accepted))) {
    return overall;
  }
  facts.push_back(was.accepted);
  std::vector<TermId> claims;
  for (std::size_t i = 0; i < before.outputs.size(); ++i) {
    if (before.outputs[i] != after.outputs[i])
      claims.push_back(graph.apply(Op::Eq, before.outputs[i], after.outputs[i]));
  }
  if (claims.size() > kFewClaims) drop_easy_claims(graph, facts, claims, budget);
  // Once Z3 has given up on one, only a counterexample matters: the rest are asked at once.
  for (std::size_t i = 0; i < claims.size(); ++i) {
    TermId claim = claims[i];
    if (overall.verdict == Verdict::Unknown || i == kMostHardClaims) {
      while (++i < claims.size()) claim = graph.apply(Op::And, claim, claims[i]);
    }
    if (is_refuted(claim)) break;
  }
  return overall;
}

}  // namespace shapesat::rules
