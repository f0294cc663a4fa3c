// Keeps a result valid Python when one of its variables is named `min`, `max` or `abs`.
#pragma once

#include "rules/term/scalar_program.h"

namespace shapesat::rules {

/// A `min`, `max` or `abs`, written with `if`.
[[nodiscard]] TermId as_conditional(Terms& terms, TermId id);

/// Such a name hides the function. Unless `input` calls it too, each call in `result` becomes a
/// conditional. If the outputs are then larger, `result` becomes `input`.
void avoid_hidden_calls(Terms& terms, const ScalarProgram& input, ScalarProgram& result);

}  // namespace shapesat::rules
