// States the total meaning of plain terms to Z3, as constraints on polynomials.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <map>
#include <set>
#include <unordered_map>
#include <utility>
#include <vector>

#include "rules/term/term.h"
#include "rules/z3/polynomial.h"
#include "rules/z3/products.h"
#include "rules/z3/session.h"

namespace shapesat::rules::smt {

/// Each `min`, `max`, `if` and quotient becomes an unknown, whose definition is added to the
/// session. So no formula is deep, however deep the graph.
class Encoder {
 public:
  struct Input {
    TermId variable;
    Unknown unknown;
  };

  /// A term's number, or its formula and how deep that is.
  struct Meaning {
    Polynomial number{};
    Formula formula = nullptr;
    std::size_t depth = 0;
  };

  /// A function's number, an argument, and what it gives for that. Each is one unknown.
  using Application = std::array<Polynomial, 3>;

  /// Both must outlive the encoder.
  Encoder(const Terms& terms, Session& session) : terms_(terms), session_(session) {}

  /// The formula that `condition` is true or non-zero. A dim is known to be non-negative, but no
  /// variable to be an int64. A bool variable is true where its unknown is positive.
  /// Null if the encoder would then hold more than `max_terms`.
  [[nodiscard]] Formula encode(TermId condition, std::size_t max_terms = SIZE_MAX);

  /// The session's `push` and `pop`, one level deep. What was encoded in between is forgotten.
  void push();
  void pop();

  [[nodiscard]] const std::vector<Input>& inputs() const { return inputs_; }
  [[nodiscard]] std::size_t term_count() const { return encoded_.size(); }
  [[nodiscard]] const Outline& outline() const { return outline_; }
  [[nodiscard]] const std::vector<Application>& applications() const { return applications_; }
  /// Whether a model of what Z3 has been told is one of the terms.
  [[nodiscard]] bool is_exact() const {
    return outline_.products.empty() && bits_.conjunctions.empty();
  }
  /// Tells Z3 more about the bit operators encoded so far. Returns false if there are none.
  bool add_bit_lemmas();

  // What the table of operators builds its encodings from.
  [[nodiscard]] Session& session() const { return session_; }
  Meaning choice(Formula test, const Meaning& a, const Meaning& b);
  Polynomial maximum(const Polynomial& a, const Polynomial& b);
  Polynomial product(Polynomial a, Polynomial b);
  Division division(const Polynomial& a, const Polynomial& b);
  Division truncation(const Polynomial& a, const Polynomial& b);
  Polynomial power(const Polynomial& count);
  /// The operator that gives `sum_weight * (x + y) + product_weight * x * y` for bits `x` and `y`.
  Polynomial bitwise(const Polynomial& a, const Polynomial& b, int sum_weight, int product_weight);
  Polynomial application(const Polynomial& function, const Polynomial& argument);
  Formula at_least(const Polynomial& a, const Polynomial& b);
  Formula same(const Meaning& a, const Meaning& b);

 private:
  /// A function of bits, as a sum of products of its atoms. A product is their `&`, so the empty
  /// one is -1. Equal functions have equal forms, and so Z3 need not compare them bit by bit.
  using BitForm = std::map<std::set<Polynomial>, Wide>;

  struct Bits {
    /// By the result of a bit operator.
    std::map<Polynomial, BitForm> forms;
    /// `a & b`, by its ordered operands.
    std::map<std::pair<Polynomial, Polynomial>, Polynomial> conjunctions;
    /// `1 << k`, by `k`.
    std::map<Polynomial, Polynomial> powers;
  };

  struct Mark {
    std::size_t terms = 0;
    std::size_t inputs = 0;
    std::size_t comparisons = 0;
    std::size_t products = 0;
    std::size_t divisions = 0;
    std::size_t applications = 0;
    Unknown unknowns = 0;
    Bits bits{};
  };

  Meaning meaning_of(TermId id);
  Polynomial variable(TermId id);
  Polynomial fresh();
  Polynomial named(const Polynomial& value);
  Formula equal(const Polynomial& a, const Polynomial& b);

  [[nodiscard]] BitForm form_of(const Polynomial& number, bool as_atom) const;
  Polynomial conjunction(const std::set<Polynomial>& atoms);
  Polynomial conjunction(const Polynomial& a, const Polynomial& b);
  Polynomial masked(const Polynomial& a, Wide mask);
  void split_at(const Polynomial& power, Formula is_power, const Polynomial& a,
                const Polynomial& b);
  void unfold_conjunctions(int width);

  const Terms& terms_;
  Session& session_;
  std::unordered_map<TermId, Meaning> meanings_;
  std::vector<TermId> encoded_;
  std::vector<Input> inputs_;
  /// From a dividend and a divisor to their place in the outline.
  std::map<std::pair<Polynomial, Polynomial>, std::size_t> division_index_;
  Outline outline_;
  std::vector<Application> applications_;
  Bits bits_;
  Unknown unknowns_ = 0;
  Mark mark_;
};

}  // namespace shapesat::rules::smt
