// One term as a C expression.
#pragma once

#include <string>

#include "rules/text/expression_text.h"

namespace shapesat::rules {

/// The term may have only what C has an operator for: no `//`, `%`, `min`, `max` or `abs`. A
/// function whose name ends in `[]` is an array. It recurses, so the depth must be limited.
[[nodiscard]] std::string write_c_expression(const Terms& terms, TermId root,
                                             const BoundNames& names);

}  // namespace shapesat::rules
