// Reads a program's expressions into values.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "frontend/read/calls.h"
#include "frontend/read/names.h"
#include "rules/text/ast.h"
#include "rules/text/term_builder.h"

namespace shapesat::frontend {

/// Of a name or a call.
[[nodiscard]] inline bool has_numpy_prefix(const rules::Expr& expr) { return expr.integer != 0; }

/// Until a program has a tensor, its scalars are left exactly as they were written.
class ExpressionReader {
 public:
  /// Makes an input of a name that has no value.
  using NewInput = std::function<Value(const std::string& name, const rules::Place& place)>;

  /// The expressions must be from `source`.
  ExpressionReader(Builder& builder, Names& names, const NewInput& new_input,
                   std::shared_ptr<const rules::Source> source);

  Value read(const rules::Expr& expr);
  /// Where only its truth matters, so that `and` and `or` need not give one of their operands.
  Value read_test(const rules::Expr& expr);
  /// Whether it calls Python's `range`.
  bool is_range(const rules::Expr& expr);
  /// As a condition, which is then evaluated whatever becomes of it.
  TermId read_condition(const rules::Expr& expr);
  /// Items of a tuple or a call, with `*t` unpacked. Their scalars are left to the caller to use.
  std::vector<Value> read_items(std::span<const rules::Expr> items);
  Value binary(rules::Expr::Link link, const Value& a, const Value& b);
  /// Keeps the program failing wherever `value` does, even if it is then dropped.
  void evaluate(const Value& value, std::size_t offset);

 private:
  /// A function. `module` is empty for a plain name.
  struct Callee {
    std::string_view module;
    std::string_view name;
    /// `resolve` sets one of these, unless it is a `def`.
    const Function* function = nullptr;
    std::optional<DType> dtype{};

    [[nodiscard]] bool is_plain() const { return module.empty() || module == "builtins"; }
  };

  Value read_part(const rules::Expr& expr);
  /// With `only_for_type`, it may be a tensor whose elements are stale.
  Value read_name(const rules::Expr& expr, bool only_for_type = false);
  Value read_for_type(const rules::Expr& expr);
  Value read_sequence(const rules::Expr& expr);
  Value read_unary(const rules::Expr& expr);
  Value read_chain(const rules::Expr& expr, bool is_test = false);
  Value binary_on_scalars(rules::Expr::Link link, const Value& a, const Value& b);
  Value read_comparison(const rules::Expr& expr);
  Value read_conditional(const rules::Expr& expr);
  Value read_access(const rules::Expr& expr);
  Value read_step(const Value& base, const rules::Expr& step, const rules::Expr* next);
  std::string_view module_of(const rules::Expr& access);
  Value read_call(const rules::Expr& expr);
  Value read_call(Callee callee, const rules::Expr& call);
  Value call_unknown(const Value& function, rules::FunctionType type, const rules::Expr& call);
  void resolve(Callee& callee, std::size_t offset);
  Value apply(const Callee& callee, std::size_t offset, std::vector<Argument> arguments);
  Callee callee_of(const rules::Expr& call);
  void check_numpy_prefix(const rules::Expr& expr);
  std::vector<Argument> read_arguments(const rules::Expr& call, bool first_for_type = false);
  void append_item(const rules::Expr& item, std::vector<Value>& values);
  std::optional<Value> call_on_scalars(std::string_view name, std::size_t offset,
                                       std::span<const Argument> arguments);
  /// Of `and` or `or`, where a NumPy bool becomes a scalar.
  Value as_operand_of(rules::Expr::Link link, const Value& value);
  Value short_circuit(rules::Expr::Link link, const Value& left,
                      const std::function<Value()>& right);
  Value folded(TermId term, std::initializer_list<TermId> operands);
  [[nodiscard]] bool is_plain() const { return builder_.program().nodes.empty(); }
  void blame(std::size_t offset, std::string_view name = {});

  Builder& builder_;
  Names& names_;
  const NewInput& new_input_;
  std::shared_ptr<const rules::Source> source_;
  rules::TermBuilder scalars_;
};

/// The value of `f32`, `cuda` or `np.pi`, say. A program may use such a name for its own ends.
[[nodiscard]] std::optional<Value> builtin_value(Builder& builder, const rules::Expr& name);

}  // namespace shapesat::frontend
