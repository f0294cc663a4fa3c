// Numbers the atoms of a claim's polynomials, and settles signs from the atoms' numeric ranges.
#pragma once

#include <array>
#include <boost/container/static_vector.hpp>
#include <cstddef>

#include "rules/algebra/algebra.h"
#include "rules/prove/monotone_polynomial.h"

namespace shapesat::rules::monotone {

/// An atom is a term that is neither a literal, a sum nor a product.
class Atoms {
 public:
  explicit Atoms(const Algebra& algebra) : algebra_(algebra) {}

  void clear() { count_ = 0; }
  /// A leaf that the facts make a multiple of `divisor`, and the term of their quotient.
  struct Multiple {
    Id leaf;
    Id divisor;
    Id quotient;
  };
  /// Each of these leaves is then read as that product, so that rounding a bound can use it.
  void read_as_products(std::span<const Multiple> multiples) { multiples_ = multiples; }
  [[nodiscard]] AtomIndex count() const { return count_; }
  [[nodiscard]] Id term(AtomIndex atom) const { return atoms_[atom].term; }

  /// Lost if it needs too many atoms.
  [[nodiscard]] Polynomial polynomial(Id id);

  /// The low or high end of the atom's range as `x - low` or `high - x`. Lost if there is none.
  [[nodiscard]] Polynomial range_bound(AtomIndex atom, bool low) const;

  /// Whether the ranges show that `p >= 0`. Takes what it uses from `steps`, and stops below 0.
  [[nodiscard]] bool non_negative(const Polynomial& p, int& steps) const;

  /// Where `p >= 0` is plain if an atom is 0, raises the low end of that atom's range from 0 to 1.
  void rule_out_zeros(const Polynomial& p, int& steps);
  [[nodiscard]] std::size_t raises() const { return raised_.size(); }
  void undo_raises(std::size_t kept);

 private:
  struct Atom {
    Id term;
    /// An end that only says that a variable is an int64 is left out.
    bool has_low;
    bool has_high;
    std::int64_t low;
    std::int64_t high;
  };

  struct Raise {
    AtomIndex atom;
    std::int64_t old_low;
  };

  void raise(AtomIndex x, Wide low);
  /// 0 if there is no room.
  [[nodiscard]] Monomial intern(Id id);
  [[nodiscard]] Monomial monomial(Id id);
  [[nodiscard]] Polynomial with_products(Id summand);
  [[nodiscard]] bool parts_non_negative(const Polynomial& p) const;

  const Algebra& algebra_;
  std::array<Atom, kMostAtoms> atoms_{};
  AtomIndex count_ = 0;
  std::span<const Multiple> multiples_;
  boost::container::static_vector<Raise, kMostAtoms> raised_;
};

}  // namespace shapesat::rules::monotone
