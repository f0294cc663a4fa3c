// Polynomials over the unknowns of a Z3 problem, with every product multiplied out.
#pragma once

#include <array>
#include <compare>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "rules/term/interval.h"

namespace shapesat::rules::smt {

/// An integer of the problem: a variable, a quotient or a named subterm. Counted from 1.
using Unknown = std::uint32_t;

inline constexpr std::size_t kMaxDegree = 8;

/// A product of unknowns, in decreasing order and padded with zeros. All zeros is the number 1.
using Monomial = std::array<Unknown, kMaxDegree>;

[[nodiscard]] std::size_t degree(const Monomial& monomial);

struct Summand {
  Monomial monomial{};
  Wide coefficient = 0;

  friend auto operator<=>(const Summand&, const Summand&) = default;
};

class Polynomial {
 public:
  Polynomial() = default;
  /// Implicit, so that `p - 1` reads as it should.
  Polynomial(Wide constant);  // NOLINT(google-explicit-constructor)
  [[nodiscard]] static Polynomial of(const Monomial& monomial, Wide coefficient = 1);

  /// In decreasing order, so a constant comes last. No coefficient is zero.
  [[nodiscard]] std::span<const Summand> summands() const { return summands_; }
  [[nodiscard]] std::size_t degree() const;
  [[nodiscard]] Wide constant() const;
  [[nodiscard]] bool is_constant() const { return degree() == 0; }

  /// Non-negative at exactly the same integer points, with the coefficients' gcd divided out.
  [[nodiscard]] Polynomial tightened() const;

  /// Sums are not checked: coefficients start far enough below the limit of `Wide`.
  friend Polynomial operator+(const Polynomial& a, const Polynomial& b);
  friend Polynomial operator-(Polynomial a);
  friend Polynomial operator-(const Polynomial& a, const Polynomial& b) { return a + -b; }
  /// Nothing if a coefficient or the degree would be too large.
  friend std::optional<Polynomial> multiply(const Polynomial& a, const Polynomial& b);
  friend auto operator<=>(const Polynomial&, const Polynomial&) = default;

 private:
  /// Sorts the summands and joins like ones.
  explicit Polynomial(std::vector<Summand> summands);

  std::vector<Summand> summands_;
};

/// Long division by a non-zero polynomial, with the remainder dropped. It gives up early on a
/// long quotient, so the result is only ever a good guess.
[[nodiscard]] Polynomial rough_quotient(Polynomial dividend, const Polynomial& divisor);

}  // namespace shapesat::rules::smt
