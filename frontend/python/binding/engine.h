// What the parts of the module `shapesat._core` share. Its interface is in _core.pyi.
#pragma once

#include <nanobind/nanobind.h>

#include <array>
#include <optional>
#include <string_view>
#include <vector>

#include "frontend/python/binding/worker.h"
#include "rules/term/term.h"
#include "shapesat/shapesat.h"

namespace shapesat::python {

namespace nb = nanobind;

/// A simplifier that Python's threads can share. Use `simplifier` only through `worker`.
struct Engine {
  Engine(Rules rule_files, Effort effort, std::optional<double> timeout, Cost cost);

  Worker worker;
  Rules rules;
  Options options;
  Simplifier simplifier;
};

/// Options that `worker` can interrupt.
[[nodiscard]] Options options_of(Effort effort, std::optional<double> timeout, Cost cost,
                                 const Worker& worker);

/// `True`, `False`, or `None` for unknown.
[[nodiscard]] std::optional<bool> to_python(Verdict verdict);

/// A `Decision` of _core.pyi.
[[nodiscard]] inline auto to_python(Proof proof) {
  return std::pair(to_python(proof.verdict), std::move(proof.counterexample));
}

/// These take an `Expr`, or a bool or integer of any library, and else raise `TypeError`.
[[nodiscard]] Expr as_expr(nb::handle value);
[[nodiscard]] std::vector<Expr> as_exprs(nb::handle values);
[[nodiscard]] Expr as_condition(nb::handle value);

[[nodiscard]] rules::Op find_operator(std::string_view symbol);
/// A `Node` of _core.pyi. For a variable, `value` is the number of its parameters.
[[nodiscard]] nb::tuple node_tuple(rules::Op op, std::int64_t value,
                                   const std::array<rules::TermId, 3>& operands,
                                   std::string_view name, rules::Sort sort);

void bind_expr(nb::module_& module);
void bind_context(nb::module_& module);
void bind_graph(nb::module_& module);
void bind_executable(nb::module_& module);

}  // namespace shapesat::python
