// Substitutes into a polynomial the other polynomials that rules have found its atoms to equal.
#pragma once

#include <cstdint>
#include <vector>

#include "rules/algebra/plain.h"
#include "rules/explain/derivation.h"
#include "rules/extract/decomposer.h"

namespace shapesat::rules {

/// Once `x % 8` shares a class with `x - 8 * (x // 8)`, `x % 8 + 24 * (x // 8)` can also be spelled
/// as `x + 16 * (x // 8)`. Rules would have to add every such combination to the e-graph.
class Expander {
 public:
  Expander(Algebra& algebra, PlainWriter& plain, Choices& choices)
      : algebra_(algebra), plain_(plain), choices_(choices) {}

  /// For a polynomial or a comparison, offers the substitutions that let summands merge.
  /// `derivation` may be null.
  void expand(Id node, Derivation* derivation);

 private:
  /// One bit for each summand.
  using Subset = std::uint32_t;

  [[nodiscard]] bool is_expansion(Id member) const;
  /// A polynomial in the class of `atom`, or else `atom`.
  [[nodiscard]] Id expansion_of(Id atom) const;
  [[nodiscard]] Id expanded(const Id& term);
  [[nodiscard]] std::uint64_t footprint(Id polynomial) const;
  /// The summands whose expansions are no longer, or have something in common with another's.
  [[nodiscard]] Subset promising(std::int64_t constant) const;
  void substitute(Id node, const Linear& linear, Derivation* derivation);
  void offer(Id node, const Linear& linear, Subset subset, Derivation* derivation);
  /// `node` as a plain term, with the atoms of the summands in `subset` replaced.
  [[nodiscard]] TermId write(Id node, const Linear& linear, Subset subset);

  Algebra& algebra_;
  PlainWriter& plain_;
  Choices& choices_;
  /// Whether only multiples of one term count as expansions.
  bool only_multiples_ = false;
  /// For each summand.
  std::vector<Id> expansions_;
};

}  // namespace shapesat::rules
