// Removes what a program need not compute.
#pragma once

#include "frontend/tensor/program.h"

namespace shapesat::frontend {

/// Keeps what the outputs and checks depend on, and what may fail or not end. With `keep_named`, it
/// also keeps each tensor that has a name, and leaves the rest of the program as it was written.
void prune(Program& program, bool keep_named = false);

}  // namespace shapesat::frontend
