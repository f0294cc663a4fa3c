// Has Z3 check each step of a derivation by itself, apart from the provers that made it.
#pragma once

#include <cstddef>
#include <string>

#include "egraph/budget.h"
#include "rules/explain/derivation.h"
#include "rules/term/rule_set.h"
#include "rules/term/scalar_program.h"

namespace shapesat::rules {

struct Verification {
  /// `Holds` if every step does.
  Decision decision{Verdict::Holds, {}};
  /// The distinct claims, and how many of them Z3 could not decide.
  std::size_t steps = 0;
  std::size_t undecided = 0;
  /// The false claim, or else the first undecided one, and the facts that it was made under. Either
  /// may be `kNoTerm`.
  TermId claim = kNoTerm;
  TermId facts = kNoTerm;
  /// What made it, such as `a side condition of div_small`.
  std::string origin{};
};

/// Checks every step, dead ends too, under the facts that were in force when it was taken. It also
/// checks that the steps lead from each input to its result, and that both programs accept the same
/// inputs. The work is bounded; of `budget` only the deadline and the interrupt flag apply.
[[nodiscard]] Verification verify_steps(Terms& terms, const RuleSet& rules,
                                        const ScalarProgram& input, const ScalarProgram& result,
                                        const Derivation& derivation, const EarlyWork& early,
                                        const egraph::Budget& budget);

}  // namespace shapesat::rules
