#include "rules/z3/premises.h"

#include <set>
#include <utility>

namespace shapesat::rules {
namespace {

/// A bound reaches a variable through this many others.
constexpr int kNarrowingRounds = 4;

Op opposite(Op comparison) {
  constexpr std::array kOpposites{Op::Ge, Op::Gt, Op::Le, Op::Lt, Op::Ne, Op::Eq};
  return kOpposites[static_cast<std::size_t>(comparison) - static_cast<std::size_t>(Op::Lt)];
}

/// What the side `own` of a true comparison can be, by the range of the other.
Interval allowed(Op comparison, std::size_t own, const Interval& other) {
  if (comparison == Op::Eq) return other;
  if (comparison == Op::Ne) return {};
  const Wide gap = comparison == Op::Lt || comparison == Op::Gt ? 1 : 0;
  const bool is_below = (comparison == Op::Lt || comparison == Op::Le) == (own == 0);
  return other + (is_below ? Interval{-kInfinity, -gap} : Interval{gap, kInfinity});
}

}  // namespace

std::vector<TermId> counterexample_conditions(Terms& terms, std::span<const TermId> facts,
                                              TermId claim) {
  std::vector<std::pair<TermId, bool>> pending{{claim, false}};
  for (std::size_t i = facts.size(); i-- > 0;) pending.emplace_back(facts[i], true);
  std::set<std::pair<TermId, bool>> seen;
  std::vector<TermId> conditions;
  while (!pending.empty()) {
    const auto [id, truth] = pending.back();
    pending.pop_back();
    if (!seen.emplace(id, truth).second) continue;
    const Term term = terms[id];
    if (term.op == Op::Not) {
      pending.emplace_back(term.args[0], !truth);
    } else if (term.op == (truth ? Op::And : Op::Or)) {
      pending.insert(pending.end(), {{term.args[1], truth}, {term.args[0], truth}});
    } else if (term.op == Op::And && term.args[0] == terms.boolean(true)) {
      pending.emplace_back(term.args[1], false);
    } else if (truth) {
      conditions.push_back(terms.as_condition(id));
    } else {
      conditions.push_back(is_comparison(term.op)
                               ? terms.apply(opposite(term.op), term.args[0], term.args[1])
                               : terms.apply(Op::Not, id));
    }
  }
  return conditions;
}

std::vector<Interval> ranges_under(const Terms& terms, std::span<const TermId> conditions,
                                   Domain domain) {
  const std::vector<TermId> order = terms.reached(conditions);
  std::vector<Interval> ranges(terms.count());
  for (const TermId id : order) {
    const Term& term = terms[id];
    if (term.op <= Op::Bool) {
      ranges[id] = Interval::exactly(term.value);
    } else if (term.is_bool) {
      ranges[id] = {0, 1};
    } else if (term.op == Op::Var) {
      if (domain == Domain::Int64) ranges[id] = {kInt64Min, kInt64Max};
      if (terms.variable_of(id).sort == Sort::Dim) ranges[id].low = 0;
    }
  }
  for (int round = 0; round <= kNarrowingRounds; ++round) {
    for (const TermId id : conditions) {
      const Term& term = terms[id];
      for (std::size_t own = 0; is_comparison(term.op) && own < 2; ++own) {
        Interval& range = ranges[term.args[own]];
        const Interval narrowed = meet(range, allowed(term.op, own, ranges[term.args[1 - own]]));
        if (terms[term.args[own]].op == Op::Var && !narrowed.empty()) range = narrowed;
      }
    }
    for (const TermId id : order) {
      const std::span<const TermId> operands = terms[id].operands();
      if (operands.empty()) continue;
      ranges[id] = value_range(terms[id].op, ranges[operands.front()],
                               ranges[operands[operands.size() / 2]], ranges[operands.back()]);
    }
  }
  return ranges;
}

}  // namespace shapesat::rules
