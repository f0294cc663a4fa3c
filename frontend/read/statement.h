// A program's statements, as they were written.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "rules/term/diagnostic.h"
#include "rules/text/ast.h"

namespace shapesat::frontend {

struct Statement {
  enum class Kind : std::uint8_t {
    /// `targets[0]: value`
    Declare,
    /// `targets[0]` is an input, of the kind that its uses give it.
    Parameter,
    /// `targets[0] = targets[1] = value`
    Assign,
    /// `targets[0] op= value`
    Update,
    /// `targets[0]` now stands for the module or member whose full name is the string `value`.
    /// For all the members of a module, it is `*`.
    Import,
    /// `value` alone.
    Evaluate,
    /// `assume(...)`, or `require(...)` or `assert`. The operands of `value` are the arguments.
    Assume,
    Require,
    /// Like `Assume`, but a name means the input, whatever has been assigned to it since.
    AssumeOfInputs,
    Return,
    Raise,
    If,
    /// `for targets[0] in value`
    For,
    While,
  };

  Kind kind = Kind::Evaluate;
  rules::Place place{};
  std::vector<rules::Expr> targets{};
  rules::Expr value{};
  rules::Operator op = rules::Operator::Add;
  std::vector<Statement> body{};
  std::vector<Statement> otherwise{};
  /// Whether it is or holds a `return`.
  bool returns = false;
};

/// `pass` and docstrings are left out, and a `def` around the whole gives its body.
/// Throws `rules::Error`.
[[nodiscard]] std::vector<Statement> parse_statements(
    const std::shared_ptr<const rules::Source>& source);

/// Calls `visit` with each name that `expr` mentions.
void for_each_name(const rules::Expr& expr, const std::function<void(const std::string&)>& visit);

/// Each counts through all blocks: the statements, and the nodes of their expressions.
[[nodiscard]] std::size_t count_statements(std::span<const Statement> statements);
[[nodiscard]] std::size_t count_parts(std::span<const Statement> statements);

/// Whether a REPL should wait for more lines: a bracket is open, or a block has started and no
/// blank line has followed it. Lines in `text` are separated by `\n`, with none after the last.
[[nodiscard]] bool is_unfinished(std::string_view text);

/// Whether a comma comes last in the subscript that opens at `bracket`.
[[nodiscard]] bool ends_with_comma(const rules::Place& bracket);

/// An `AssumeOfInputs`, where the condition is all of `source`.
[[nodiscard]] Statement parse_assumption(const std::shared_ptr<const rules::Source>& source);

}  // namespace shapesat::frontend
