// Turns programs into the backend's modules.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "backend/module.h"
#include "frontend/lower/layout.h"
#include "frontend/lower/not_compilable.h"
#include "frontend/tensor/program.h"

namespace shapesat::frontend {

/// The module's terms extend the program's, so a `Point` serves both. Its inputs are those of the
/// program's tensors whose types are known. `gpu` is where it will run.
[[nodiscard]] backend::Module lower(const Program& program, std::optional<int> gpu,
                                    const Layouts& layouts = {});

/// A variable of a scalar program that takes its values from an array.
struct Batched {
  TermId variable = kNoTerm;
  DType dtype = DType::I64;
  Layout layout{};

  friend auto operator<=>(const Batched&, const Batched&) = default;
};

/// The variables of a scalar program: its scalar inputs in order, then the extents that it uses.
[[nodiscard]] std::vector<TermId> scalar_variables(const Program& program);

/// Evaluates a scalar program for each element of the arrays, which are the
/// module's inputs. Its first parameter is their length, and each output is an array of it.
[[nodiscard]] backend::Module lower_batch(const Program& program, std::span<const Batched> arrays);

/// Adds the failure of `check` to the module.
[[nodiscard]] backend::Require lower_check(backend::Module& module, const rules::Check& check);
/// The same for all of a program's own checks, the assumptions first.
[[nodiscard]] std::vector<backend::Require> lower_checks(backend::Module& module,
                                                         const Program& program);

}  // namespace shapesat::frontend
