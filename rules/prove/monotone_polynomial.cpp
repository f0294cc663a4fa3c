#include "rules/prove/monotone_polynomial.h"

#include <algorithm>
#include <numeric>

#include "rules/term/interval.h"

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

Part Polynomial::leading() const {
  return size_ == 0 ? Part{0, constant_} : *std::ranges::max_element(parts(), {}, &Part::monomial);
}

/// Long division. Comparing monomials as numbers is a lexicographic order, so it ends.
Polynomial Polynomial::over(const Polynomial& divisor) const {
  const Part lead = divisor.leading();
  if (lead.monomial == 0 && lead.weight == 1 && !divisor.lost_) return *this;
  Polynomial quotient;
  Polynomial rest = *this;
  rest.lost_ |= divisor.lost_ || lead.weight == 0;
  for (Part top = rest.leading(); top.weight != 0 && !rest.lost_; top = rest.leading()) {
    rest.lost_ = !divides(lead.monomial, top.monomial) || top.weight == kInt64Min ||
                 top.weight % lead.weight != 0 || quotient.lost_;
    if (rest.lost_) break;
    quotient.add(top.monomial - lead.monomial, top.weight / lead.weight);
    rest.add(divisor, -(top.weight / lead.weight), top.monomial - lead.monomial);
  }
  quotient.lost_ |= rest.lost_;
  return quotient;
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
