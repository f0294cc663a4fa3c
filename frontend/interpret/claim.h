// A program's outputs as a question for `prove` or `bounds`, though it may have steps to run.
#pragma once

#include "frontend/tensor/program.h"
#include "rules/context/simplifier.h"

namespace shapesat::frontend {

/// Its checks and outputs, in which what the steps compute may be any value of its sort. Throws
/// `rules::Error` if an output is no scalar.
[[nodiscard]] rules::ScalarProgram claim_of(const Program& program);

/// Whether every output is true wherever the program accepts its inputs. If it has steps, it is
/// false only at inputs on which they were run.
[[nodiscard]] rules::Decision prove(Program& program, rules::Simplifier& simplifier);

}  // namespace shapesat::frontend
