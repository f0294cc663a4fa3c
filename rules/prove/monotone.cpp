#include "rules/prove/monotone.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "rules/limits.h"
#include "rules/prove/monotone_hypotheses.h"

namespace shapesat::rules {

using monotone::AtomIndex;
using monotone::AtomSet;
using monotone::Hypothesis;
using monotone::kMostAtoms;
using monotone::monomial_of;
using monotone::Part;
using monotone::Polynomial;

namespace {

constexpr int kStepsPerGoal = 8;
/// The denominator of the ratio of two guards' limits: it has many small factors.
constexpr std::int64_t kRatioDenominator = 720 * 64;

}  // namespace

class MonotoneProver::Search {
 public:
  Search(Algebra& algebra, const Facts& facts)
      : algebra_(algebra),
        facts_(facts),
        atoms_(algebra),
        hypotheses_(algebra, facts, atoms_, steps_) {}

  bool proves(Id claim, egraph::Budget& budget) {
    if (attempt(claim, {}, budget)) return true;
    if (!algebra_.known(claim).nonlinear) return false;
    const SmallVector<Multiple> multiples = multiples_in(claim);
    return !multiples.empty() && attempt(claim, as_span(multiples), budget);
  }

 private:
  using Multiple = monotone::Atoms::Multiple;

  [[nodiscard]] SmallVector<Multiple> multiples_in(Id claim) {
    SmallVector<Multiple> multiples;
    Leaves leaves;
    algebra_.add_leaves(claim, leaves);
    for (const Id leaf : leaves) {
      const Residue residue = algebra_.known(leaf).residue;
      Id divisor =
          residue.modulus > 1 && residue.remainder == 0 ? algebra_.integer(residue.modulus) : kNoId;
      int seen = 0;
      facts_.any_about(leaf, [&](Id fact) {
        const Id rest = algebra_.kind(fact) == Kind::Zero ? algebra_.children(fact)[0] : fact;
        if (algebra_.kind(rest) == Kind::Mod && algebra_.children(rest)[0] == leaf &&
            algebra_.kind(algebra_.children(rest)[1]) == Kind::Leaf) {
          divisor = algebra_.children(rest)[1];
        }
        return ++seen >= kMostMonotoneFacts;
      });
      if (divisor != kNoId)
        multiples.push_back({leaf, divisor, algebra_.divide(Kind::Div, leaf, divisor)});
    }
    return multiples;
  }

  bool attempt(Id claim, std::span<const Multiple> multiples, egraph::Budget& budget) {
    if (budget.exhausted()) return false;
    atoms_.clear();
    atoms_.read_as_products(multiples);
    const bool linear = !algebra_.known(claim).nonlinear && !has_facts(claim);
    const std::int64_t allowed =
        std::min(budget.left(), linear ? kMonotoneStepsIfLinear : kMonotoneSteps);
    steps_ = static_cast<int>(allowed);
    bool proved = false;
    try {
      proved = show(claim, true, 0);
    } catch (const Overflow&) {
      proved = false;
    }
    budget.spend(allowed - steps_);
    return proved;
  }

  [[nodiscard]] bool has_facts(Id claim) const {
    if (facts_.empty()) return false;
    Leaves leaves;
    algebra_.add_leaves(claim, leaves);
    return std::ranges::any_of(leaves, [&](Id leaf) { return facts_.mention(leaf); });
  }

  /// Forgets what was assumed while it lived.
  class Scope {
   public:
    explicit Scope(Search& search)
        : search_(search),
          hypotheses_(search.hypotheses_.height()),
          raises_(search.atoms_.raises()) {}
    Scope(const Scope&) = delete;
    Scope& operator=(const Scope&) = delete;
    ~Scope() {
      search_.hypotheses_.drop_to(hypotheses_);
      search_.atoms_.undo_raises(raises_);
    }

   private:
    Search& search_;
    std::size_t hypotheses_;
    std::size_t raises_;
  };

