// A program over integers and truth values: what the simplifier takes and returns.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "rules/term/diagnostic.h"
#include "rules/term/term.h"

namespace shapesat::rules {

/// One line of a program that restricts its inputs.
struct Check {
  enum class Kind : std::uint8_t {
    /// The user vouches that `term` is defined and true. It holds for the whole program.
    Assume,
    /// The program fails unless `term` is true. Later checks may rely on it.
    Require,
    /// A binding, which is evaluated eagerly: the program fails if `term` divides by zero.
    Evaluate,
  };

  Kind kind = Kind::Require;
  TermId term = kNoTerm;
  Place place{};
  /// What to tell the user if it fails. May be empty.
  std::string message{};
};

/// Its terms live in a `Terms`, passed beside it. `if`, `and` and `or` short-circuit, so a
/// division that they skip does not fail.
struct ScalarProgram {
  std::vector<Check> checks;
  std::vector<TermId> outputs;
};

/// The terms of a program's checks, then its outputs.
[[nodiscard]] inline std::vector<TermId> roots_of(const ScalarProgram& program) {
  std::vector<TermId> roots;
  roots.reserve(program.checks.size() + program.outputs.size());
  for (const Check& check : program.checks) roots.push_back(check.term);
  roots.insert(roots.end(), program.outputs.begin(), program.outputs.end());
  return roots;
}

/// The inverse of `roots_of`.
inline void set_roots(ScalarProgram& program, std::span<const TermId> roots) {
  for (std::size_t i = 0; i < program.checks.size(); ++i) program.checks[i].term = roots[i];
  roots = roots.subspan(program.checks.size());
  program.outputs.assign(roots.begin(), roots.end());
}

}  // namespace shapesat::rules
