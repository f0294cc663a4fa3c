// What a program's assumptions, requirements and divisions say, as facts of a context.
#pragma once

#include <span>
#include <vector>

#include "rules/context/context.h"
#include "rules/term/scalar_program.h"

namespace shapesat::rules {

/// A condition that the program fails without.
struct Requirement {
  Check check;
  /// If it stands for a division and not for a `require`: the condition as the input had it.
  TermId obligation = kNoTerm;
};

/// Makes the assumptions facts. Throws `Error` at one that contradicts the others.
void learn_assumptions(Context& context, Terms& terms, const ScalarProgram& program);

/// Each `require`, and each guarded division, and each other that the analyses do not clear, in the
/// order of evaluation.
[[nodiscard]] std::vector<Requirement> requirements_of(Context& context, Terms& terms,
                                                       const ScalarProgram& program);

/// Makes each a fact, and returns those that do not follow from the facts before them. With
/// `simplifies` they come simplified under those facts. None helps to prove itself or an earlier
/// one. Throws `Error` at one that cannot hold.
std::vector<Requirement> learn_requirements(Context& context, Terms& terms,
                                            std::span<const Requirement> requirements,
                                            bool simplifies);

/// Appends `open` to the checks of `result`, but for those that its outputs make anyway by
/// dividing.
void append_checks(Terms& terms, std::span<const Requirement> open, ScalarProgram& result);

}  // namespace shapesat::rules
