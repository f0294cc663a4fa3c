// Tries simple facts in turn, the likeliest first.
#include <algorithm>
#include <set>

#include "rules/limits.h"
#include "rules/loops/questions.h"
#include "rules/term/definedness.h"

namespace shapesat::rules {
namespace {

/// A bound on an input is sought up to here, either side of 0.
constexpr std::int64_t kFarthestSuggested = std::int64_t{1} << 62U;

class Suggester {
 public:
  Suggester(Context& context, TermId claim, std::span<const TermId> inputs)
      : context_(context), terms_(context.terms()), claim_(claim), backstops_(context.backstops()) {
    std::vector<TermId> roots = context.facts_about(claim, kMostBoundingFacts);
    roots.push_back(claim);
    const std::vector<TermId> near = terms_.reached({&claim, 1});
    const std::vector<TermId> all = terms_.reached(roots);
    for (const std::vector<TermId>* ids : {&near, &all}) {
      for (const TermId id : *ids) {
        const Term& term = terms_[id];
        const bool is_input = term.op == Op::Var && !term.is_bool && !terms_.is_function(id) &&
                              std::ranges::count(inputs, id) > 0;
        if (is_input && std::ranges::count(inputs_, id) == 0 &&
            inputs_.size() < kMostSuggestedInputs)
          inputs_.push_back(id);
      }
    }
    for (const TermId id : all) {
      const Term& term = terms_[id];
      if (about(term.op).fails != Fails::AtZero && term.op != Op::Mul) continue;
      for (const TermId step : term.operands().subspan(term.op == Op::Mul ? 0 : 1)) {
        if (terms_[step].op == Op::Int ? terms_[step].value > 1
                                       : std::ranges::count(inputs_, step) > 0)
          steps_.insert(step);
      }
    }
  }

  std::vector<TermId> run() && {
    for (const TermId input : inputs_) {
      for (const TermId step : steps_) {
        if (step != input) offer(compare(terms_.apply(Op::Mod, input, step), Op::Eq, 0));
      }
    }
    for (const TermId input : inputs_) offer_bound(input, Op::Ge);
    for (const TermId input : inputs_) offer(compare(input, Op::Ne, 0));
    for (const Op op : {Op::Le, Op::Lt, Op::Eq}) {
      for_each_pair([&](TermId a, TermId b) { offer(terms_.apply(op, a, b)); });
    }
    for (const TermId input : inputs_) offer_bound(input, Op::Le);
    for_each_pair([&](TermId a, TermId b) {
      if (a < b) offer_bound(terms_.apply(Op::Mul, a, b), Op::Le);
    });
    if (found_.empty()) found_ = std::move(degenerate_);
    found_.resize(std::min(found_.size(), kMostSuggestions));
    return std::move(found_);
  }

 private:
  TermId compare(TermId subject, Op op, std::int64_t number) {
    return terms_.apply(op, subject, terms_.integer(number));
  }

  template <class Visit>
  void for_each_pair(const Visit& visit) {
    for (const TermId a : inputs_) {
      for (const TermId b : inputs_) {
        if (a != b) visit(a, b);
      }
    }
  }

  Verdict decide(TermId claim) {
    backstops_.poll();
    if (found_.size() == kMostSuggestions || --proofs_left_ < 0 || doubts_left_ == 0 ||
        backstops_.exhausted()) {
      return Verdict::Unknown;
    }
    const Verdict verdict = context_.prove(claim, Persistence::OneTry).verdict;
    if (verdict == Verdict::Unknown) --doubts_left_;
    return verdict;
  }

  /// True too if `fact` contradicts the facts.
  bool suffices(TermId fact) {
    const Context::Scope scope(context_);
    context_.assume(fact);
    return decide(claim_) == Verdict::Holds;
  }

  bool is_possible(TermId fact) {
    Definedness definedness;
    definedness.reset(terms_);
    const TermId is_true = terms_.apply(Op::And, definedness.condition(fact), fact);
    return decide(terms_.apply(Op::Not, is_true)) == Verdict::Fails;
  }

  /// Facts of different kinds are both worth seeing, even if one is the stronger.
  bool is_stronger(TermId fact, TermId other) {
    const auto kind = [&](TermId id) {
      return terms_[terms_[id].args[1]].op == Op::Int ? terms_[id].op : Op::Var;
    };
    if (kind(fact) != kind(other)) return false;
    const Context::Scope scope(context_);
    context_.assume(fact);
    return context_.holds(other);
  }

  void offer(TermId fact) {
    if (fact == claim_ || !suffices(fact) || !is_possible(fact)) return;
    if (std::ranges::any_of(found_, [&](TermId other) { return is_stronger(fact, other); })) return;
    std::erase_if(found_, [&](TermId other) { return is_stronger(other, fact); });
    const Context::Scope scope(context_);
    context_.assume(fact);
    // A fact that leaves an input nothing but 0 or 1 is seldom the one that was meant.
    const bool is_degenerate = std::ranges::any_of(inputs_, [&](TermId input) {
      const Interval range = context_.bounds(input);
      return range.low >= 0 && range.high <= 1 && range.low == range.high;
    });
    (is_degenerate ? degenerate_ : found_).push_back(fact);
  }

  /// The weakest bound of this kind that will do. `op` is `<=` or `>=`.
  void offer_bound(TermId subject, Op op) {
    const std::int64_t sign = op == Op::Le ? 1 : -1;
    const Interval range = context_.bounds(subject);
    const auto bound = [&](Wide at) {
      return compare(subject, op, static_cast<std::int64_t>(sign * at));
    };
    Wide enough = std::max<Wide>(op == Op::Le ? range.low : -range.high, -kFarthestSuggested);
    if (enough >= kFarthestSuggested || !suffices(bound(enough))) return;
    // Most bounds are small, so the search grows from 0 before it halves.
    Wide too_weak = kFarthestSuggested;
    for (Wide next = 0; too_weak - enough > 1;) {
      if (next <= enough || next >= too_weak) next = enough + (too_weak - enough) / 2;
      const bool will_do = suffices(bound(next));
      (will_do ? enough : too_weak) = next;
      next = next == 0 ? (will_do ? 2 : -2) : next * std::min<Wide>(next < 0 ? -next : next, 256);
    }
    offer(bound(enough));
  }

  Context& context_;
  Terms& terms_;
  TermId claim_;
  egraph::Budget backstops_;
  std::vector<TermId> inputs_;
  /// The divisors and the factors that are literals or inputs.
  std::set<TermId> steps_;
  std::vector<TermId> found_;
  std::vector<TermId> degenerate_;
  int proofs_left_ = kMostSuggestionProofs;
  int doubts_left_ = kMostUndecidedSuggestions;
};

}  // namespace

std::vector<TermId> suggest_facts(Context& context, TermId claim, std::span<const TermId> inputs) {
  if (context.prove(claim, Persistence::OneTry).verdict == Verdict::Holds) return {};
  return Suggester(context, claim, inputs).run();
}

}  // namespace shapesat::rules
