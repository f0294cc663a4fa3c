#include "rules/z3/theorem.h"

#include <algorithm>
#include <array>
#include <random>
#include <vector>

#include "rules/limits.h"
#include "rules/term/evaluate.h"
#include "rules/z3/bit_vectors.h"
#include "rules/z3/premises.h"
#include "rules/z3/sweep.h"
#include "rules/z3/twins.h"

namespace shapesat::rules {
namespace {

struct Strategy {
  /// How many terms to evaluate at random points, before Z3 is asked.
  std::int64_t evaluations;
  unsigned seed;
  unsigned steps;
};

constexpr Strategy kFirstTry{20'000, 0, 400'000};
constexpr std::array kRetries{Strategy{2'000'000, 1, 400'000}, Strategy{0, 2, 1'000'000},
                              Strategy{0, 3, 3'000'000}};

/// Looks for a counterexample with the evaluator alone.
class PointSearch {
 public:
  /// The claim is the last of `roots`, after the facts.
  PointSearch(const Terms& terms, std::span<const TermId> roots)
      : roots_(roots), evaluator_(terms, roots), point_(terms.variables().size()) {
    for (const TermId id : terms.reached(roots)) {
      ++cost_;
      const Term& term = terms[id];
      if (term.op == Op::Int) literals_.push_back(term.value);
      if (term.op != Op::Var) continue;
      slots_.push_back({static_cast<std::size_t>(term.value), id, terms.variable_of(id).sort});
    }
  }

  [[nodiscard]] const Point& point() const { return point_; }

  /// Counts through 0, 1, -1, 2, -2, ... in every variable, over ever larger cubes.
  bool find_in_order(std::int64_t evaluations) {
    std::vector<std::int64_t> digits(slots_.size());
    for (std::int64_t base = 3; evaluations > 0; evaluations -= cost_) {
      for (std::size_t i = 0; i < slots_.size(); ++i) {
        set(slots_[i], digits[i] % 2 == 1 ? (digits[i] + 1) / 2 : -digits[i] / 2);
      }
      if (refutes()) return true;
      std::size_t place = digits.size();
      while (place > 0 && ++digits[place - 1] == base) digits[--place] = 0;
      if (place == 0) base += 2;
    }
    return false;
  }

  bool find_at_random(std::int64_t evaluations) {
    constexpr std::array<std::int64_t, 6> kRadii{2, 3, 5, 12, 40, 1000};
    for (; evaluations > 0; evaluations -= cost_) {
      const std::size_t widest = 1 + pick(kRadii.size());
      for (const Slot& slot : slots_) {
        const std::int64_t radius = kRadii[pick(widest)];
        const Wide centre = pick(8) == 0 ? literals_[pick(literals_.size())] : 0;
        const Wide value = centre - radius + pick(static_cast<std::size_t>(2 * radius) + 1);
        set(slot, static_cast<std::int64_t>(std::clamp<Wide>(value, -kInt64Max, kInt64Max)));
      }
      if (refutes()) return true;
    }
    return false;
  }

  /// Overflow is found at the ends of the variables' `ranges`, which are by term.
  bool find_at_ends(std::span<const Interval> ranges, std::int64_t evaluations) {
    for (; evaluations > 0; evaluations -= cost_) {
      for (const Slot& slot : slots_) {
        const Interval range = meet(ranges[slot.variable], {-kInt64Max, kInt64Max});
        const Wide end = pick(4) == 0 ? range.low : range.high;
        // A variable that another one bounds lies below it, by a little or by a factor.
        const Wide near = pick(2) == 0 ? end : (end >> pick(2)) - static_cast<Wide>(pick(3));
        set(slot, static_cast<std::int64_t>(std::max(std::min(near, range.high), range.low)));
      }
      if (refutes()) return true;
    }
    return false;
  }

 private:
  struct Slot {
    std::size_t index;
    TermId variable;
    Sort sort;
  };

  /// The standard's distributions differ between libraries; its engines do not.
  std::size_t pick(std::size_t count) { return random_() % count; }

  void set(const Slot& slot, std::int64_t value) {
    if (slot.sort == Sort::Dim) value = std::abs(value);
    point_[slot.index] = slot.sort == Sort::Bool ? std::clamp<std::int64_t>(value, 0, 1) : value;
  }

  bool refutes() {
    evaluator_.move_to(point_);
    return evaluator_.value(roots_.back()) == Value{} &&
           std::ranges::all_of(roots_.first(roots_.size() - 1),
                               [&](TermId fact) { return evaluator_.is_true(fact); });
  }

  std::span<const TermId> roots_;
  Evaluator evaluator_;
  Point point_;
  std::vector<Slot> slots_;
  std::vector<std::int64_t> literals_{0};
  std::int64_t cost_ = 0;
  std::minstd_rand random_;
};

/// Whether bit-vectors are likely to settle it: it has bit operators, or few bits in all.
bool suits_bit_vectors(const Terms& terms, std::span<const TermId> conditions,
                       std::span<const Interval> ranges) {
  constexpr Wide kSmall = Wide{1} << 20U;
  return has_operator(terms, conditions, is_bit_operator) ||
         std::ranges::all_of(terms.reached(conditions), [&](TermId id) {
           return terms[id].op != Op::Var || (ranges[id].low > -kSmall && ranges[id].high < kSmall);
         });
}

}  // namespace

Decision decide_theorem(const Terms& terms, std::span<const TermId> facts, TermId claim,
                        Domain domain, egraph::Budget budget, Persistence persistence) {
  std::vector<TermId> roots(facts.begin(), facts.end());
  roots.push_back(claim);
  PointSearch points(terms, roots);
  if (points.find_in_order(kOrderedEvaluations) || points.find_at_random(kFirstTry.evaluations))
    return {Verdict::Fails, points.point()};
  budget.refill(0);
  Terms graph = terms;
  const auto ask_z3 = [&](const Strategy& strategy) {
    Solver solver(graph, domain, strategy.seed);
    for (const TermId fact : facts) solver.add_fact(fact);
    return solver.decide(claim, strategy.steps, budget);
  };
  const auto is_final = [&](const Decision& decision) {
    return decision.verdict != Verdict::Unknown || budget.exhausted();
  };
  if (Decision decision = ask_z3(kFirstTry); is_final(decision)) return decision;

  if (const Term both = graph[claim]; both.op == Op::And && persistence == Persistence::Full) {
    // The first is often that the second's divisors are not zero, which the second then needs.
    Decision first = decide_theorem(graph, facts, both.args[0], domain, budget, persistence);
    if (first.verdict != Verdict::Holds) return first;
    roots.back() = both.args[0];
    return decide_theorem(graph, roots, both.args[1], domain, budget, persistence);
  }

  const std::vector<TermId> conditions = counterexample_conditions(graph, facts, claim);
  const std::vector<Interval> ranges = ranges_under(graph, conditions, domain);
  if (points.find_at_ends(ranges, kOrderedEvaluations)) return {Verdict::Fails, points.point()};
  if (suits_bit_vectors(graph, conditions, ranges)) {
    const std::int64_t steps = persistence == Persistence::Full ? kBitVectorSteps : kFirstTry.steps;
    Decision decision = search_bit_vectors(graph, conditions, ranges, steps, budget);
    if (is_final(decision)) return decision;
  }
  if (persistence == Persistence::OneTry) return {};
  if (refute_by_twins(graph, conditions, domain, budget)) return {Verdict::Holds, {}};

  claim = merge_equal_factors(graph, facts, claim, domain, budget);
  const bool is_large = terms.size(roots) > kLargestRetried;
  for (const Strategy& strategy : kRetries) {
    if (points.find_at_random(strategy.evaluations)) return {Verdict::Fails, points.point()};
    if (is_large && &strategy != &kRetries.back()) continue;
    if (Decision decision = ask_z3(strategy); is_final(decision)) return decision;
  }
  return {};
}

}  // namespace shapesat::rules
