// Follows the order of the elements through reshapes and transposes.
#pragma once

#include "frontend/tensor/program.h"
#include "frontend/tensor/shape_rules.h"

namespace shapesat::frontend {

/// The earliest tensor, in the chain of reshapes and transposes that ends in `node`, that is proved
/// to have the same elements in the same order. `kNoNode` unless transposes undo each other there.
[[nodiscard]] NodeId earliest_in_same_order(Sizes& sizes, const Program& program, const Node& node);

}  // namespace shapesat::frontend
