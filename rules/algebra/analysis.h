// What is known of each node: constants, intervals and residues, and a summary of its form.
#pragma once

#include <cstddef>
#include <cstdint>
#include <utility>

#include "egraph/egraph.h"
#include "rules/algebra/kind.h"
#include "rules/algebra/residue.h"
#include "rules/options.h"
#include "rules/term/interval.h"
#include "rules/term/term.h"

namespace shapesat::rules {

using egraph::Id;
using egraph::kNoId;

/// A bit for each leaf, by its order of creation. Beyond `kMaskedLeaves` leaves share bits, so a
/// mask can only show that a leaf is absent; `Algebra` gives the exact answers.
using LeafMask = std::uint64_t;
inline constexpr std::size_t kMaskedLeaves = 64;

/// Counts the changes to the facts in force, from 1.
using Version = std::uint32_t;

/// `range` and `residue` hold wherever the facts do, and are shared when classes merge. The rest
/// describes this one term.
struct Knowledge {
  /// 0 to 1 for a bool. A single point is a constant.
  Interval range{};
  Residue residue{};
  LeafMask leaves = 0;
  /// Its one leaf, or `kNoId` if it has none or several.
  Id only_leaf = kNoId;
  /// About how many operators it takes to write as a tree. Saturates.
  std::uint32_t size = 0;
  /// The kinds in the whole term, itself included.
  Kinds below = 0;
  /// The kinds of its children, seen through sums and products.
  Kinds near = 0;
  bool is_bool = false;
  /// Whether a symbolic product or divisor, a bit operator, a call, or a leaf that is no variable
  /// occurs in it.
  bool nonlinear = false;
  /// The facts under which the directed rules were done with it. 0 for a prover's or extractor's
  /// scratch.
  Version rewritten_at = 0;
  /// The highest effort at which they would do no more.
  Effort rewritten_for = Effort::Max;
  /// Whether it is a part of a fact or an output, which rebuilding keeps up to date.
  bool tracked = false;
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
  }

  /// A template only because `EGraph<Analysis>` cannot be named until this class is complete.
  template <class G>
  [[nodiscard]] Knowledge make(const G& graph, const egraph::Node& node);
  bool merge(Knowledge& into, const Knowledge& from);

  /// Whether a merge has left a class no value since the last call. Only facts that contradict each
  /// other do that; the class then keeps the range that it had.
  [[nodiscard]] bool take_conflict() { return std::exchange(has_conflict_, false); }

 private:
  [[nodiscard]] Knowledge make_leaf(TermId term) const;

  const Terms* terms_ = nullptr;
  Interval any_variable_;
  bool has_conflict_ = false;
};

using Graph = egraph::EGraph<Analysis>;

/// In each mask the sign bit stands for itself and all the bits above it.
struct KnownBits {
  std::int64_t zeros = 0;
  std::int64_t ones = 0;

  [[nodiscard]] Interval range() const;
  [[nodiscard]] Residue residue() const;
};

/// Of `&`, `|` or `^` over these operands. It is worked out afresh from the ranges, residues and
/// operators of the nearest subterms, so a term without bit operators never pays for it.
[[nodiscard]] KnownBits known_bits(const Graph& graph, Op op, std::span<const Id> operands);

}  // namespace shapesat::rules
