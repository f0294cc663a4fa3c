// Translates a claim, and the facts that bear on it, into and/or formulas of linear constraints.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "rules/prove/facts.h"
#include "rules/prove/linear_products.h"

namespace shapesat::rules::linear {

/// A term that is not linear in its operands, which an unknown stands for.
struct Atom {
  Id term = kNoId;
  /// What keeps the unknown from rising above the term's value, and from falling below it.
  FormulaId ceiling = kTrue;
  FormulaId floor = kTrue;
  /// Of a product, the unknowns in its factors.
  std::uint64_t factors = 0;
};

/// Terms are opened nearest first, up to a fixed number; the rest are only known by their ranges.
class Encoder {
 public:
  Encoder(Algebra& algebra, const Facts& facts, Forms& forms, Formulas& formulas)
      : algebra_(algebra), facts_(facts), forms_(forms), formulas_(formulas) {}

  /// Can throw `Overflow`.
  void encode(Id claim);

  /// True where the claim is false and `used_facts` are true.
  [[nodiscard]] FormulaId goal() const { return goal_; }
  /// The atoms' ranges, as constraints.
  [[nodiscard]] std::span<const Form> bounds() const { return bounds_; }
  /// True wherever the facts are: the atoms' definitions, and what is known of products.
  [[nodiscard]] std::span<const FormulaId> lemmas() const { return lemmas_; }
  /// Indexed by unknown.
  [[nodiscard]] std::span<const Atom> atoms() const { return atoms_; }
  [[nodiscard]] std::span<const Factoring> factorings() const { return factorings_; }
  [[nodiscard]] std::span<const Id> used_facts() const { return used_facts_; }
  /// Whether every term was opened and every fact about one was used.
  [[nodiscard]] bool complete() const { return complete_; }

 private:
  static constexpr FormulaId kUnset = ~FormulaId{0};

  /// What a node became, if `claim` is the current claim's number.
  struct Memo {
    std::uint64_t claim = 0;
    Form form{};
    bool has_form = false;
    bool used_as_fact = false;
    std::array<FormulaId, 2> by_truth{kUnset, kUnset};
  };

  void start();
  Memo& memo(Id id);
  void open_atoms();
  void use_facts_about(Id term);

  Form form_of(Id id, int depth = 0);
  Form translate(Id id, int depth);
  Form new_atom(Id id);
  Form remainder(Id id, int depth);

  FormulaId condition(Id id, bool truth, int depth = 0);
  FormulaId translate_condition(Id id, bool truth, int depth);
  FormulaId lemma(FormulaId id) { return lemmas_.emplace_back(id); }

  void define(Unknown unknown);
  void define_extremum(Unknown unknown, Id id);
  void define_quotient_by(std::int64_t step, Unknown unknown, Id id);
  void define_quotient(Unknown unknown, Id id);
  void define_product(Unknown unknown, Id id);
  void bound_product(Unknown unknown, Id left, Id right);
  void bound_bitwise(Unknown unknown, Id id);
  void bound(Unknown unknown);

  Algebra& algebra_;
  const Facts& facts_;
  Forms& forms_;
  Formulas& formulas_;

  std::vector<Memo> memos_;
  std::uint64_t claim_number_ = 0;
  std::vector<Factoring> factorings_;
  std::vector<Form> bounds_;
  std::vector<FormulaId> lemmas_;
  std::vector<Atom> atoms_;
  std::vector<Id> used_facts_;
  std::vector<FormulaId> goals_;
  FormulaId goal_ = kTrue;
  Unknown opened_ = 0;
  bool complete_ = true;
};

}  // namespace shapesat::rules::linear