  bool show(Id claim, bool truth, int depth) {
    const Interval& range = algebra_.known(claim).range;
    if (range.is_point()) return (range.low == 1) == truth;
    if (depth > kDeepestMonotone || (steps_ -= 2) < 0) return false;
    const Kind kind = algebra_.kind(claim);
    const std::span<const Id> children = algebra_.children(claim);
    const auto show_part = [&](Id part) { return show(part, truth, depth + 1); };
    switch (kind) {
      case Kind::Not:
        return show(children[0], !truth, depth + 1);
      case Kind::NonNegative:
      case Kind::Zero:
        return show_comparison(claim, truth);
      case Kind::And:
      case Kind::Or:
        if ((kind == Kind::And) == truth) return std::ranges::all_of(children, show_part);
        return show_one_of(children, truth, depth);
      default:
        return false;
    }
  }

  /// Each part may assume that the others do not have the wanted truth.
  bool show_one_of(std::span<const Id> parts, bool truth, int depth) {
    for (const Id part : parts) {
      const Scope scope(*this);
      for (const Id other : parts.first(std::min(parts.size(), monotone::kMostHypotheses))) {
        if (other != part) hypotheses_.assume(other, !truth);
      }
      if (show(part, truth, depth + 1)) return true;
      if (steps_ < 0) break;
    }
    return false;
  }

  bool show_comparison(Id claim, bool truth) {
    const Polynomial p = atoms_.polynomial(algebra_.children(claim)[0]);
    const Scope scope(*this);
    bool has_assumed = false;
    const auto prove = [&](const Polynomial& goal) {
      if (by_ranges(goal)) return true;
      if (!std::exchange(has_assumed, true)) hypotheses_.assume_facts_about(claim);
      return by_guards(goal) || by_extents(goal) || by_bounds(goal, 0);
    };
    if (algebra_.kind(claim) == Kind::NonNegative) return prove(truth ? p : p.affine(-1, -1));
    if (truth) return prove(p) && prove(p.affine(-1, 0));
    return prove(p.affine(1, -1)) || prove(p.affine(-1, -1));
  }

  bool by_ranges(const Polynomial& goal) { return atoms_.non_negative(goal, steps_); }

  bool derive(const Polynomial& goal, int depth) {
    return by_ranges(goal) || by_bounds(goal, depth + 1);
  }

  /// For guards `P <= k` and `Q <= l`: shows `Q <= r * P`, for nearly the largest `r` that is
  /// enough.
  bool by_guards(const Polynomial& goal) {
    const Scope scope(*this);
    for (Hypothesis& hypothesis : hypotheses_) {
      const std::int64_t limit = hypothesis.polynomial.constant();
      if (limit <= 0 || goal.constant() <= 0) continue;
      const Wide ratio = ((Wide{goal.constant()} + 1) * kRatioDenominator - 1) / limit;
      if (ratio == 0 || !fits_int64(ratio)) continue;
      atoms_.rule_out_zeros(goal, steps_);
      const std::int64_t shared = std::gcd(static_cast<std::int64_t>(ratio), kRatioDenominator);
      if (resolve(goal, Polynomial(static_cast<std::int64_t>(ratio) / shared), hypothesis,
                  Polynomial(kRatioDenominator / shared), 0)) {
        return true;
      }
    }
    return false;
  }

  /// An extent that has an index is positive. So is a factor of it, if the other is not negative.
  bool by_extents(const Polynomial& goal) {
    return std::ranges::any_of(hypotheses_, [&](const Hypothesis& hypothesis) {
      const Polynomial& bound = hypothesis.polynomial;
      if (hypothesis.subjects == 0 || (goal.atoms() & ~bound.atoms()) != 0) return false;
      const AtomIndex index = monotone::first_atom(hypothesis.subjects);
      if (algebra_.known(atoms_.term(index)).range.low < 0) return false;
      Polynomial extent = bound.affine(1, 1);
      extent.add(bound.cofactor(index), -1, monomial_of(index));
      steps_ -= kStepsPerGoal;
      return derive(extent.over(goal.affine(1, 1)), 0);
    });
  }

  /// With `times >= 0` and `scale >= 1`: if `scale * (goal + 1) > times * bound`, then `goal >= 0`.
  bool resolve(const Polynomial& goal, const Polynomial& times, const Polynomial& bound,
               const Polynomial& scale, int depth) {
    Polynomial next = scale.affine(1, -1);
    next.add_product(scale, goal);
    next.add_product(times, bound, -1);
    next.tighten();
    return derive(next, depth);
  }

  bool resolve(const Polynomial& goal, const Polynomial& times, Hypothesis& hypothesis,
               const Polynomial& scale, int depth) {
    hypothesis.in_use = true;
    const bool proved = resolve(goal, times, hypothesis.polynomial, scale, depth);
    hypothesis.in_use = false;
    return proved;
  }

