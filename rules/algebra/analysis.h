// What is known of each node: constants, intervals and residues, and a summary of its form.
#pragma once

#include <cstdint>

#include "egraph/egraph.h"
#include "rules/algebra/kind.h"
#include "rules/algebra/residue.h"
#include "rules/term/interval.h"
#include "rules/term/term.h"

namespace shapesat::rules {

using egraph::Id;
using egraph::kNoId;

/// A set of leaves, one bit each in order of creation. All later leaves share the last bit.
using LeafSet = std::uint32_t;
inline constexpr LeafSet kLaterLeaves = LeafSet{1} << 31U;

/// `range` and `residue` hold wherever the facts do, and are shared when classes merge. The rest
/// describes this one term.
struct Knowledge {
  /// 0 to 1 for a bool. A single point is a constant.
  Interval range{};
  Residue residue{};
  LeafSet leaves = 0;
  /// About how many operators it takes to write as a tree. Saturates.
  std::uint32_t size = 0;
  /// The kinds in the whole term, itself included.
  Kinds below = 0;
  /// The kinds of its children, seen through sums and products.
  Kinds near = 0;
  bool is_bool = false;
  /// Whether a symbolic product or divisor, or a leaf that is no variable, occurs in it.
  bool nonlinear = false;
  /// Whether the directed rules are done with it. Other nodes are a prover's or extractor's
  /// scratch.
  bool rewritten = false;
  /// Whether it was found as an alternative, and so stays a member whatever it is rewritten to.
  bool kept = false;
};

class Analysis {
 public:
  using Data = Knowledge;

  /// Without `int64_variables`, no range owes an end to the variables being int64.
  void reset(const Terms& terms, bool int64_variables) {
    any_variable_ = int64_variables ? Interval{kInt64Min, kInt64Max} : Interval{};
    terms_ = &terms;
    next_leaf_ = 1;
  }

  /// A template only because `EGraph<Analysis>` cannot be named until this class is complete.
  template <class G>
  [[nodiscard]] Knowledge make(const G& graph, const egraph::Node& node);
  static bool merge(Knowledge& into, const Knowledge& from);

 private:
  [[nodiscard]] Knowledge make_leaf(TermId term);

  const Terms* terms_ = nullptr;
  Interval any_variable_;
  LeafSet next_leaf_ = 1;
};

using Graph = egraph::EGraph<Analysis>;

}  // namespace shapesat::rules
