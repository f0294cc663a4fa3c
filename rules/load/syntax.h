// The declarations of a rule file as they were written, before any name is looked up.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "rules/term/diagnostic.h"
#include "rules/term/rule_set.h"
#include "rules/text/ast.h"

namespace shapesat::rules {

inline constexpr std::size_t kMaxDeclarations = 10'000;

struct Declaration {
  enum class Kind : std::uint8_t { Definition, Template, Rule, Function };

  Kind kind = Kind::Rule;
  std::string name{};
  /// The offsets of its expressions are in the same source.
  Place place{};
  std::string text{};
  /// Of a `def` or a template; each is a `Name`.
  std::vector<Expr> parameters{};
  /// Their body, a rule's left side, or a function's type.
  Expr left{};
  Rule::Kind arrow = Rule::Kind::Directed;
  Expr right{};
  std::optional<Expr> condition{};
  /// Each is a `Call`.
  std::vector<Expr> lemmas{};
};

/// Appends what `source` declares, until there are more than `kMaxDeclarations`.
/// Throws `Error` at a syntax error.
void parse_declarations(const std::shared_ptr<const Source>& source,
                        std::vector<Declaration>& declarations);

}  // namespace shapesat::rules
