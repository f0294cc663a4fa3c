// The plain syntax graph: what is parsed, printed, counted, executed and sent to Z3.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "egraph/id_table.h"
#include "rules/term/operators.h"

namespace shapesat::rules {

/// An index into `Terms`. A term's operands always have smaller ids than the term.
using TermId = std::uint32_t;
inline constexpr TermId kNoTerm = egraph::kNoId;

/// The values a variable can take: int64, non-negative int64, or a truth value.
enum class Sort : std::uint8_t { Int, Dim, Bool };

struct Term {
  Op op = Op::Int;
  bool is_bool = false;
  /// Whether it holds a division or a shift that a literal operand does not keep from failing.
  bool may_fail = false;
  std::array<TermId, 3> args{kNoTerm, kNoTerm, kNoTerm};
  /// A literal's value, or a variable's index.
  std::int64_t value = 0;

  [[nodiscard]] std::span<const TermId> operands() const { return {args.data(), arity(op)}; }
  /// Those that are evaluated whenever the term is.
  [[nodiscard]] std::span<const TermId> strict_operands() const {
    return {args.data(), short_circuits(op) ? 1 : arity(op)};
  }
};

struct Variable {
  /// How it is printed. For an unnamed extent this is an expression, such as `x.shape[0]`.
  std::string name;
  Sort sort = Sort::Int;
  TermId term = kNoTerm;
  /// Not 0 for an unknown function, whose results are of `sort`.
  std::size_t parameters = 0;
};

/// A hash-consed graph: equal terms have equal ids.
class Terms {
 public:
  TermId integer(std::int64_t value);
  TermId boolean(bool value);
  /// The variable of this name. `sort` and `parameters` count only the first time.
  TermId variable(std::string_view name, Sort sort, std::size_t parameters = 0);
  /// `function` must take as many arguments.
  TermId call(TermId function, std::span<const TermId> arguments);
  /// The operator of `term`, which is no leaf, over the `image` of each of its operands.
  template <class Image>
  TermId over(Term term, const Image& image) {
    for (TermId& operand : std::span(term.args).first(arity(term.op))) operand = image(operand);
    return apply(term.op, term.args[0], term.args[1], term.args[2]);
  }

  /// Spells out Python's conversions, so every term is well sorted: a bool used as a number
  /// becomes `1 if b else 0`, and a number used as a condition `x != 0`. `Eq`, `Ne` and `If` also
  /// take two bools. A negated literal becomes a literal; nothing else is folded.
  TermId apply(Op op, TermId a, TermId b = kNoTerm, TermId c = kNoTerm);
  TermId as_number(TermId id);
  TermId as_condition(TermId id);
  /// The condition on which the operator of `id` does not itself fail, or `kNoTerm` if it never
  /// does.
  TermId success_condition(TermId id);

  /// Removes the terms from `count` on, and the variables among them.
  void truncate(std::size_t count);

  /// The reference lasts while terms are added, which any question to a prover may do.
  [[nodiscard]] const Term& operator[](TermId id) const { return terms_[id]; }
  [[nodiscard]] std::size_t count() const { return terms_.size(); }
  [[nodiscard]] std::span<const Variable> variables() const { return variables_; }
  [[nodiscard]] const Variable& variable_of(TermId id) const {
    return variables_[static_cast<std::size_t>(terms_[id].value)];
  }
  [[nodiscard]] std::optional<TermId> find_variable(std::string_view name) const;
  [[nodiscard]] bool is_function(TermId id) const {
    return terms_[id].op == Op::Var && variable_of(id).parameters > 0;
  }

  /// Every term that `roots` reach, in increasing order, so operands come first.
  [[nodiscard]] std::vector<TermId> reached(std::span<const TermId> roots) const;
  /// The size that shapesat minimizes: the distinct operator nodes that `roots` reach.
  [[nodiscard]] std::size_t size(std::span<const TermId> roots) const;

  /// Copies `root` from `from`, which may be this graph. Variable `i` of `from` becomes
  /// `replacements[i]`; where that is missing or `kNoTerm`, it is copied by name.
  TermId import(const Terms& from, TermId root, std::span<const TermId> replacements = {});

 private:
  TermId intern(const Term& term);
  [[nodiscard]] bool may_itself_fail(const Term& term) const;

  std::deque<Term> terms_;
  std::vector<Variable> variables_;
  egraph::IdTable term_index_;
  egraph::IdTable variable_index_;
};

/// `Terms::size` of one term, or `most` if that is less. Costs no more than its answer.
[[nodiscard]] std::size_t size_up_to(const Terms& terms, TermId root, std::size_t most);

/// The function of a `Call`, then its arguments.
[[nodiscard]] std::vector<TermId> parts_of_call(const Terms& terms, TermId call);

/// Whether `roots` reach an operator for which `test` is true.
[[nodiscard]] bool has_operator(const Terms& terms, std::span<const TermId> roots,
                                bool (*test)(Op));

/// Builds the terms again from their leaves up, and replaces each root by its image. `change` gets
/// each term, and that term over the images of its operands, and gives its image.
void transform(Terms& terms, std::span<TermId> roots,
               const std::function<TermId(TermId original, TermId rebuilt)>& change);

}  // namespace shapesat::rules
