// Reads C's assignments, with the language's own declarations and assumptions among them.
#pragma once

#include "frontend/read/statement.h"
#include "frontend/tensor/c_notation.h"

namespace shapesat::frontend {

/// Without a `return` or a last expression, the outputs are the assignments that nothing reads.
/// Throws `rules::Error`.
[[nodiscard]] std::vector<Statement> parse_c_statements(
    const std::shared_ptr<const rules::Source>& source, CNotation& notation);

/// Like `parse_assumption`, but it may have C's names, or be in C altogether.
[[nodiscard]] Statement parse_c_assumption(const std::shared_ptr<const rules::Source>& source,
                                           CNotation& notation);

}  // namespace shapesat::frontend
