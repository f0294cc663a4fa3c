// Turns a program's assumptions, requirements and divisions into facts.
#pragma once

#include <vector>

#include "rules/context/workspace.h"
#include "rules/term/scalar_program.h"

namespace shapesat::rules {

/// A check that was not proved, simplified under the facts before it.
struct OpenCheck {
  Check check;
  /// If it stands for a division and not for a `require`: the condition as the input had it.
  TermId obligation = kNoTerm;
};

/// Makes every check of `program` a fact of `workspace`, which must be freshly started, and
/// returns those that the result must still make. No check helps to prove itself or an earlier
/// one. Throws `Error` at a check that cannot pass.
[[nodiscard]] std::vector<OpenCheck> learn_checks(Workspace& workspace,
                                                  const ScalarProgram& program);

/// Appends `open` to the checks of `result`, but for those that its outputs make anyway by
/// dividing.
void append_checks(Workspace& workspace, std::span<const OpenCheck> open, ScalarProgram& result);

}  // namespace shapesat::rules
