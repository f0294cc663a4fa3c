// Builds terms for sizes, folding literals as it goes, so static shapes need no simplifier.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <unordered_map>

#include "frontend/tensor/type.h"
#include "rules/explain/derivation.h"
#include "rules/term/term.h"

namespace shapesat::frontend {

/// Whether its form alone, down to `depth`, shows that the term is at least 0.
[[nodiscard]] bool is_natural(const rules::Terms& terms, TermId id, int depth = 8);

/// Folding may drop an operand, as in `0 * a`: whoever needs `a` to be defined checks it first.
class Arithmetic {
 public:
  /// `terms` must outlive this, and so must `record`, which gets each fold if it is not null.
  explicit Arithmetic(rules::Terms& terms, rules::EarlyWork* record = nullptr)
      : terms_(terms), record_(record) {}

  [[nodiscard]] rules::Terms& terms() const { return terms_; }
  /// The value of an integer or bool literal.
  [[nodiscard]] std::optional<std::int64_t> literal(TermId id) const;
  [[nodiscard]] bool is_natural(TermId id) const { return frontend::is_natural(terms_, id); }

  TermId apply(rules::Op op, TermId a, TermId b = kNoTerm, TermId c = kNoTerm);
  /// Builds `root` again with `apply`.
  TermId fold(TermId root);

  TermId integer(std::int64_t value) { return terms_.integer(value); }
  TermId boolean(bool value) { return terms_.boolean(value); }
  TermId add(TermId a, TermId b) { return apply(rules::Op::Add, a, b); }
  TermId sub(TermId a, TermId b) { return apply(rules::Op::Sub, a, b); }
  TermId mul(TermId a, TermId b) { return apply(rules::Op::Mul, a, b); }
  TermId div(TermId a, TermId b) { return apply(rules::Op::Div, a, b); }
  TermId mod(TermId a, TermId b) { return apply(rules::Op::Mod, a, b); }
  TermId less(TermId a, TermId b) { return apply(rules::Op::Lt, a, b); }
  TermId at_most(TermId a, TermId b) { return apply(rules::Op::Le, a, b); }
  TermId equal(TermId a, TermId b) { return apply(rules::Op::Eq, a, b); }
  TermId both(TermId a, TermId b) { return apply(rules::Op::And, a, b); }
  TermId either(TermId a, TermId b) { return apply(rules::Op::Or, a, b); }
  TermId negate(TermId a) { return apply(rules::Op::Not, a); }
  TermId implies(TermId a, TermId b) { return either(negate(a), b); }
  TermId choose(TermId condition, TermId a, TermId b) {
    return apply(rules::Op::If, condition, a, b);
  }
  /// `a` compared with a number.
  TermId compare(TermId a, rules::Op op, std::int64_t b) { return apply(op, a, integer(b)); }
  TermId product(std::span<const TermId> factors);

 private:
  TermId fold_operator(rules::Op op, TermId a, TermId b, TermId c);

  rules::Terms& terms_;
  rules::EarlyWork* record_;
  std::unordered_map<TermId, TermId> folded_;
};

}  // namespace shapesat::frontend
