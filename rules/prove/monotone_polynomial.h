// Small polynomials over a few numbered atoms, which live on the stack.
#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <span>

namespace shapesat::rules::monotone {

using AtomIndex = std::uint32_t;
inline constexpr AtomIndex kMostAtoms = 16;

/// Four bits for each atom's exponent, so that multiplying is adding. Exponents stay below 8.
using Monomial = std::uint64_t;
/// A set of atoms is the monomial that has each of them once.
using AtomSet = Monomial;
inline constexpr AtomSet kEveryAtom = 0x1111'1111'1111'1111;
inline constexpr Monomial kCarries = kEveryAtom << 3U;

[[nodiscard]] constexpr Monomial monomial_of(AtomIndex atom) { return Monomial{1} << (4 * atom); }
[[nodiscard]] constexpr std::uint32_t exponent(Monomial monomial, AtomIndex atom) {
  return static_cast<std::uint32_t>(monomial >> (4 * atom)) & 7U;
}
[[nodiscard]] constexpr AtomSet atoms_of(Monomial monomial) {
  return (monomial | monomial >> 1U | monomial >> 2U) & kEveryAtom;
}
[[nodiscard]] constexpr AtomIndex first_atom(Monomial monomial) {
  return static_cast<AtomIndex>(std::countr_zero(monomial)) / 4;
}
[[nodiscard]] constexpr bool is_one_atom(Monomial monomial) {
  return (monomial & (monomial - 1)) == 0 && (monomial & kEveryAtom) != 0;
}
[[nodiscard]] constexpr bool divides(Monomial divisor, Monomial monomial) {
  return (((monomial | kCarries) - divisor) & kCarries) == kCarries;
}

struct Part {
  Monomial monomial;
  std::int64_t weight;
};

/// One that outgrows its room or int64 is `lost`, and so is everything made from it.
class Polynomial {
 public:
  /// Leaves `parts_` unset: only the first `size_` are ever read.
  explicit Polynomial(std::int64_t constant = 0) : constant_(constant) {}
  Polynomial(const Polynomial& other) { *this = other; }
  Polynomial& operator=(const Polynomial& other);
  ~Polynomial() = default;

  [[nodiscard]] static Polynomial of(Monomial monomial, std::int64_t weight = 1) {
    Polynomial result;
    result.add(monomial, weight);
    return result;
  }

  [[nodiscard]] bool lost() const { return lost_; }
  void lose() { lost_ = true; }
  [[nodiscard]] std::int64_t constant() const { return constant_; }
  /// In no order, and without the constant.
  [[nodiscard]] std::span<const Part> parts() const { return {parts_.data(), size_}; }
  [[nodiscard]] AtomSet atoms() const;

  void add(Monomial monomial, std::int64_t weight);
  /// Adds `weight * monomial * other`.
  void add(const Polynomial& other, std::int64_t weight, Monomial monomial = 0);
  void add_product(const Polynomial& a, const Polynomial& b, std::int64_t weight = 1);
  /// `factor * this + offset`.
  [[nodiscard]] Polynomial affine(std::int64_t factor, std::int64_t offset) const;

  /// The parts that have `atom`, divided by it.
  [[nodiscard]] Polynomial cofactor(AtomIndex atom) const;
  /// The exact quotient, or else a lost one.
  [[nodiscard]] Polynomial over(const Polynomial& divisor) const;
  /// Divides by the weights' common factor, rounding the constant down: the sign stays the same.
  void tighten();

 private:
  static constexpr std::size_t kMostParts = 24;

  [[nodiscard]] Part leading() const;
  [[nodiscard]] std::int64_t times(std::int64_t a, std::int64_t b) {
    std::int64_t product = 0;
    lost_ |= __builtin_mul_overflow(a, b, &product);
    return product;
  }

  std::int64_t constant_ = 0;
  std::uint32_t size_ = 0;
  bool lost_ = false;
  std::array<Part, kMostParts> parts_;
};

}  // namespace shapesat::rules::monotone
