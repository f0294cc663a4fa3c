// Questions about loop nests, asked of a context under the facts in force.
#pragma once

#include <span>
#include <vector>

#include "rules/context/context.h"

namespace shapesat::rules {

/// Both ends are included. One that is missing is `kNoTerm`.
struct SymbolicBounds {
  TermId low = kNoTerm;
  TermId high = kNoTerm;
};

/// Ends that do not mention the variables `over`. Wherever the facts hold and `term` is defined,
/// so are they, and `term` lies between them.
[[nodiscard]] SymbolicBounds bounds_over(Context& context, TermId term,
                                         std::span<const TermId> over);

/// Whether points within the facts that differ only in the variables `over` give different
/// `outputs`. A counterexample names the second point's `i` as `i'`.
[[nodiscard]] Context::Proof prove_injective(Context& context, std::span<const TermId> outputs,
                                             std::span<const TermId> over);

/// A few simple facts about `inputs`. Each is proved to be consistent with the facts in force, and
/// to make `claim` true. There are none if it is true already.
[[nodiscard]] std::vector<TermId> suggest_facts(Context& context, TermId claim,
                                                std::span<const TermId> inputs);

}  // namespace shapesat::rules
