#include "rules/prove/monotone_atoms.h"

#include <algorithm>
#include <utility>

#include "rules/limits.h"

namespace shapesat::rules::monotone {
namespace {

constexpr Wide kHuge = Wide{1} << 48U;

/// Writes `p` as `value + (x - at) * slope`, where `value` is free of the atom `x`.
void expand(const Polynomial& p, AtomIndex x, std::int64_t at, Polynomial& value,
            Polynomial& slope) {
  value.add(0, p.constant());
  for (Part part : p.parts()) {
    while (exponent(part.monomial, x) > 0) {
      part.monomial -= monomial_of(x);
      slope.add(part.monomial, part.weight);
      if (__builtin_mul_overflow(part.weight, at, &part.weight)) {
        value.lose();
        slope.lose();
      }
    }
    value.add(part.monomial, part.weight);
  }
}

}  // namespace

Monomial Atoms::intern(Id id) {
  for (AtomIndex atom = 0; atom < count_; ++atom) {
    if (atoms_[atom].term == id) return monomial_of(atom);
  }
  if (count_ == kMostAtoms) return 0;
  const Interval& range = algebra_.known(id).range;
  const auto usable = [](Wide end) { return -kHuge < end && end < kHuge; };
  atoms_[count_] = {id, usable(range.low), usable(range.high), static_cast<std::int64_t>(range.low),
                    static_cast<std::int64_t>(range.high)};
  return monomial_of(count_++);
}

Monomial Atoms::monomial(Id id) {
  Monomial product = 0;
  for (const Id factor : algebra_.factors(id)) {
    const Monomial atom = intern(factor);
    product += atom;
    if (atom == 0 || (product & kCarries) != 0) return 0;
  }
  return product;
}

Polynomial Atoms::with_products(Id summand) {
  Polynomial product(1);
  const auto multiply = [&](Id factor) {
    const Monomial atom = algebra_.is_literal(factor) ? 0 : intern(factor);
    Polynomial next;
    next.add(product, algebra_.is_literal(factor) ? algebra_.value(factor) : 1, atom);
    if (atom == 0 && !algebra_.is_literal(factor)) next.lose();
    product = next;
  };
  for (const Id factor : algebra_.factors(summand)) {
    const auto multiple = std::ranges::find(multiples_, factor, &Multiple::leaf);
    if (multiple != multiples_.end()) multiply(multiple->divisor);
    multiply(multiple != multiples_.end() ? multiple->quotient : factor);
  }
  return product;
}

Polynomial Atoms::polynomial(Id id) {
  const Kind kind = algebra_.kind(id);
  const bool is_sum = kind == Kind::Sum && algebra_.children(id).size() <= kMostMonotoneSummands;
  Polynomial result(is_sum || kind == Kind::Int ? algebra_.value(id) : 0);
  if (kind == Kind::Int) return result;
  const std::span<const Id> summands = is_sum ? algebra_.children(id) : std::span<const Id>(&id, 1);
  for (std::size_t i = 0; i < summands.size(); ++i) {
    if (!multiples_.empty()) {
      result.add(with_products(summands[i]), is_sum ? algebra_.weights(id)[i] : 1);
      continue;
    }
    const Monomial product = monomial(summands[i]);
    if (product == 0) result.lose();
    result.add(product, is_sum ? algebra_.weights(id)[i] : 1);
  }
  return result;
}

Polynomial Atoms::range_bound(AtomIndex atom, bool low) const {
  const Atom& ends = atoms_[atom];
  Polynomial bound = Polynomial::of(monomial_of(atom), low ? 1 : -1);
  if (low ? ends.has_low : ends.has_high) {
    bound.add(0, low ? -ends.low : ends.high);
  } else {
    bound.lose();
  }
  return bound;
}

/// Bounds each part by itself, which is exact where no atom is in two parts.
bool Atoms::parts_non_negative(const Polynomial& p) const {
  Wide total = p.constant();
  for (const Part& part : p.parts()) {
    const bool alone = is_one_atom(part.monomial);
    std::int64_t least = part.weight;
    for (Monomial left = part.monomial; left != 0; left -= monomial_of(first_atom(left))) {
      const Atom& atom = atoms_[first_atom(left)];
      if (!alone && (!atom.has_low || atom.low < 0)) return false;
      if (!(part.weight > 0 ? atom.has_low : atom.has_high)) return false;
      if (__builtin_mul_overflow(least, part.weight > 0 ? atom.low : atom.high, &least))
        return false;
    }
    total += least;
  }
  return total >= 0;
}

/// Expands `p` about an end of one atom's range. It is enough that it is not negative at that end,
/// and then either does not fall, or is a straight line that is not negative at the other end.
bool Atoms::non_negative(const Polynomial& p, int& steps) const {
  steps -= 1 + static_cast<int>(p.parts().size());
  if (p.lost() || steps < 0) return false;
  if (parts_non_negative(p)) return true;
  if (std::ranges::all_of(p.parts(), [](const Part& part) { return is_one_atom(part.monomial); })) {
    return false;
  }
  const AtomIndex x = first_atom(p.atoms());
  const Atom& atom = atoms_[x];
  if (!atom.has_low && !atom.has_high) return false;
  Polynomial value;
  Polynomial slope;
  expand(p, x, atom.has_low ? atom.low : atom.high, value, slope);
  if (!non_negative(value, steps)) return false;
  if (!atom.has_low) return non_negative(slope.affine(-1, 0), steps);
  if (non_negative(slope, steps)) return true;
  if (!atom.has_high || (slope.atoms() & monomial_of(x)) != 0) return false;
  value.add(slope, atom.high - atom.low);
  return non_negative(value, steps);
}

void Atoms::rule_out_zeros(const Polynomial& p, int& steps) {
  for (AtomSet left = p.atoms(); left != 0; left &= left - 1) {
    const AtomIndex x = first_atom(left);
    if (!atoms_[x].has_low || atoms_[x].low != 0) continue;
    Polynomial value;
    Polynomial slope;
    expand(p, x, 0, value, slope);
    if (!p.lost() && non_negative(value, steps)) raise(x, 1);
  }
}

/// A low end for `(y + c) // k` gives one for `y`.
void Atoms::raise(AtomIndex x, Wide low) {
  Atom& atom = atoms_[x];
  if (!atom.has_low || low <= atom.low || low >= kHuge || (atom.has_high && low > atom.high) ||
      raised_.size() == raised_.capacity()) {
    return;
  }
  raised_.push_back({x, std::exchange(atom.low, static_cast<std::int64_t>(low))});
  const std::span<const Id> children = algebra_.children(atom.term);
  if (algebra_.kind(atom.term) != Kind::Div || algebra_.kind(children[1]) != Kind::Int) return;
  const std::int64_t divisor = algebra_.value(children[1]);
  const Polynomial dividend = polynomial(children[0]);
  if (divisor < 1 || dividend.lost() || dividend.parts().size() != 1) return;
  if (const Part only = dividend.parts()[0]; only.weight == 1 && is_one_atom(only.monomial)) {
    raise(first_atom(only.monomial), low * divisor - dividend.constant());
  }
}

void Atoms::undo_raises(std::size_t kept) {
  for (; raised_.size() > kept; raised_.pop_back()) {
    atoms_[raised_.back().atom].low = raised_.back().old_low;
  }
}

}  // namespace shapesat::rules::monotone
