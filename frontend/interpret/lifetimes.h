// When the interpreter may drop a tensor.
#pragma once

#include <unordered_map>
#include <vector>

#include "frontend/tensor/program.h"

namespace shapesat::frontend {

/// For each step, the tensors that its block has made and that nothing reads after it.
using LastUses = std::unordered_map<const Step*, std::vector<NodeId>>;

[[nodiscard]] LastUses find_last_uses(const Program& program);

}  // namespace shapesat::frontend
