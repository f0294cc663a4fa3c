// Writes the statements of one kernel. The targets decide the loops around them.
#pragma once

#include <set>
#include <span>
#include <string>
#include <unordered_map>
#include <vector>

#include "backend/codegen/text.h"
#include "backend/index/index_space.h"
#include "rules/text/expression_text.h"

namespace shapesat::backend {

/// Values and terms are written on demand, once in each scope. A term that does not vary is not
/// written at all: it becomes a parameter, which the host computes.
class BodyWriter {
 public:
  BodyWriter(const Module& module, IndexSpace& space, const Kernel& kernel);

  [[nodiscard]] const Module& module() const { return *module_; }
  [[nodiscard]] IndexSpace& space() const { return *space_; }
  [[nodiscard]] Terms& terms() const { return space_->terms(); }
  [[nodiscard]] Text& text() { return text_; }
  [[nodiscard]] const Kernel& kernel() const { return *scopes_.back().kernel; }

  void open(std::string_view header);
  void close();
  /// Until this scope closes, values come from `kernel`, which differs only in its terms.
  void use(const Kernel& kernel) { scopes_.back().kernel = &kernel; }

  /// Names a variable in this scope. The caller declares it.
  std::string bind(TermId variable);
  /// Declares a variable of the kernel with this value.
  void define(TermId variable, std::string_view expression);
  /// Declares the loops' variables for the point at a row-major position, and gives their names.
  std::vector<std::string> unravel(std::string position, std::span<const Loop> loops,
                                   std::string_view type = "const Index");

  /// An expression of type `Index`, or `bool`. It may be a sum, unless it is fixed or a variable.
  std::string index(TermId id);
  std::string index(Expr expr) { return index(expr.id()); }
  /// The name of a value. A `Reduce` must have been provided.
  std::string value(ValueId id);
  /// Gives a value, in this scope, from elsewhere than its own operation.
  void provide(ValueId id, std::string_view expression);
  /// Writes now what `roots` need that does not change with `loop`, which must run at least once.
  void hoist(std::span<const ValueId> roots, const Loop& loop);

  /// The parameter that holds this argument.
  std::string parameter(Argument argument);
  /// Reports a failure, if the point at this row-major position meets one.
  void report(const std::string& position);
  /// That, and its stores.
  void store(const std::string& position);

  /// The arguments in the order of their first use, and what bounds the indices so far.
  [[nodiscard]] Launch launch(std::size_t number, Expr items);

 private:
  /// Python's precedence is C++'s too, for the operators that are written inline.
  using Code = rules::Printed;
  struct Scope {
    const Kernel* kernel;
    std::unordered_map<TermId, Code> terms{};
    std::unordered_map<ValueId, std::string> values{};
  };

  Code spell(TermId id);
  Code spell_operator(TermId id);
  Code spell_division(const rules::Term& term);
  std::string divisor(TermId id);
  Code temporary(std::string_view expression, bool is_bool);
  void cover(TermId id);
  void hoist_divisions(TermId id, Dependence& inner);
  std::string expression(ValueId id);
  std::string call(std::size_t formula, std::vector<std::string> operands);
  std::string term_value(const Value& value);

  const Module* module_;
  IndexSpace* space_;
  Text text_{1};
  std::vector<Scope> scopes_;
  std::vector<Argument> arguments_;
  std::vector<std::string> names_;
  std::set<TermId> covered_;
  std::size_t variables_ = 0;
  std::size_t temporaries_ = 0;
};

/// Of the parameter that takes `argument`, at this position among the arguments.
[[nodiscard]] std::string parameter_name(const Module& module, Argument argument,
                                         std::size_t position);
/// Each after a comma, with `index_type` for the arguments of kind `Index`.
[[nodiscard]] std::string declarations(const Module& module, std::span<const Argument> arguments,
                                       std::string_view index_type);

/// A kernel's source, and the step that calls it.
struct KernelCode {
  std::string source;
  Launch launch;
};

/// `kernel_<number>`, which takes a range of items and then the arguments. With `by_columns`, many
/// reductions advance together.
[[nodiscard]] KernelCode write_cpu_kernel(BodyWriter& writer, std::size_t number, bool by_columns);

}  // namespace shapesat::backend