  /// Cancels an atom, which the goal has `times` times and `bound` has `scale` times, each with
  /// the same sign.
  bool cancel(const Polynomial& goal, const Polynomial& times, const Polynomial& bound,
              const Polynomial& scale, int depth) {
    if (bound.lost() || scale.lost()) return false;
    const Polynomial quotient = times.over(scale);
    if (!quotient.lost()) return resolve(goal, quotient, bound, Polynomial(1), depth);
    return resolve(goal, times, bound, scale, depth);
  }

  /// Takes away the first atom whose cofactor has a known sign, or that has an exact replacement.
  bool by_bounds(const Polynomial& goal, int depth) {
    if (goal.lost() || depth > kDeepestMonotone || (steps_ -= kStepsPerGoal) < 0) return false;
    for (AtomSet left = goal.atoms(); left != 0;) {
      const AtomIndex x = hypotheses_.outermost(left);
      if (x == kMostAtoms) break;
      left -= monomial_of(x);
      const Polynomial cofactor = goal.cofactor(x);
      const std::int64_t sign = sign_of(cofactor, depth);
      if (sign != 0 && replace_by_bound(goal, x, cofactor.affine(sign, 0), sign, depth))
        return true;
      if (replace_exactly(goal, x, cofactor, sign, depth)) return true;
      if (sign != 0) break;
    }
    return by_hypotheses(goal, depth);
  }

  /// 1 if it is never negative, -1 if never positive, and otherwise 0.
  std::int64_t sign_of(const Polynomial& p, int depth) {
    if (p.lost()) return 0;
    if (p.parts().empty()) return p.constant() >= 0 ? 1 : -1;
    const std::int64_t likely = p.parts()[0].weight > 0 ? 1 : -1;
    if (by_ranges(p.affine(likely, 0))) return likely;
    if (derive(p.affine(-likely, 0), depth)) return -likely;
    return by_bounds(p.affine(likely, 0), depth + 1) ? likely : 0;
  }

  /// The goal has `sign * times * x`, and `times >= 0`.
  bool replace_by_bound(const Polynomial& goal, AtomIndex x, const Polynomial& times,
                        std::int64_t sign, int depth) {
    if (by_definition(goal, x, times, sign, depth)) return true;
    for (Hypothesis& hypothesis : hypotheses_) {
      const Polynomial& bound = hypothesis.polynomial;
      if (hypothesis.in_use || (bound.atoms() & monomial_of(x)) == 0) continue;
      const Polynomial scale = bound.cofactor(x).affine(sign, 0);
      if (!scale.parts().empty() || scale.constant() < 1) continue;
      hypothesis.in_use = true;
      const bool proved = cancel(goal, times, bound, scale, depth);
      hypothesis.in_use = false;
      if (proved) return true;
    }
    return cancel(goal, times, atoms_.range_bound(x, sign > 0), Polynomial(1), depth);
  }

  bool by_definition(const Polynomial& goal, AtomIndex x, const Polynomial& times,
                     std::int64_t sign, int depth) {
    const Id term = atoms_.term(x);
    const Kind kind = algebra_.kind(term);
    const std::span<const Id> children = algebra_.children(term);
    const auto by_limit = [&](Id limit, std::int64_t margin) {
      Polynomial bound = atoms_.polynomial(limit).affine(-sign, -margin);
      bound.add(monomial_of(x), sign);
      return steps_ >= 0 && resolve(goal, times, bound, Polynomial(1), depth);
    };
    if (kind == (sign > 0 ? Kind::Max : Kind::Min)) {
      return std::ranges::any_of(children, [&](Id operand) { return by_limit(operand, 0); });
    }
    if ((kind != Kind::Div && kind != Kind::Mod) || !at_least(children[1], 1, depth)) return false;
    if (kind == Kind::Mod) {
      return sign < 0 && (by_limit(children[1], 1) ||
                          (algebra_.known(children[0]).range.low >= 0 && by_limit(children[0], 0)));
    }
    // `a - b * x` is between 0 and `b - 1`.
    const Polynomial divisor = atoms_.polynomial(children[1]);
    Polynomial bound = atoms_.polynomial(children[0]).affine(-sign, sign > 0 ? -1 : 0);
    bound.add(divisor, sign, monomial_of(x));
    if (sign > 0) bound.add(divisor, 1);
    if (sign < 0 && by_whole_blocks(goal, times, bound, divisor, depth)) return true;
    if (cancel(goal, times, bound, divisor, depth)) return true;
    return sign > 0 && !times.parts().empty() && algebra_.known(term).range.low < 0 &&
           at_least(children[0], 0, depth) &&
           resolve(goal, times, Polynomial::of(monomial_of(x)), Polynomial(1), depth);
  }

