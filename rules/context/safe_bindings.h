// Keeps the text of a result as small as its graph, where divisions stand under guards.
#pragma once

#include "egraph/budget.h"
#include "rules/context/simplifier.h"

namespace shapesat::rules {

/// The printer binds a subterm only if it sees that evaluating it early cannot fail, and repeats
/// it otherwise. If that would make the text of `result` long, this adds an `Evaluate` check, which
/// is printed as a binding, for each shared or deep subterm that is proved not to fail. If the text
/// is still too long and that of `input` is not, `result` becomes `input`. The proofs
/// end when one of the `backstops` strikes.
void add_safe_bindings(const Simplifier& like, Terms& terms, const ScalarProgram& input,
                       ScalarProgram& result, egraph::Budget& backstops);

}  // namespace shapesat::rules
