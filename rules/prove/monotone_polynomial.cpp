#include "rules/prove/monotone_polynomial.h"

#include <algorithm>
#include <numeric>

#include "rules/interval.h"

namespace shapesat::rules::monotone {

Polynomial& Polynomial::operator=(const Polynomial& other) {
  if (this == &other) return *this;
  constant_ = other.constant_;
  size_ = other.size_;
  lost_ = other.lost_;
  std::ranges::copy(other.parts(), parts_.begin());
  return *this;
}

AtomSet Polynomial::atoms() const {
  Monomial all = 0;
  for (const Part& part : parts()) all |= part.monomial;
  return atoms_of(all);
}

void Polynomial::add(Monomial monomial, std::int64_t weight) {
  if (monomial == 0) {
    lost_ |= __builtin_add_overflow(constant_, weight, &constant_);
    return;
  }
  std::uint32_t at = 0;
  while (at < size_ && parts_[at].monomial != monomial) ++at;
  if (at < size_) lost_ |= __builtin_add_overflow(parts_[at].weight, weight, &weight);
  // Without int64's least value, a weight can always be negated.
  if (at == kMostParts || weight == kInt64Min || (monomial & kCarries) != 0) {
    lost_ = true;
  } else if (weight != 0) {
    parts_[at] = {monomial, weight};
    size_ = std::max(size_, at + 1);
  } else if (at < size_) {
    parts_[at] = parts_[--size_];
  }
}

void Polynomial::add(const Polynomial& other, std::int64_t weight, Monomial monomial) {
  lost_ |= other.lost_;
  add(monomial, times(other.constant_, weight));
  for (const Part& part : other.parts()) add(part.monomial + monomial, times(part.weight, weight));
}

void Polynomial::add_product(const Polynomial& a, const Polynomial& b, std::int64_t weight) {
  lost_ |= a.lost_ || b.lost_;
  if (a.constant_ != 0) add(b, times(a.constant_, weight));
  for (const Part& part : a.parts()) add(b, times(part.weight, weight), part.monomial);
}

Polynomial Polynomial::affine(std::int64_t factor, std::int64_t offset) const {
  Polynomial result(offset);
  result.add(*this, factor);
  return result;
}

Polynomial Polynomial::cofactor(AtomIndex atom) const {
  Polynomial result;
  result.lost_ = lost_;
  for (const Part& part : parts()) {
    if (exponent(part.monomial, atom) > 0)
      result.add(part.monomial - monomial_of(atom), part.weight);
  }
  return result;
}

Polynomial Polynomial::over(const Part& divisor) const {
  Polynomial result;
  result.lost_ = lost_;
  const auto divide = [&](Monomial monomial, std::int64_t weight) {
    if (divides(divisor.monomial, monomial) && weight % divisor.weight == 0) {
      result.add(monomial - divisor.monomial, weight / divisor.weight);
    } else {
      result.lost_ = true;
    }
  };
  if (constant_ != 0) divide(0, constant_);
  for (const Part& part : parts()) divide(part.monomial, part.weight);
  return result;
}

void Polynomial::tighten() {
  const auto is_unit = [](const Part& part) { return part.weight == 1 || part.weight == -1; };
  if (size_ == 0 || std::ranges::any_of(parts(), is_unit)) return;
  std::int64_t factor = 0;
  for (const Part& part : parts()) factor = std::gcd(factor, part.weight);
  if (factor == 1) return;
  for (std::uint32_t i = 0; i < size_; ++i) parts_[i].weight /= factor;
  constant_ = floor_div(constant_, factor);
}

}  // namespace shapesat::rules::monotone
