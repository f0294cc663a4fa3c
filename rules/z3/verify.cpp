#include "rules/z3/verify.h"

#include <algorithm>
#include <vector>

#include "rules/z3/admission.h"
#include "rules/z3/theorem.h"

namespace shapesat::rules {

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
  // Once Z3 has given up on one, only a counterexample matters: the rest are asked at once.
  for (std::size_t i = 0; i < before.outputs.size(); ++i) {
    if (before.outputs[i] == after.outputs[i]) continue;
    if (overall.verdict == Verdict::Unknown) {
      TermId rest = graph.boolean(true);
      for (; i < before.outputs.size(); ++i) {
        rest = graph.apply(Op::And, rest, graph.apply(Op::Eq, before.outputs[i], after.outputs[i]));
      }
      is_refuted(rest);
    } else if (is_refuted(graph.apply(Op::Eq, before.outputs[i], after.outputs[i]))) {
      break;
    }
  }
  return overall;
}

}  // namespace shapesat::rules
