// Matches the values given to `run` with a program's inputs. Reads no tensor's data but scalars'.
#pragma once

#include <cstdint>
#include <optional>
#include <span>

#include "backend/tensor.h"
#include "frontend/tensor/program.h"
#include "rules/context/simplifier.h"

namespace shapesat::frontend {

/// The value of every variable of the inputs, with dims solved from the tensors' shapes; other
/// variables are 0. `gpu` is where the program will run. What the program never uses may be left
/// out. Throws `rules::Error` if the arguments contradict a declaration or an assumption.
[[nodiscard]] rules::Point bind_inputs(const Program& program, const Arguments& arguments,
                                       std::optional<int> gpu = {});

/// Throws `rules::Error` at the first of `checks` that fails at `point`, with the values at fault.
void enforce(const Program& program, std::span<const rules::Check> checks,
             const rules::Point& point);

/// The value of `probe` on `tensor`, which for an `Item` must be on the host.
[[nodiscard]] std::int64_t measure(const Probe& probe, const backend::Tensor& tensor,
                                   std::optional<int> gpu = {});

}  // namespace shapesat::frontend
