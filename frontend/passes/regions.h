// Simplifies what stands in a branch or a loop, under the facts that hold there.
#pragma once

#include "frontend/tensor/program.h"
#include "rules/context/simplifier.h"

namespace shapesat::frontend {

/// Each arm and each loop body is a scope, with its condition or its counter's range as a fact. A
/// check there that is proved becomes `True`, and any other a fact for the steps after it.
void simplify_regions(Program& program, const rules::Simplifier& simplifier);

}  // namespace shapesat::frontend
