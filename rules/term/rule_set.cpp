#include "rules/term/rule_set.h"

#include <algorithm>

namespace shapesat::rules {

const Definition* RuleSet::find_definition(std::string_view name) const {
  const auto found = std::ranges::find(definitions, name, &Definition::name);
  return found == definitions.end() ? nullptr : &*found;
}

const Rule* RuleSet::find_rule(std::string_view name) const {
  const auto found = std::ranges::find(rules, name, &Rule::name);
  return found == rules.end() ? nullptr : &*found;
}

}  // namespace shapesat::rules
