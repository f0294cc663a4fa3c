// The inputs that a program takes, as conditions that a solver can read.
#pragma once

#include "rules/term/scalar_program.h"

namespace shapesat::rules {

/// Both are bools, in the total meaning.
struct Admission {
  /// Every assumption is defined and true.
  TermId assumed = kNoTerm;
  /// No `require` fails, and nothing that is evaluated divides by zero.
  TermId accepted = kNoTerm;
};

[[nodiscard]] Admission admission_of(Terms& terms, const ScalarProgram& program);

}  // namespace shapesat::rules
