// Why a result equals its input: the steps of a derivation that are needed, in order.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "egraph/proof.h"
#include "rules/explain/derivation.h"
#include "rules/term/rule_set.h"
#include "rules/term/scalar_program.h"

namespace shapesat::rules {

/// A term of the input, and what became of it.
struct Goal {
  /// An `Extent` was simplified while the program was read.
  enum class Kind : std::uint8_t { Extent, Check, Output };

  Kind kind = Kind::Output;
  /// Among the folds, the input's checks or its outputs.
  std::size_t index = 0;
  TermId from = kNoTerm;
  TermId to = kNoTerm;
  /// False if the derivation does not join the two.
  bool shown = true;
  /// How many of the proof's reasons this goal and the earlier ones need.
  std::size_t reasons_end = 0;
};

/// What it refers to must outlive it.
struct Explanation {
  const Terms& terms;
  const RuleSet& rules;
  const ScalarProgram& input;
  Derivation derivation;
  std::vector<Goal> goals{};
  /// Its ids are terms, and its reasons are places in the derivation.
  egraph::Proof proof{};
};

/// Each term in a class of its own.
[[nodiscard]] egraph::ProofForest forest_of(const Terms& terms);

[[nodiscard]] Explanation explain(const Terms& terms, const RuleSet& rules,
                                  const ScalarProgram& input, const ScalarProgram& result,
                                  const Derivation& derivation, const EarlyWork& early);

/// For people: it only counts the normal-form steps, and gives names to long subterms. The last
/// line has no line end.
[[nodiscard]] std::string to_text(const Explanation& explanation);
/// Complete, and on one line. docs/explanations.md describes it.
[[nodiscard]] std::string to_json(const Explanation& explanation);

/// The variables of the rule that a step applied, which its bindings are for. Empty for other
/// steps.
[[nodiscard]] std::span<const Variable> bound_variables(const RuleSet& rules, const Step& step);

}  // namespace shapesat::rules
