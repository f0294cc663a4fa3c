// Moves terms between the syntax graph and the normal form, word for word.
#pragma once

#include "egraph/id_map.h"
#include "rules/algebra/algebra.h"

namespace shapesat::rules {

/// The normal form of a plain term of `algebra.terms()`, with no rule applied.
[[nodiscard]] Id normal_form(Algebra& algebra, TermId term);

/// Writes normal forms as plain terms, for Z3 and for explanations. It makes no attempt at a
/// short spelling, but one id always gives the same term.
class PlainWriter {
 public:
  explicit PlainWriter(const Algebra& algebra) : algebra_(algebra) {}

  /// Call when nodes or terms have gone.
  void reset() { written_.clear(); }
  [[nodiscard]] TermId write(Id id);
  /// The same operators as for `id`, over other children.
  [[nodiscard]] TermId write_over(Id id, std::span<const Id> children);

 private:
  [[nodiscard]] TermId write_node(Id id, std::span<const Id> children);
  [[nodiscard]] TermId write_sum(Id id, std::span<const Id> summands);
  [[nodiscard]] TermId fold(Op op, std::span<const Id> operands);
  /// `total + weight * term`. `total` may be `kNoTerm`, for 0, and `term` too, for 1.
  [[nodiscard]] TermId extend(TermId total, std::int64_t weight, TermId term);

  const Algebra& algebra_;
  egraph::IdMap<TermId> written_{kNoTerm};
};

}  // namespace shapesat::rules
