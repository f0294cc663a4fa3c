// Writes terms with only the operators that C has, and with C's meaning.
#pragma once

#include <span>

#include "rules/context/context.h"
#include "rules/term/rule_set.h"

namespace shapesat::rules {

/// Replaces each of `roots` by a term for `write_c_expression`, which is equal under the facts.
/// Divisions change by the identities of c.rules, which `rules` must have. If C's variables are 64
/// bits wide, the text overflows only where a part of a root lies beyond int64.
void use_c_operators(Context& context, const RuleSet& rules, std::span<TermId> roots);

/// Whether a number below `roots` is not proved to be 0 or more.
[[nodiscard]] bool may_go_negative(Context& context, std::span<const TermId> roots);

}  // namespace shapesat::rules
