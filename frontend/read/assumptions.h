// Places an assumption from outside a program, such as `--assume`, among its statements.
#pragma once

#include <vector>

#include "frontend/read/statement.h"

namespace shapesat::frontend {

/// Puts it just after the last of the declarations and imports of its names.
void insert_assumption(std::vector<Statement>& statements, Statement assumption,
                       std::vector<rules::Error>& warnings);

}  // namespace shapesat::frontend
