#include "rules/rewrite/rulebook.h"

#include <utility>

namespace shapesat::rules {

Rulebook::Rulebook(std::shared_ptr<const RuleSet> rules)
    : rules_(std::move(rules)), variants_(variants_of(rules_->templates)) {
  for (const Rule& rule : rules_->rules) {
    if (rule.kind == Rule::Kind::Proposal) {
      proposals_.push_back(compile(rule, false, false));
    } else if (rule.kind == Rule::Kind::Directed) {
      const Pattern pattern = compile(rule, false, false);
      for (std::size_t kind = 0; kind < directed_.size(); ++kind) {
        if ((pattern.roots & kinds(kind)) != 0) directed_[kind].push_back(pattern);
      }
    } else if (rule.kind != Rule::Kind::Identity) {
      exploring_.push_back(compile(rule, false, true));
      const bool reversible =
          rule.kind == Rule::Kind::Reversible && arity(rule.terms[rule.right].op) > 0;
      if (reversible) exploring_.push_back(compile(rule, true, true));
    }
  }
}

}  // namespace shapesat::rules
