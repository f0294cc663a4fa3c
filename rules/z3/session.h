// A Z3 context and solver that are given linear integer arithmetic only, or bit-vectors only.
//
// Z3's nonlinear procedures do unbounded work between two counted steps, so a step limit does not
// keep them from hanging. Here each product of unknowns is one more unknown to Z3, and what is
// true of products is told to it as lemmas; see products.h.
#pragma once

#include <z3.h>

#include <cstdint>
#include <initializer_list>
#include <map>
#include <optional>

#include "egraph/budget.h"
#include "rules/z3/polynomial.h"

namespace shapesat::rules::smt {

/// Lasts as long as the session that made it.
using Formula = Z3_ast;

enum class Answer : std::uint8_t { Impossible, Possible, GaveUp };

enum class Theory : std::uint8_t { Integers, BitVectors };

class Session {
 public:
  explicit Session(unsigned seed, Theory theory = Theory::Integers);
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;
  ~Session();

  [[nodiscard]] Formula truth(bool value) const;
  [[nodiscard]] Formula is_nonnegative(const Polynomial& polynomial);
  [[nodiscard]] Formula negation(Formula formula) const;
  [[nodiscard]] Formula all(std::initializer_list<Formula> formulas) const;
  [[nodiscard]] Formula any(std::initializer_list<Formula> formulas) const;
  [[nodiscard]] Formula same(Formula a, Formula b) const;
  [[nodiscard]] Formula choice(Formula test, Formula a, Formula b) const;
  /// That `result` is what the function `name`, of which Z3 knows nothing else, gives for two
  /// arguments.
  [[nodiscard]] Formula is_result(const char* name, const Polynomial& a, const Polynomial& b,
                                  const Polynomial& result);

  void add(Formula formula);
  /// Adds that the formula holds if the premise does.
  void add_if(Formula premise, Formula formula);
  void push();
  void pop();
  /// Drops every formula that was added, and Z3's solver with them.
  void clear();

  /// Whether the formulas can all be true. Takes the work it did off `steps`.
  [[nodiscard]] Answer check(std::int64_t& steps, const egraph::Budget& backstops);
  /// In the model of the last check that was `Possible`. Nothing if it lies beyond int64.
  [[nodiscard]] std::optional<std::int64_t> value(const Monomial& monomial);

  /// For terms of other theories: where to build them, and their values in that model.
  [[nodiscard]] Z3_context context() const { return context_; }
  [[nodiscard]] Z3_ast evaluate(Z3_ast term) const;

 private:
  /// Without its constant.
  Z3_ast variable_part(const Polynomial& polynomial);
  Z3_ast number(Wide value);
  Z3_ast name_of(const Monomial& monomial);
  void start_solver();
  [[nodiscard]] std::int64_t count_new_steps();

  unsigned seed_;
  Theory theory_;
  Z3_context context_;
  Z3_sort integers_;
  Z3_solver solver_ = nullptr;
  Z3_model model_ = nullptr;
  std::map<Monomial, Z3_ast> names_;
  /// Z3's running total, which wraps around.
  std::uint32_t steps_counted_ = 0;
};

}  // namespace shapesat::rules::smt