  /// If `a < k * b`, then `a // b <= k - 1`. `bound` is `a - b * x`, and `b` is positive.
  bool by_whole_blocks(const Polynomial& goal, const Polynomial& times, const Polynomial& bound,
                       const Polynomial& divisor, int depth) {
    return std::ranges::any_of(hypotheses_, [&](const Hypothesis& hypothesis) {
      if ((hypothesis.subjects & bound.atoms()) == 0) return false;
      Polynomial room = bound.affine(1, 1);
      room.add(hypothesis.polynomial, 1);
      const Polynomial blocks = room.over(divisor);
      return !blocks.lost() && resolve(goal, times, blocks.affine(1, -1), Polynomial(1), depth);
    });
  }

  bool at_least(Id term, std::int64_t least, int depth) {
    return algebra_.known(term).range.low >= least ||
           derive(atoms_.polynomial(term).affine(1, -least), depth);
  }

  /// Tries each of the values that `x` can be equal to.
  bool replace_exactly(const Polynomial& goal, AtomIndex x, const Polynomial& cofactor,
                       std::int64_t sign, int depth) {
    const Id term = atoms_.term(x);
    const std::span<const Id> children = algebra_.children(term);
    const auto with_value = [&](Polynomial value) {
      value.add(monomial_of(x), -1);
      Polynomial next = goal;
      next.add_product(cofactor, value);
      next.tighten();
      return derive(next, depth);
    };
    const auto with_operand = [&](Id operand) { return with_value(atoms_.polynomial(operand)); };
    const auto with_branch = [&](bool truth) {
      const Scope scope(*this);
      hypotheses_.assume(children[0], truth);
      return with_operand(children[truth ? 1 : 2]);
    };
    switch (algebra_.kind(term)) {
      case Kind::Min:
        return sign >= 0 && std::ranges::all_of(children, with_operand);
      case Kind::Max:
        return sign <= 0 && std::ranges::all_of(children, with_operand);
      case Kind::If:
        return with_branch(true) && with_branch(false);
      case Kind::Mod: {
        if (steps_ < 0) return false;
        const Id quotient = algebra_.divide(Kind::Div, children[0], children[1]);
        Polynomial value = atoms_.polynomial(children[0]);
        value.add_product(atoms_.polynomial(children[1]), atoms_.polynomial(quotient), -1);
        return with_value(value);
      }
      default:
        return false;
    }
  }

  /// Cancels a multiple of a monomial of a hypothesis that bounds no index.
  bool by_hypotheses(const Polynomial& goal, int depth) {
    return std::ranges::any_of(hypotheses_, [&](Hypothesis& hypothesis) {
      if (hypothesis.in_use || hypothesis.subjects != 0) return false;
      for (const Part& given : hypothesis.polynomial.parts()) {
        for (const Part& wanted : goal.parts()) {
          if ((given.weight > 0) != (wanted.weight > 0)) continue;
          if (!monotone::divides(given.monomial, wanted.monomial)) continue;
          const Polynomial times =
              Polynomial::of(wanted.monomial - given.monomial, std::abs(wanted.weight));
          return by_ranges(times) &&
                 resolve(goal, times, hypothesis, Polynomial(std::abs(given.weight)), depth);
        }
      }
      return false;
    });
  }

  Algebra& algebra_;
  const Facts& facts_;
  monotone::Atoms atoms_;
  int steps_ = 0;
  monotone::Hypotheses hypotheses_;
};

MonotoneProver::MonotoneProver(Algebra& algebra, const Facts& facts)
    : search_(std::make_unique<Search>(algebra, facts)) {}

MonotoneProver::~MonotoneProver() = default;

bool MonotoneProver::proves(Id claim, egraph::Budget& budget) {
  return search_->proves(claim, budget);
}

}  // namespace shapesat::rules
