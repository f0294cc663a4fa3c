#include "rules/z3/sweep.h"

#include <algorithm>
#include <array>
#include <map>
#include <random>
#include <vector>

#include "rules/term/interval.h"

#include "rules/limits.h"
#include "rules/term/evaluate.h"

namespace shapesat::rules {
namespace {

constexpr std::size_t kPoints = 6;

using Samples = std::array<Wide, kPoints>;

/// The points need not satisfy the facts, which mostly ask for sizes that are large enough.
std::vector<Samples> sample(const Terms& terms, std::span<const TermId> order) {
  constexpr std::int64_t kLeast = 1'000;
  constexpr unsigned kSpread = 9'000;
  std::vector<Samples> samples(terms.count());
  Evaluator evaluator(terms, order);
  std::minstd_rand random;
  Point point(terms.variables().size());
  for (std::size_t k = 0; k < kPoints; ++k) {
    for (std::int64_t& value : point)
      value = kLeast + static_cast<std::int64_t>(random() % kSpread);
    evaluator.move_to(point);
    for (const TermId id : order) samples[id][k] = evaluator.value(id).value_or(Value{}).small;
  }
  return samples;
}

/// The integer terms that `roots` reach through a nonlinear operator, operands first.
std::vector<TermId> inside_products(const Terms& terms, std::span<const TermId> roots) {
  std::vector<TermId> factors;
  for (const TermId id : terms.reached(roots)) {
    const Term& term = terms[id];
    if ((term.op != Op::Mul && !is_division(term.op)) || terms[term.args[1]].op == Op::Int)
      continue;
    if (term.op == Op::Mul && terms[term.args[0]].op == Op::Int) continue;
    factors.insert(factors.end(), {term.args[0], term.args[1]});
  }
  factors = terms.reached(factors);
  std::erase_if(factors, [&](TermId id) { return terms[id].is_bool || terms[id].op == Op::Int; });
  return factors;
}

TermId with_operands(Terms& terms, TermId id, std::span<const TermId> merged) {
  Term term = terms[id];
  if (arity(term.op) == 0) return id;
  for (TermId& arg : std::span(term.args.data(), arity(term.op))) arg = merged[arg];
  return terms.apply(term.op, term.args[0], term.args[1], term.args[2]);
}

}  // namespace

TermId merge_equal_factors(Terms& terms, std::span<const TermId> facts, TermId claim, Domain domain,
                           egraph::Budget& budget) {
  std::vector<TermId> roots(facts.begin(), facts.end());
  roots.push_back(claim);
  const std::vector<TermId> factors = inside_products(terms, roots);
  if (factors.empty()) return claim;
  const std::vector<Samples> samples = sample(terms, factors);
  const std::vector<TermId> in_facts = terms.reached(facts);
  Solver solver(terms, domain);
  for (const TermId fact : facts) solver.add_fact(fact);

  std::vector<TermId> merged(terms.count());
  // The terms that stay, by their samples less the first.
  std::map<Samples, std::vector<TermId>> alike;
  int queries = 0;
  const auto merge_with = [&](TermId id, TermId earlier) {
    const Wide gap = samples[id][0] - samples[earlier][0];
    if (!fits_int64(gap) || ++queries > kMaxSweepQueries) return false;
    const TermId guess =
        terms.apply(Op::Add, merged[earlier], terms.integer(static_cast<std::int64_t>(gap)));
    const TermId same = terms.apply(Op::Eq, merged[id], guess);
    if (solver.decide(same, kStepsPerSweepQuery, budget).verdict != Verdict::Holds) return false;
    merged[id] = guess;
    return true;
  };
  for (const TermId id : terms.reached(roots)) {
    merged[id] = with_operands(terms, id, merged);
    if (!std::ranges::binary_search(factors, id)) continue;
    Samples shape = samples[id];
    for (Wide& value : shape) value -= samples[id][0];
    std::vector<TermId>& earlier = alike[shape];
    const bool gone = !std::ranges::binary_search(in_facts, id) &&
                      std::ranges::any_of(earlier, [&](TermId one) { return merge_with(id, one); });
    if (!gone && earlier.size() < kMaxSweepCandidates) earlier.push_back(id);
  }
  return merged[claim];
}

}  // namespace shapesat::rules
