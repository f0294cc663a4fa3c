// Proves rules: what `shapesat rules check` does.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "egraph/budget.h"
#include "rules/term/rule_set.h"
#include "rules/z3/solver.h"

namespace shapesat::rules {

struct RuleReport {
  std::string rule;
  Place place;
  Verdict verdict = Verdict::Unknown;
  /// Unless it holds, the message for an `Error` at `place`, such as
  /// `div_div is false at a=1, b=2, c=-1: 0 != -1`.
  std::string message{};
  bool has_bit_operators = false;
  /// Where it holds. A rule with bit operators is tried on int64 if it is not proved for all.
  Domain domain = Domain::AllIntegers;
};

/// Whether the two sides are equal, in their total meaning, for all integers that satisfy the
/// conditions. The lemmas are taken as true. The work is bounded; of
/// `budget` only the deadline and the interrupt flag apply.
[[nodiscard]] RuleReport check_rule(const Rule& rule, egraph::Budget budget = {});

/// A report for each rule, in order. Proposals are left out, as they claim nothing. A rule is not
/// proved unless its lemmas are.
[[nodiscard]] std::vector<RuleReport> check_rules(const RuleSet& set, egraph::Budget budget = {});

/// The same for the rules of one file, which may use what `standard` declares. It may also declare
/// those names again, so that a standard file, or an edited copy, can be checked on its own.
/// Throws `Error` if the file is malformed.
[[nodiscard]] std::vector<RuleReport> check_rules(const RuleSet& standard,
                                                  const std::shared_ptr<const Source>& source,
                                                  egraph::Budget budget = {});

}  // namespace shapesat::rules
