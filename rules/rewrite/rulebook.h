// A rule set, compiled and sorted by when each rule is used.
#pragma once

#include <array>
#include <memory>
#include <vector>

#include "rules/rewrite/pattern.h"
#include "rules/rewrite/template_variants.h"

namespace shapesat::rules {

/// Does not change once it is made, so threads can share it.
class Rulebook {
 public:
  /// Throws `Error` at a rule or template that cannot be compiled.
  explicit Rulebook(std::shared_ptr<const RuleSet> rules);

  [[nodiscard]] const RuleSet& rules() const { return *rules_; }
  [[nodiscard]] std::size_t index_of(const Rule& rule) const {
    return static_cast<std::size_t>(&rule - rules_->rules.data());
  }

  /// Those that can match a node of this kind, in the order of the files.
  [[nodiscard]] std::span<const Pattern> directed(Kind kind) const {
    return directed_[static_cast<std::size_t>(kind)];
  }
  [[nodiscard]] std::span<const Pattern> exploring() const { return exploring_; }
  [[nodiscard]] std::span<const Pattern> proposals() const { return proposals_; }
  /// Smallest first.
  [[nodiscard]] std::span<const TemplateVariant> variants() const { return variants_; }

 private:
  std::shared_ptr<const RuleSet> rules_;
  std::array<std::vector<Pattern>, static_cast<std::size_t>(Kind::Or) + 1> directed_;
  std::vector<Pattern> exploring_;
  std::vector<Pattern> proposals_;
  std::vector<TemplateVariant> variants_;
};

}  // namespace shapesat::rules
