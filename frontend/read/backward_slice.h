// The part of a program that a question about its outputs may rely on.
#pragma once

#include <span>
#include <vector>

#include "frontend/read/statement.h"

namespace shapesat::frontend {

/// The declarations, checks and `return`s, and the statements that these are computed from. The
/// others are left out, so that the checks of their operators become no facts.
[[nodiscard]] std::vector<Statement> backward_slice(std::span<const Statement> statements);

}  // namespace shapesat::frontend
