// Between the façade's expressions, which stand alone, and the terms of a graph.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "egraph/id_table.h"
#include "frontend/api/access.h"
#include "rules/loops/questions.h"
#include "rules/term/term.h"

namespace shapesat {

struct Expr::State {
  State() = default;
  State(const State&) = delete;
  State& operator=(const State&) = delete;
  /// Frees a deep expression without recursion.
  ~State();

  rules::Op op = rules::Op::Int;
  rules::Sort sort = rules::Sort::Int;
  bool is_condition = false;
  /// This and the operands change only while the last owner frees it.
  mutable std::size_t depth = 0;
  std::uint64_t hash = 0;
  /// A literal's value, or the arguments that a function or a `Partial` still takes.
  std::int64_t value = 0;
  std::string name;
  mutable std::array<Expr, 3> operands{Expr(), Expr(), Expr()};
};

namespace api {

/// Gives each node below some roots a number, operands first and without recursion. Reusing one
/// walker reuses its memory.
class ExprWalker {
 public:
  /// `number(expr, numbers of its operands)` is called once for each node that is new since
  /// `forget`. The nodes must live until then.
  template <class Number>
  egraph::Id walk(const Expr& root, const Number& number) {
    frames_.assign(1, {.expr = &root});
    while (true) {
      Frame& frame = frames_.back();
      const auto& node = Access::of(*frame.expr);
      egraph::Id id = frame.done == 0 ? find(&node) : egraph::kNoId;
      if (id == egraph::kNoId && frame.done < arity(node.op)) {
        frames_.push_back({.expr = &node.operands[frame.done]});
        continue;
      }
      if (id == egraph::kNoId) id = remember(&node, number(*frame.expr, frame.operands));
      frames_.pop_back();
      if (frames_.empty()) return id;
      frames_.back().operands[frames_.back().done++] = id;
    }
  }

  /// Adds `root` to `terms`. Throws if a name has another sort there.
  rules::TermId write(const Expr& root, rules::Terms& terms);

  void forget() {
    ++round_;
    count_ = 0;
  }

 private:
  struct Frame {
    const Expr* expr = nullptr;
    std::size_t done = 0;
    std::array<egraph::Id, 3> operands{egraph::kNoId, egraph::kNoId, egraph::kNoId};
  };
  /// A slot of an earlier round is empty, so forgetting touches none.
  struct Slot {
    const void* node = nullptr;
    std::uint64_t round = 0;
    egraph::Id id = egraph::kNoId;
  };

  Slot& slot_of(const void* node);
  egraph::Id find(const void* node);
  egraph::Id remember(const void* node, egraph::Id id);

  std::vector<Frame> frames_;
  std::vector<Slot> slots_ = std::vector<Slot>(64);
  std::size_t count_ = 0;
  std::uint64_t round_ = 1;
};

/// With `parameters`, it is a function.
[[nodiscard]] Expr variable(std::string_view name, rules::Sort sort, std::size_t parameters = 0);
/// `Expr::text`, with a limit of its own.
[[nodiscard]] std::string to_line(const Expr& expr, std::size_t operators);

[[nodiscard]] SymbolicBounds to_public(const rules::Terms& terms, rules::SymbolicBounds ends);
/// Throws unless `fits` can be asked for so many bits.
void check_bits(int bits);

/// An expression for each of `outputs`, which fails unless all of `required` hold.
[[nodiscard]] std::vector<Expr> to_exprs(const rules::Terms& terms,
                                         std::span<const rules::TermId> outputs,
                                         std::span<const rules::TermId> required = {});

/// `value`, but a division by zero unless all of `required` hold. Unlike a check, that is skipped
/// where a `where` skips the value.
[[nodiscard]] Expr checked(const Expr& value, std::span<const Expr> required);
/// The inverse of `checked`.
[[nodiscard]] std::pair<Expr, std::vector<Expr>> split_checks(const Expr& expr);

/// What must be true for `program` to accept its inputs.
[[nodiscard]] std::vector<rules::TermId> requirements(rules::Terms& terms,
                                                      const rules::ScalarProgram& program);

}  // namespace api
}  // namespace shapesat
