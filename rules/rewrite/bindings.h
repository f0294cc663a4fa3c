// The registers of one match, and the terms that a pattern's recipes build from them.
#pragma once

#include <array>

#include "rules/algebra/algebra.h"
#include "rules/rewrite/pattern.h"

namespace shapesat::rules {

/// A term, or a description of one: most matches fail, so the rest of a node is not built until
/// something needs it.
struct Binding {
  enum class Form : std::uint8_t {
    /// The node `id`.
    Node,
    Number,
    /// The sum `id` without its summand `index`, or if that is `kConstant`, without its constant.
    OtherSummands,
    /// The node `id` without its operand `index`.
    OtherOperands,
    /// `number` times the product `id` without its factor `index`.
    OtherFactors,
    /// `not id`.
    Negation,
    /// No operands at all.
    Nothing,
  };
  static constexpr std::uint32_t kConstant = ~0U;

  Form form;
  std::uint32_t index;
  Id id;
  std::int64_t number;

  [[nodiscard]] static Binding node(Id id) { return {Form::Node, 0, id, 0}; }
  [[nodiscard]] static Binding literal(std::int64_t number) {
    return {Form::Number, 0, kNoId, number};
  }
};

/// Any of its builders can throw `Overflow`.
class Bindings {
 public:
  /// The other registers are left unset: a pattern writes each before it reads it.
  Bindings(Algebra& algebra, const Pattern& pattern, Id root)
      : algebra_(&algebra), pattern_(&pattern) {
    registers_[0] = Binding::node(root);
  }

  [[nodiscard]] Algebra& algebra() const { return *algebra_; }
  [[nodiscard]] const Pattern& pattern() const { return *pattern_; }
  [[nodiscard]] Id root() const { return registers_[0].id; }
  [[nodiscard]] Binding& operator[](std::size_t source) { return registers_[source]; }

  /// The register's term, built if need be.
  Id term(Register source) {
    const Binding& binding = registers_[source];
    return binding.form == Binding::Form::Node ? binding.id : materialize(source);
  }
  [[nodiscard]] std::optional<std::int64_t> number(Register source) const;
  /// Adds `weight` times the register's term to `sum`.
  void accumulate_register(Linear& sum, Register source, std::int64_t weight);

  Id build(RecipeId recipe);
  void accumulate(Linear& sum, RecipeId recipe, std::int64_t weight = 1);
  /// Adds the sum that a `Sum` or `Comparison` recipe is made of.
  void accumulate_parts(Linear& sum, const Recipe& recipe, std::int64_t weight = 1);
  /// A side of the rule, joined to what the pattern left over of the node.
  Id build_side(RecipeId side);

  /// Whether the rule's guards, `shrinks()` aside, let this match through.
  [[nodiscard]] bool passes_tests();
  [[nodiscard]] bool passes(const Pattern::Test& test) { return is_true(test) != test.negated; }

 private:
  Id materialize(Register source);
  [[nodiscard]] std::optional<std::int64_t> number_of(RecipeId recipe) const;
  [[nodiscard]] bool is_true(const Pattern::Test& test);

  Algebra* algebra_;
  const Pattern* pattern_;
  std::array<Binding, kRegisters> registers_;
};

}  // namespace shapesat::rules
