// Chooses what to tell Z3 about products, which are opaque to it.
//
// Every lemma is an instance of one fact: if p >= 0 and q >= 0, then p * q >= 0, with p * q
// multiplied out. So no choice made here can lead to a false proof. The uniqueness of quotients
// and the monotonicity of products are both such instances, for the right p and q.
#pragma once

#include <cstdint>
#include <set>
#include <vector>

#include "rules/z3/polynomial.h"
#include "rules/z3/session.h"

namespace shapesat::rules::smt {

struct Product {
  Polynomial left;
  Polynomial right;

  friend auto operator<=>(const Product&, const Product&) = default;
};

struct Division {
  Polynomial dividend;
  Polynomial divisor;
  Polynomial quotient;
  Polynomial remainder;
};

/// The parts of an encoded problem from which lemmas are made, the claim's last.
struct Outline {
  /// Each is tested for being non-negative.
  std::vector<Polynomial> comparisons;
  /// Neither factor is constant. Without any, Z3 sees the problem exactly.
  std::vector<Product> products;
  std::vector<Division> divisions;
};

/// Adds lemmas in rounds, the few likely ones first.
class ProductLemmas {
 public:
  /// All must outlive the object. Its work is taken off `steps`, and ends when they run out.
  ProductLemmas(const Outline& outline, Session& session, std::int64_t& steps);

  /// Adds the next round, given a model that is no counterexample. False if there is none.
  bool add_more();

 private:
  /// Which of the monomials in a lemma must already be in the problem.
  enum class Known : std::uint8_t { All, Some, None };

  void add_signs();
  void add_squares();
  void add_unfolded_quotients();
  void add_quotient_orders();
  void add_scaled_comparisons(Known known);
  void add_common_factors();
  void add_divisibility();
  void add_nested_orders();
  void add_tangents();

  /// The lemmas for both outcomes of `comparison >= 0` and both signs of `factor`.
  void scale(const Polynomial& comparison, const Polynomial& factor);
  /// The same for all three outcomes of comparing `difference` with 0.
  void scale_order(const Polynomial& difference, const Polynomial& factor);
  void add(const Polynomial& p, const Polynomial& q);
  [[nodiscard]] bool passes(const Polynomial& comparison, const Polynomial& factor, Known known);

  const Outline& outline_;
  Session& session_;
  std::int64_t& steps_;
  /// Without repeats, the claim's first.
  std::vector<Polynomial> comparisons_;
  std::vector<Polynomial> factors_;
  /// The problem's monomials of degree 2 or more.
  std::set<Monomial> monomials_;
  std::set<Product> added_;
  int round_ = 0;
};

}  // namespace shapesat::rules::smt
