// What the parts of the module `shapesat._core` share. Its interface is in _core.pyi.
#pragma once

#include <nanobind/nanobind.h>

#include <optional>

#include "frontend/python/binding/worker.h"
#include "shapesat/shapesat.h"

namespace shapesat::python {

namespace nb = nanobind;

/// A simplifier that Python's threads can share. Use `simplifier` only through `worker`.
struct Engine {
  Engine(Rules rule_files, const Options& wanted);

  Worker worker;
  Rules rules;
  Options options;
  Simplifier simplifier;
};

/// `True`, `False`, or `None` for unknown.
[[nodiscard]] std::optional<bool> to_python(Verdict verdict);

void bind_graph(nb::module_& module);
void bind_executable(nb::module_& module);

}  // namespace shapesat::python
