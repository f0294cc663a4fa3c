// One direction of a rule, compiled to match normal forms.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

#include "egraph/machine.h"
#include "rules/algebra/kind.h"
#include "rules/term/rule_set.h"

namespace shapesat::rules {

using egraph::Register;
inline constexpr std::size_t kRegisters = 48;

/// The ways to look at a term `t`. Each is an identity, so a match is an equality; a view leaves
/// out the readings that would not be useful. The outputs are named in order.
enum class View : std::uint8_t {
  /// `m`: a member of the class of `t`. `argument` is 1 for the pattern's last such view.
  Member,
  /// The children of a node with the head `argument`.
  Children,
  /// `p`: `t` is `p == 0`, for both signs of `p`.
  EitherSign,
  /// `c`: `t` is `not c`.
  Negated,
  /// `c, a, b`: `t` is `a if c else b`, for both senses of `c`.
  Choice,
  /// `a, rest`: one operand of a node with the head `argument`, and the others.
  Operand,
  /// The same, but if `t` has another head, it is the one operand and the rest is nothing.
  LastOperand,
  /// The same as `Operand`, and also with the two exchanged.
  OperandOrRest,
  /// `a, k, rest`: `t` is `a * k + rest`, for a factor `a` with that head that `rest` lacks.
  Factor,
  /// `s, rest`: `t` is `s + rest`, for one summand that is not the constant.
  Summand,
  /// `a, k, rest`: the same for a summand `a * k`, whose literal `k` is not 1.
  Scaled,
  /// `k, rest`: `t` is `k + rest`, for its constant `k`, which may be 0.
  Constant,
  /// `a, b`: `t` is `a - b`, where `b` has the summands with negative weights.
  Signs,
  /// `c, q`: `t` is `c * q`, for a `c` other than 1. If `argument` is not 0, `c` also divides a
  /// summand of that register.
  Divisor,
  /// `q, rest`: `t` is `q * d + rest`, for the recipe `d` in `argument` and a `q` other than 0.
  Multiples,
  /// `rest`: `t` is `d + rest`, for the recipe `d` in `argument`, whose summands `t` has.
  Remove,
  /// `v`: the recipe in `argument`, as built.
  Build,
  /// `v`: the same, once rewritten: so the partner of `a % b` is found by building `a // b`.
  Partner,
  /// No output: `t` is the recipe in `argument`.
  Equal,
  /// No output: the pattern's test number `argument` passes.
  Test,
  /// No output: `t` is a number or a truth value.
  Literal,
};

using RecipeId = std::uint32_t;

/// How to build a term from the registers.
struct Recipe {
  enum class Form : std::uint8_t {
    /// The register `number`.
    Bound,
    /// The truth value `number`.
    Truth,
    /// `number` plus each part times its weight.
    Sum,
    /// That sum `op` 0, where `op` is `Ge`, `Eq` or `Ne`.
    Comparison,
    /// `op` of the parts.
    Apply,
  };

  struct Part {
    RecipeId recipe = 0;
    std::int64_t weight = 1;
  };

  Form form = Form::Sum;
  Op op = Op::Add;
  std::int64_t number = 0;
  std::vector<Part> parts{};
};

struct Pattern {
  static constexpr Kinds kAnyKind = 0xFFFF;

  struct Test {
    Guard::Kind kind = Guard::Kind::Literal;
    bool negated = false;
    std::vector<RecipeId> arguments;
  };

  const Rule* rule = nullptr;
  /// The rule's sides, exchanged for the reverse of a `<->` rule.
  TermId left = kNoTerm;
  TermId right = kNoTerm;

  /// A node can match only if it is of one of these kinds, and has all of the others.
  Kinds roots = 0;
  Kinds near = 0;
  Kinds below = 0;
  /// The sort of the nodes that it matches, which their kind does not tell for an `if`. Nothing if
  /// the rule only moves arms about, and so holds for both.
  std::optional<bool> is_bool;
  /// For a division: the kinds that its dividend and its divisor can have.
  std::array<Kinds, 2> operands{kAnyKind, kAnyKind};
  /// Whether it takes more than one summand of a sum.
  bool takes_summands = false;
  /// Whether it has a `View::Member`.
  bool picks_members = false;
  /// Whether the right side has a bit operator, and the left none.
  bool brings_bits = false;
  egraph::MatchProgram program;
  std::size_t register_count = 1;

  std::vector<Recipe> recipes;
  RecipeId left_recipe = 0;
  RecipeId right_recipe = 0;
  std::vector<RecipeId> conditions;
  /// Those on lone variables are made as soon as these are bound, and come first.
  std::vector<Test> tests;
  std::size_t early_tests = 0;
  bool must_shrink = false;

  /// A sum, `min`, `max`, `and` or `or` with no variable of its own to take the rest still matches
  /// a part of a longer node. The result is then `rest_op(right, rest)`.
  std::optional<Register> rest;
  Op rest_op = Op::Add;

  /// For explanations: each variable's register, and the subterms found by `View::Partner`.
  struct Partner {
    TermId term;
    RecipeId recipe;
    Register found;
  };
  std::vector<Register> variables;
  std::vector<Partner> partners;
};

/// With `through_classes`, subpatterns match any member of a class, and not only the term at hand.
/// Throws `Error` if the side cannot be matched.
[[nodiscard]] Pattern compile(const Rule& rule, bool reversed, bool through_classes);

}  // namespace shapesat::rules
