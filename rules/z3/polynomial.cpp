#include "rules/z3/polynomial.h"

#include <algorithm>
#include <functional>
#include <utility>

namespace shapesat::rules::smt {
namespace {

constexpr Wide kMaxCoefficient = Wide{1} << 100U;
constexpr std::size_t kMaxQuotientSummands = 16;

std::span<const Unknown> factors(const Monomial& monomial) {
  return {monomial.data(), degree(monomial)};
}

Wide gcd(Wide a, Wide b) {
  while (b != 0) a = std::exchange(b, a % b);
  return a < 0 ? -a : a;
}

}  // namespace

std::size_t degree(const Monomial& monomial) {
  return static_cast<std::size_t>(std::ranges::find(monomial, 0U) - monomial.begin());
}

Polynomial::Polynomial(Wide constant) {
  if (constant != 0) summands_.push_back({.coefficient = constant});
}

Polynomial::Polynomial(std::vector<Summand> summands) : summands_(std::move(summands)) {
  std::ranges::sort(summands_, std::greater{}, &Summand::monomial);
  for (std::size_t i = 1; i < summands_.size(); ++i) {
    if (summands_[i].monomial == summands_[i - 1].monomial) {
      summands_[i].coefficient += std::exchange(summands_[i - 1].coefficient, 0);
    }
  }
  std::erase_if(summands_, [](const Summand& summand) { return summand.coefficient == 0; });
}

Polynomial Polynomial::of(const Monomial& monomial, Wide coefficient) {
  return Polynomial(std::vector<Summand>{{monomial, coefficient}});
}

std::size_t Polynomial::degree() const {
  std::size_t highest = 0;
  for (const Summand& summand : summands_) {
    highest = std::max(highest, smt::degree(summand.monomial));
  }
  return highest;
}

Wide Polynomial::constant() const {
  if (summands_.empty() || summands_.back().monomial[0] != 0) return 0;
  return summands_.back().coefficient;
}

Polynomial Polynomial::tightened() const {
  Wide common = 0;
  for (const Summand& summand : summands_) {
    if (summand.monomial[0] != 0) common = gcd(summand.coefficient, common);
  }
  if (common <= 1) return *this;
  std::vector<Summand> divided = summands_;
  for (Summand& summand : divided) summand.coefficient = floor_div(summand.coefficient, common);
  return Polynomial(std::move(divided));
}

Polynomial operator+(const Polynomial& a, const Polynomial& b) {
  std::vector<Summand> all;
  all.reserve(a.summands_.size() + b.summands_.size());
  all.insert(all.end(), a.summands_.begin(), a.summands_.end());
  all.insert(all.end(), b.summands_.begin(), b.summands_.end());
  return Polynomial(std::move(all));
}

Polynomial operator-(Polynomial a) {
  for (Summand& summand : a.summands_) summand.coefficient = -summand.coefficient;
  return a;
}

std::optional<Polynomial> multiply(const Polynomial& a, const Polynomial& b) {
  if (a.degree() + b.degree() > kMaxDegree) return std::nullopt;
  std::vector<Summand> all;
  all.reserve(a.summands_.size() * b.summands_.size());
  for (const Summand& x : a.summands_) {
    for (const Summand& y : b.summands_) {
      Summand& product = all.emplace_back();
      if (__builtin_mul_overflow(x.coefficient, y.coefficient, &product.coefficient) ||
          product.coefficient > kMaxCoefficient || product.coefficient < -kMaxCoefficient) {
        return std::nullopt;
      }
      std::ranges::merge(factors(x.monomial), factors(y.monomial), product.monomial.begin(),
                         std::greater{});
    }
  }
  return Polynomial(std::move(all));
}

Polynomial rough_quotient(Polynomial dividend, const Polynomial& divisor) {
  const Summand& lead = divisor.summands().front();
  const auto is_multiple = [&](const Summand& summand) {
    return summand.coefficient % lead.coefficient == 0 &&
           std::ranges::includes(factors(summand.monomial), factors(lead.monomial), std::greater{});
  };
  Polynomial quotient;
  for (std::size_t i = 0; i < kMaxQuotientSummands; ++i) {
    const std::span<const Summand> left = dividend.summands();
    const auto multiple = std::ranges::find_if(left, is_multiple);
    if (multiple == left.end()) break;
    Monomial rest{};
    std::ranges::set_difference(factors(multiple->monomial), factors(lead.monomial), rest.begin(),
                                std::greater{});
    const Polynomial step = Polynomial::of(rest, multiple->coefficient / lead.coefficient);
    const std::optional<Polynomial> taken = multiply(step, divisor);
    if (!taken) break;
    dividend = dividend - *taken;
    quotient = quotient + step;
  }
  return quotient;
}

}  // namespace shapesat::rules::smt
