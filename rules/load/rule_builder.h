// Turns the declaration of one rule into a `Rule`.
#pragma once

#include <string_view>

#include "rules/load/syntax.h"
#include "rules/term/rule_set.h"

namespace shapesat::rules {

[[nodiscard]] bool is_guard_name(std::string_view name);

/// `set` has every `def`, and the rules before this one. Throws `Error` if it is malformed.
[[nodiscard]] Rule build_rule(const Declaration& declaration, const RuleSet& set);

}  // namespace shapesat::rules
