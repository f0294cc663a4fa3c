// Drops tensor operators that do nothing, and merges one into the one before it.
#pragma once

#include "frontend/tensor/program.h"
#include "frontend/tensor/shape_rules.h"

namespace shapesat::frontend {

/// `node` has its type and its checks already, and keeps them. Returns the earlier node that it
/// equals, or `kNoNode`, in which case it may have been rewritten to read an earlier operand.
[[nodiscard]] NodeId clean_up(Sizes& sizes, const Program& program, Node& node);

/// Whether `node` is its operand, and is there only because its type says more.
[[nodiscard]] bool is_alias(const Program& program, const Node& node);

}  // namespace shapesat::frontend
