// Decides when memory is given back or used again.
#pragma once

#include "backend/module.h"
#include "rules/context/simplifier.h"

namespace shapesat::backend {

/// Releases each buffer but the outputs after its last use. An allocation that is proved to fit
/// one that is no longer used takes over its memory instead. The steps hold no `Kernel`.
void manage_buffers(Module& module, const rules::Simplifier& like);

}  // namespace shapesat::backend
