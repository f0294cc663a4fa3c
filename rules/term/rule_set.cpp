#include "rules/term/rule_set.h"

#include <algorithm>

namespace shapesat::rules {

const Definition* RuleSet::find_definition(std::string_view name) const {
  const auto found = std::ranges::find(definitions, name, &Definition::name);
  return found == definitions.end() ? nullptr : &*found;
}

const Definition* RuleSet::resolve_call(std::string_view name) const {
  const auto found =
      std::ranges::find(definitions.rbegin(), definitions.rend(), name, &Definition::name);
  return found == definitions.rend() ? nullptr : &*found;
}

bool RuleSet::is_standard(const Place& place) const {
  return std::ranges::find(standard_files, place.source) != standard_files.end();
}

const Rule* RuleSet::find_rule(std::string_view name) const {
  const auto found = std::ranges::find(rules, name, &Rule::name);
  return found == rules.end() ? nullptr : &*found;
}

}  // namespace shapesat::rules
