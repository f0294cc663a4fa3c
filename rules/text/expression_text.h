// One term as a Python expression, with no more brackets than it needs.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <unordered_map>

#include "rules/term/term.h"

namespace shapesat::rules {

struct Printed {
  std::string text;
  Precedence precedence = Precedence::Atom;

  /// The text, in parentheses if it binds more loosely than `context`.
  [[nodiscard]] std::string at(Precedence context) const;
};

/// Subterms that are written as a name.
using BoundNames = std::unordered_map<TermId, std::string>;

/// Whether `first`, the first operand of `term`, is written as part of the same chain.
[[nodiscard]] bool continues_chain(const Term& term, const Term& first);

/// Past `operators` operators, the rest is `...`. It recurses, so either the depth or `operators`
/// must be limited.
[[nodiscard]] Printed write_expression(const Terms& terms, TermId root, const BoundNames& names,
                                       std::size_t operators = SIZE_MAX);

}  // namespace shapesat::rules
