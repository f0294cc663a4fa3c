#include "rules/z3/products.h"

#include <algorithm>
#include <map>
#include <optional>
#include <span>
#include <utility>

#include "rules/limits.h"

namespace shapesat::rules::smt {
namespace {

/// Our own work, in steps that take about as long as Z3's.
constexpr std::int64_t kStepsPerCandidate = 2;
constexpr std::int64_t kStepsPerLemma = 40;

/// Tangents at larger points would feed on each other, and the numbers double in length.
constexpr std::int64_t kMaxTangentPoint = std::int64_t{1} << 32U;

bool leads_negative(const Polynomial& polynomial) {
  return polynomial.summands().front().coefficient < 0;
}

/// Keeps the order.
std::vector<Polynomial> without_repeats(std::vector<Polynomial> all) {
  std::set<Polynomial> seen;
  std::erase_if(all, [&](const Polynomial& one) { return !seen.insert(one).second; });
  return all;
}

/// The monomial's smallest unknown, and the product of the others.
std::pair<Monomial, Monomial> split(Monomial monomial) {
  const Unknown smallest = std::exchange(monomial[degree(monomial) - 1], 0);
  return {{smallest}, monomial};
}

}  // namespace

ProductLemmas::ProductLemmas(const Outline& outline, Session& session, std::int64_t& steps)
    : outline_(outline), session_(session), steps_(steps) {
  for (const Polynomial& comparison : outline.comparisons) {
    if (comparison.is_constant()) continue;
    comparisons_.push_back((leads_negative(comparison) ? -comparison - 1 : comparison).tightened());
    for (const Summand& summand : comparison.summands()) {
      if (degree(summand.monomial) > 1) monomials_.insert(summand.monomial);
    }
  }
  for (const Product& product : outline.products) {
    for (const Polynomial& factor : {product.left, product.right}) {
      factors_.push_back(leads_negative(factor) ? -factor : factor);
    }
  }
  std::ranges::reverse(comparisons_);
  std::ranges::reverse(factors_);
  comparisons_ = without_repeats(std::move(comparisons_));
  factors_ = without_repeats(std::move(factors_));
}

bool ProductLemmas::add_more() {
  const std::size_t before = added_.size();
  while (added_.size() == before && round_ < kMaxLemmaRounds && steps_ > 0) {
    switch (round_++) {
      case 0:
        add_signs();
        add_scaled_comparisons(Known::All);
        break;
      case 1:
        add_quotient_orders();
        add_common_factors();
        break;
      case 2:
        add_divisibility();
        add_squares();
        break;
      case 3:
        add_unfolded_quotients();
        break;
      case 4:
        add_scaled_comparisons(Known::Some);
        break;
      case 8:
        add_nested_orders();
        break;
      case 9:
        add_scaled_comparisons(Known::None);
        break;
      default:
        add_tangents();
    }
  }
  return added_.size() > before;
}

void ProductLemmas::add_signs() {
  const auto add_all = [&](const Polynomial& left, const Polynomial& right) {
    for (const Polynomial& p : {left, -left}) {
      for (const Polynomial& q : {right, -right}) {
        add(p, q);
        add(p - 1, q - 1);
      }
    }
  };
  for (const auto& [left, right] : outline_.products) add_all(left, right);
  for (const Monomial& monomial : monomials_) {
    for (Monomial rest = monomial; degree(rest) > 1; rest = split(rest).second) {
      add_all(Polynomial::of(split(rest).first), Polynomial::of(split(rest).second));
    }
  }
}

/// Relates a product of quotients by literals to that of their dividends, one quotient at a time,
/// as in showing that `(m // 2) * (n // 2) * k` is at most `m * n * k`.
void ProductLemmas::add_unfolded_quotients() {
  std::map<Monomial, const Division*> by_quotient;
  for (const Division& division : outline_.divisions) {
    if (division.divisor.is_constant() && division.divisor.constant() > 0)
      by_quotient.emplace(division.quotient.summands().front().monomial, &division);
  }
  const auto has_quotient = [&](const Monomial& monomial) {
    return std::ranges::any_of(monomial, [&](Unknown x) { return by_quotient.contains({x}); });
  };
  if (std::ranges::none_of(monomials_, has_quotient)) return;
  std::vector<Monomial> queue(monomials_.begin(), monomials_.end());
  std::set<Monomial> seen = monomials_;
  const auto reach = [&](const Polynomial& polynomial) {
    for (const Summand& summand : polynomial.summands()) {
      if (degree(summand.monomial) > 1 && seen.size() < kMostUnfoldedMonomials &&
          seen.insert(summand.monomial).second) {
        queue.push_back(summand.monomial);
      }
    }
  };
  for (std::size_t next = 0; next < queue.size() && steps_ > 0; ++next) {
    const Monomial monomial = queue[next];
    for (const Unknown unknown : std::span(monomial).first(degree(monomial))) {
      const Polynomial factor = Polynomial::of({unknown});
      const Polynomial others = rough_quotient(Polynomial::of(monomial), factor);
      reach(others);
      add(factor, others);
      add(factor - 1, others);
      add(factor, others - 1);
      const auto found = by_quotient.find({unknown});
      if (found == by_quotient.end()) continue;
      const Division& division = *found->second;
      add(division.remainder, others);
      add(division.divisor - 1 - division.remainder, others);
      reach(multiply(division.dividend, others).value_or(0));
    }
  }
}

/// Relates `x * y` to the squares of `x` and `y`, where the problem has all three.
void ProductLemmas::add_squares() {
  for (const Monomial& monomial : monomials_) {
    const Unknown x = monomial[0];
    const Unknown y = monomial[1];
    if (degree(monomial) != 2 || x == y) continue;
    if (!monomials_.contains({x, x}) || !monomials_.contains({y, y})) continue;
    for (const Wide sign : {1, -1}) {
      const Polynomial base = Polynomial::of({x}) + Polynomial::of({y}, sign);
      add(base, base);
      add(-base, -base);
    }
  }
}

/// Two quotients are proved equal by scaling their difference with a divisor.
void ProductLemmas::add_quotient_orders() {
  const std::vector<Division>& divisions = outline_.divisions;
  for (std::size_t i = divisions.size(); i-- > 0 && steps_ > 0;) {
    const Division& one = divisions[i];
    if (one.divisor.is_constant()) continue;
    for (const Division& other : divisions) {
      if (&one == &other || steps_ <= 0) continue;
      scale_order(one.quotient - other.quotient, one.divisor);
      scale_order(rough_quotient(one.remainder - other.remainder, one.divisor), one.divisor);
    }
  }
}

/// The same for quotients of quotients, whose divisor is in effect a product.
void ProductLemmas::add_nested_orders() {
  for (const Division& outer : outline_.divisions) {
    for (const Division& inner : outline_.divisions) {
      if ((steps_ -= kStepsPerCandidate) <= 0) return;
      const std::optional<Polynomial> divisor = multiply(outer.divisor, inner.divisor);
      if (!divisor || rough_quotient(outer.dividend, inner.quotient) == 0) continue;
      for (const Division& other : outline_.divisions) {
        scale_order(outer.quotient - other.quotient, *divisor);
      }
    }
  }
}

/// Where `m % d` is 0, a multiple of `m` is one of `d` too.
void ProductLemmas::add_divisibility() {
  for (const Division& division : outline_.divisions) {
    if (division.dividend.is_constant() || division.divisor.is_constant()) continue;
    for (const Polynomial& comparison : comparisons_) {
      if ((steps_ -= kStepsPerCandidate) <= 0) return;
      const Polynomial times = rough_quotient(comparison, division.dividend);
      const std::optional<Polynomial> rests = multiply(times, division.remainder);
      if (comparison.degree() < 2 || times == 0 || !rests) continue;
      const Polynomial cofactor = rough_quotient(comparison - *rests, division.divisor);
      if (cofactor.summands().size() < 2) continue;
      scale_order(division.remainder, times);
      scale_order(cofactor, division.divisor);
    }
  }
}

/// A multiple of `d` that lies strictly between `-d` and `d` is 0.
void ProductLemmas::add_common_factors() {
  for (const Polynomial& comparison : comparisons_) {
    if (comparison.degree() < 2) continue;
    for (const Polynomial& factor : factors_) {
      if ((steps_ -= kStepsPerCandidate) <= 0) return;
      const Polynomial cofactor = rough_quotient(comparison, factor);
      if (cofactor.summands().size() > 1) scale_order(cofactor, factor);
    }
  }
}

void ProductLemmas::add_scaled_comparisons(Known known) {
  for (const Polynomial& comparison : comparisons_) {
    for (const Polynomial& factor : factors_) {
      if ((steps_ -= kStepsPerCandidate) <= 0) return;
      if (passes(comparison, factor, known)) scale(comparison, factor);
    }
  }
}

bool ProductLemmas::passes(const Polynomial& comparison, const Polynomial& factor, Known known) {
  const std::optional<Polynomial> product = multiply(comparison, factor);
  if (!product) return false;
  std::size_t old = 0;
  std::size_t fresh = 0;
  for (const Summand& summand : product->summands()) {
    if (degree(summand.monomial) > 1) ++(monomials_.contains(summand.monomial) ? old : fresh);
  }
  return known == Known::None || (old > 0 && (known == Known::Some || fresh == 0));
}

/// Rules out the model, where it has a product wrong, by the planes through that point.
void ProductLemmas::add_tangents() {
  const auto is_small = [](const std::optional<std::int64_t>& value) {
    return value && -kMaxTangentPoint < *value && *value < kMaxTangentPoint;
  };
  for (const Monomial& monomial : monomials_) {
    for (Monomial whole = monomial; degree(whole) > 1; whole = split(whole).second) {
      if ((steps_ -= kStepsPerCandidate) <= 0) return;
      const auto [x, y] = split(whole);
      const std::optional<std::int64_t> at_x = session_.value(x);
      const std::optional<std::int64_t> at_y = session_.value(y);
      if (!is_small(at_x) || !is_small(at_y)) continue;
      if (session_.value(whole) == Wide{*at_x} * *at_y) continue;
      const Polynomial p = Polynomial::of(x) - *at_x;
      const Polynomial q = Polynomial::of(y) - *at_y;
      for (const Polynomial& side : {p, -p}) {
        add(side, q);
        add(side, -q);
      }
    }
  }
}

void ProductLemmas::scale(const Polynomial& comparison, const Polynomial& factor) {
  for (const Polynomial& outcome : {comparison, -comparison - 1}) {
    add(outcome, factor);
    add(outcome, -factor);
  }
}

void ProductLemmas::scale_order(const Polynomial& difference, const Polynomial& factor) {
  scale(difference, factor);
  scale(-difference, factor);
}

void ProductLemmas::add(const Polynomial& p, const Polynomial& q) {
  if (p.is_constant() || q.is_constant() || (steps_ -= kStepsPerCandidate) <= 0) return;
  const std::optional<Polynomial> product = multiply(p, q);
  if (!product || !added_.insert({std::min(p, q), std::max(p, q)}).second) return;
  steps_ -= kStepsPerLemma;
  session_.add(session_.any({session_.is_nonnegative(-p - 1), session_.is_nonnegative(-q - 1),
                             session_.is_nonnegative(*product)}));
}

}  // namespace shapesat::rules::smt
