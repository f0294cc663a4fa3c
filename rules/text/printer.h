// Terms as Python text, with the fewest parentheses that give the same graph when it is read again.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "rules/term/scalar_program.h"
#include "rules/term/term.h"
#include "rules/text/expression_text.h"

namespace shapesat::rules {

/// What cannot be bound may be repeated until the checks, or the other statements, together have
/// this many more operators.
inline constexpr std::size_t kMaxRepeatedOperators = 20'000;

/// Prints the terms of a program, one statement at a time. A variable's name is taken as an atom.
///
/// Shared and very deep subterms get bindings, which later statements reuse. Bindings are
/// evaluated eagerly, so a subterm whose division may be guarded is repeated in place instead.
/// Only where that text would be huge, or too deep for Python, does the graph change: its divisors
/// are kept from zero, after a `require` that fails exactly where the statement did. So the
/// text, and the time to write it, are linear in the graph.
class Printer {
 public:
  /// What one statement needs.
  struct Statement {
    /// Whole lines, without indentation or line ends, that go just before it.
    std::vector<std::string> bindings;
    /// One for each root.
    std::vector<Printed> values;
  };

  /// `terms` must outlive the printer, and may grow. For C, they must suit `write_c_expression`.
  explicit Printer(const Terms& terms, Syntax syntax = Syntax::Python);
  Printer(const Printer&) = delete;
  Printer& operator=(const Printer&) = delete;
  ~Printer();

  /// Keeps fresh names from being `name`. They avoid the variables' names by themselves.
  void reserve(std::string name);
  [[nodiscard]] std::string fresh_name();

  /// Announces a root of some later statement, so that what statements share is written once.
  void expect(TermId root);
  /// The statement must evaluate all of `roots`, always.
  [[nodiscard]] Statement print(std::span<const TermId> roots);
  /// The lines of a check, with its bindings. Later statements rely on it having passed.
  [[nodiscard]] std::vector<std::string> print(const Check& check);
  /// From here on `term` is written as `name`, which the caller has bound to it.
  void bind(TermId term, std::string name);

  /// Call these around a branch or a loop's body: what was bound or checked in it is forgotten.
  void open_block();
  void close_block();

  /// How many operators the statements so far have repeated because they could not be bound. Over
  /// `kMaxRepeatedOperators` once the graph has had to change.
  [[nodiscard]] std::size_t repeats() const { return repeats_; }

 private:
  class Layout;
  class Totals;

  [[nodiscard]] Printed write(TermId root) const;
  [[nodiscard]] std::string binding(std::string_view name, std::string_view value) const;
  [[nodiscard]] std::string requirement(std::string_view condition, std::string_view message) const;
  void learn(TermId condition);
  void learn_nonzero(TermId divisor);
  /// Takes what it repeats from `allowance`.
  [[nodiscard]] Statement print(std::span<const TermId> roots, std::size_t& allowance);

  /// What to undo when a block closes.
  struct Block {
    std::vector<TermId> named;
    std::vector<TermId> nonzero;
  };

  const Terms& terms_;
  Syntax syntax_;
  BoundNames names_;
  std::unordered_set<TermId> nonzero_;
  /// Counts that a shift is known to take.
  std::unordered_set<TermId> counts_;
  /// Every expected term, and whether a later statement uses it again.
  std::unordered_map<TermId, bool> expected_;
  std::vector<Block> blocks_;
  std::unordered_set<std::string> reserved_;
  std::size_t variables_reserved_ = 0;
  std::size_t next_name_ = 0;
  std::size_t repeats_ = 0;
  /// The terms that earlier statements wrote and could not bind.
  std::unordered_set<TermId> unbound_;
  std::size_t check_allowance_ = kMaxRepeatedOperators;
  std::size_t other_allowance_ = kMaxRepeatedOperators;
  std::unique_ptr<Totals> totals_;
  /// The printer that gives out the fresh names.
  Printer* namer_ = this;
};

/// A whole program: the declarations of the names that it uses, its checks, and a `return`.
/// The last line has no line end.
[[nodiscard]] std::string to_source(const Terms& terms, const ScalarProgram& program);

/// Whether `Printer::repeats` passes `operators` in writing that text.
[[nodiscard]] bool repeats_more_than(const Terms& terms, const ScalarProgram& program,
                                     std::size_t operators);
/// The expression alone, after a line for each binding that it needs.
[[nodiscard]] std::string to_text(const Terms& terms, TermId root);

/// One line without bindings, for messages. Past about `operators` operators, the rest is `...`.
[[nodiscard]] std::string to_line(const Terms& terms, TermId root, std::size_t operators = 200);

/// As it is declared: `int`, `dim` or `bool`.
[[nodiscard]] std::string_view name(Sort sort);

/// The same, or a function's type.
[[nodiscard]] std::string annotation(const Variable& variable);

/// A Python string literal.
[[nodiscard]] std::string python_string(std::string_view text);

}  // namespace shapesat::rules
