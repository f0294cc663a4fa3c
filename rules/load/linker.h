// Adds declarations to a rule set, looking up the names that they use.
#pragma once

#include <cstddef>
#include <span>

#include "rules/load/syntax.h"
#include "rules/term/rule_set.h"

namespace shapesat::rules {

/// How large one declaration, and all that are added at once, may be with their `def`s expanded.
inline constexpr std::size_t kMaxDeclarationTerms = 20'000;
inline constexpr std::size_t kMaxTotalTerms = 1'000'000;
/// The longest chain of `def`s in which each calls one that comes later.
inline constexpr std::size_t kMaxForwardCalls = 100;

/// A `def` may be called before it is declared. Proves nothing. Throws `Error` at a malformed
/// declaration, and then leaves `set` half extended. Returns the index of the first new rule.
std::size_t add_declarations(std::span<const Declaration> declarations, RuleSet& set);

}  // namespace shapesat::rules
