// A scalar program as C.
#pragma once

#include <string>

#include "frontend/tensor/program.h"
#include "rules/context/simplifier.h"

namespace shapesat::frontend {

/// Declarations and assumptions stay as they are in the language. `standard` has the standard
/// rules. The last line has no line end. Throws `rules::Error` for what C cannot say.
[[nodiscard]] std::string to_c_source(const Program& program, const rules::Simplifier& standard);

}  // namespace shapesat::frontend
