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
  const auto found = std::ranges::find(rules.rbegin(), rules.rend(), name, &Rule::name);
  return found == rules.rend() ? nullptr : &*found;
}

const Rule* RuleSet::find_identity(std::string_view name) const {
  const auto found = std::ranges::find(rules, name, &Rule::name);
  const bool is_it = found != rules.end() && found->kind == Rule::Kind::Identity;
  return is_it && is_standard(found->place) ? &*found : nullptr;
}

}  // namespace shapesat::rules
