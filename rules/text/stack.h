// Keeps the readers' recursion within the stack of whichever thread runs them.
#pragma once

#include <cstddef>
#include <memory>

#include "rules/term/diagnostic.h"

namespace shapesat::rules {

/// Throws `Error` at `offset` if the thread's stack is nearly used up. The limits on nesting fit
/// an ordinary stack, so this matters only on a small one.
void check_stack(const std::shared_ptr<const Source>& source, std::size_t offset);

}  // namespace shapesat::rules
