#include "rules/z3/twins.h"

#include <algorithm>
#include <map>
#include <set>
#include <vector>

#include "rules/limits.h"

namespace shapesat::rules {
namespace {

/// From one variable of each pair to the other.
using Pairs = std::map<TermId, TermId>;

/// Empty unless the condition is `p != q`, or `not (p == q and ...)`, of variables.
Pairs pairs_of(const Terms& terms, TermId condition) {
  const Term& whole = terms[condition];
  if (whole.op != Op::Ne && whole.op != Op::Not) return {};
  Pairs pairs;
  for (std::vector pending{whole.op == Op::Ne ? condition : whole.args[0]}; !pending.empty();) {
    const Term& term = terms[pending.back()];
    pending.pop_back();
    if (term.op == Op::And && pending.size() < terms.variables().size()) {
      pending.insert(pending.end(), {term.args[0], term.args[1]});
      continue;
    }
    const auto is_variable = [&](TermId id) { return terms[id].op == Op::Var; };
    if (term.op != (whole.op == Op::Ne ? Op::Ne : Op::Eq) ||
        !std::ranges::all_of(term.operands(), is_variable) ||
        !pairs.emplace(term.args[1], term.args[0]).second) {
      return {};
    }
  }
  return pairs;
}

class Sweep {
 public:
  Sweep(Terms& terms, std::vector<TermId> given, Pairs pairs, Domain domain, egraph::Budget& budget)
      : terms_(terms),
        given_(std::move(given)),
        pairs_(std::move(pairs)),
        domain_(domain),
        budget_(budget) {}

  bool joins_all_pairs() {
    learn_signs_of_divisors();
    while (!pairs_.empty() && join_one()) {
    }
    return pairs_.empty();
  }

 private:
  /// With them, the range of a remainder is a linear fact.
  void learn_signs_of_divisors() {
    std::set<TermId> divisors;
    for (const TermId id : terms_.reached(given_)) {
      const Term& term = terms_[id];
      if ((term.op == Op::Div || term.op == Op::Mod) && terms_[term.args[1]].op != Op::Int) {
        divisors.insert(term.args[1]);
      }
    }
    for (const TermId divisor : divisors) {
      // The conditions that link the twins only distract from a question about one of them.
      const std::vector<TermId> own = variables_of(divisor);
      std::vector<TermId> facts;
      std::ranges::copy_if(given_, std::back_inserter(facts), [&](TermId condition) {
        return std::ranges::includes(own, variables_of(condition));
      });
      const TermId is_positive = terms_.apply(Op::Gt, divisor, terms_.integer(0));
      if (follows(is_positive, facts)) given_.push_back(is_positive);
    }
  }

  [[nodiscard]] std::vector<TermId> variables_of(TermId root) const {
    std::vector<TermId> found = terms_.reached({&root, 1});
    std::erase_if(found, [&](TermId id) { return terms_[id].op != Op::Var; });
    return found;
  }

  /// Those that the given conditions have both of, operands first.
  std::vector<std::pair<TermId, TermId>> find_twins() {
    const std::vector<TermId> present = terms_.reached(given_);
    std::vector<TermId> twins = present;
    transform(terms_, twins, [&](TermId id, TermId rebuilt) {
      return pairs_.contains(id) ? pairs_[id] : rebuilt;
    });
    std::vector<std::pair<TermId, TermId>> found;
    for (std::size_t i = 0; i < present.size(); ++i) {
      const Op op = terms_[present[i]].op;
      // A sum or a product is equal once its parts are, and helps no more than they do.
      const bool is_linked = op == Op::Add || op == Op::Sub || op == Op::Mul || op == Op::Partial;
      if (twins[i] != present[i] && !terms_[present[i]].is_bool && !is_linked &&
          std::ranges::binary_search(present, twins[i])) {
        found.emplace_back(present[i], twins[i]);
      }
    }
    return found;
  }

  bool join_one() {
    std::vector<std::pair<TermId, TermId>> twins = find_twins();
    // The variables are what is wanted, and seldom what comes first.
    std::ranges::stable_partition(twins,
                                  [&](const auto& pair) { return !pairs_.contains(pair.first); });
    const auto equal = std::ranges::find_if(twins, [&](const auto& pair) {
      return follows(terms_.apply(Op::Eq, pair.first, pair.second), given_);
    });
    if (equal == twins.end()) return false;
    const TermId gone = equal->first;
    const TermId kept = equal->second;
    transform(terms_, given_,
              [&](TermId id, TermId rebuilt) { return id == gone ? kept : rebuilt; });
    if (pairs_.erase(gone) == 0) {
      equalities_.push_back(terms_.apply(Op::Eq, gone, kept));
    }
    // The earlier equalities keep the terms that they are about, over the merged operands.
    for (TermId& equality : equalities_) {
      std::array<TermId, 2> sides{terms_[equality].args[0], terms_[equality].args[1]};
      const TermId own = sides[0];
      transform(terms_, sides, [&](TermId id, TermId rebuilt) {
        return id == gone && id != own ? kept : rebuilt;
      });
      equality = terms_.apply(Op::Eq, sides[0], sides[1]);
    }
    return true;
  }

  bool follows(TermId claim, std::span<const TermId> facts) {
    if (++queries_ > kMostTwinQueries || budget_.exhausted()) return false;
    Solver solver(terms_, domain_);
    for (const TermId condition : facts) solver.add_fact(condition);
    for (const TermId equality : equalities_) solver.add_fact(equality);
    return solver.decide(claim, kStepsPerTwinQuery, budget_).verdict == Verdict::Holds;
  }

  Terms& terms_;
  std::vector<TermId> given_;
  std::vector<TermId> equalities_;
  Pairs pairs_;
  Domain domain_;
  egraph::Budget& budget_;
  int queries_ = 0;
};

}  // namespace

bool refute_by_twins(Terms& terms, std::span<const TermId> conditions, Domain domain,
                     egraph::Budget& budget) {
  for (std::size_t i = conditions.size(); i-- > 0;) {
    Pairs pairs = pairs_of(terms, conditions[i]);
    if (pairs.empty()) continue;
    std::vector<TermId> given(conditions.begin(), conditions.end());
    given.erase(given.begin() + static_cast<std::ptrdiff_t>(i));
    return Sweep(terms, std::move(given), std::move(pairs), domain, budget).joins_all_pairs();
  }
  return false;
}

}  // namespace shapesat::rules
