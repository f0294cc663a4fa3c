// The graph that a spelling is chosen from: classes of the algebra, and plain operators for each.
#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "egraph/extract/problem.h"
#include "rules/algebra/algebra.h"
#include "rules/extract/source_map.h"

namespace shapesat::rules {

using egraph::ChoiceId;
using egraph::ClassId;
using egraph::kNoChoice;

/// One way to write a class. A literal, a leaf and an alias have no operator: their `op` is
/// `Op::Var`. An alias is written as its one operand, a class that is known to be equal.
struct Choice {
  Op op = Op::Var;
  std::uint8_t operand_count = 0;
  /// A leaf that is no variable may hold many operators.
  int cost = 0;
  std::array<ClassId, 3> operands{kNoId, kNoId, kNoId};
  /// The next choice of its class.
  ChoiceId next = kNoChoice;
  /// The node that it spells, and the nodes that it reads. `kNoId` for the input's operators.
  Id node = kNoId;
  std::array<Id, 3> operand_nodes{kNoId, kNoId, kNoId};

  [[nodiscard]] bool is_alias() const { return op == Op::Var && operand_count > 0; }
  [[nodiscard]] std::span<const ClassId> reads() const { return {operands.data(), operand_count}; }
};

/// What an operator costs over these two nodes. Either is `kNoId` if it is missing or unknown.
using Prices = std::function<int(Op op, Id a, Id b)>;

class Choices {
 public:
  /// A class is decomposed only when a search reaches it, and widened only when it is selected.
  enum class Stage : std::uint8_t { Seen, Decomposed, Widened };

  struct Class {
    /// The root in the algebra. `kNoId` for a piece of the input that has no class there.
    Id root = kNoId;
    /// The head of the list of its choices.
    ChoiceId oldest = kNoChoice;
    /// The earliest of the input's operators.
    ChoiceId original = kNoChoice;
    /// The choice that is likely best when nothing is shared.
    ChoiceId natural = kNoChoice;
    Stage stage = Stage::Seen;
    /// A literal or a variable, which has one choice.
    bool is_free = false;
  };

  explicit Choices(Algebra& algebra) : algebra_(algebra) {}

  /// Keeps the memory. Without `prices`, which must last, each operator costs 1.
  void clear(const Prices* prices);
  [[nodiscard]] bool has_prices() const { return prices_ != nullptr; }

  ClassId class_of(Id node) {
    const ClassId known = find(node);
    return known != kNoId ? known : add_class_of(algebra_.find(node));
  }
  /// `kNoId` if `node` has no class yet.
  [[nodiscard]] ClassId find(Id node) const {
    const Id root = algebra_.find(node);
    return root < class_of_root_.size() ? class_of_root_[root] : kNoId;
  }

  /// Records that `op` over these nodes is `node`, by the laws of the normal form. Returns the
  /// choice, which may be an old one, or `kNoChoice` if it is of no use.
  ChoiceId offer(Id node, Op op, Id a, Id b = kNoId, Id c = kNoId);
  /// Lets each of these equal nodes be written as the other.
  void equate(Id a, Id b);
  /// Records the input's operators.
  void offer_source(const SourceMap& source);

  /// Whether this operator has been offered for `owner`.
  [[nodiscard]] bool has(ClassId owner, Op op, ClassId a, ClassId b) const;

  /// Visits the members that are not retired, or the root if there are none.
  template <class Visit>
  void each_member(ClassId id, Visit visit) const {
    const Id root = classes_[id].root;
    bool any = false;
    algebra_.graph().any_member(root, [&](Id member) {
      visit(member);
      any = true;
      return false;
    });
    if (!any) visit(root);
  }

  /// The next operator that is offered for this class becomes its natural one.
  void start_decomposing(ClassId id) {
    classes_[id].stage = Stage::Decomposed;
    decomposing_ = id;
  }
  void mark_widened(ClassId id) { classes_[id].stage = Stage::Widened; }

  /// References last until the next offer.
  [[nodiscard]] const Class& operator[](ClassId id) const { return classes_[id]; }
  [[nodiscard]] const Choice& choice(ChoiceId id) const { return choices_[id]; }
  [[nodiscard]] ClassId class_count() const { return static_cast<ClassId>(classes_.size()); }
  [[nodiscard]] ChoiceId choice_count() const { return static_cast<ChoiceId>(choices_.size()); }

 private:
  ClassId add_class_of(Id root);
  ClassId source_class(const SourceMap& source, TermId term);
  ChoiceId add(ClassId owner, const Choice& choice);

  ChoiceId offer_as_given(Id node, Op op, Id a, Id b, Id c);

  Algebra& algebra_;
  const Prices* prices_ = nullptr;
  std::vector<Class> classes_;
  std::vector<Choice> choices_;
  std::vector<ClassId> class_of_root_;
  std::vector<ClassId> class_of_term_;
  ClassId decomposing_ = kNoId;
};

/// Makes an attempt whose only loss, if a coefficient overflows, is the choices it would offer.
template <class Attempt>
void unless_overflow(Attempt attempt) {
  try {
    attempt();
  } catch (const Overflow&) {
    return;
  }
}

/// The literal or variable in the class of `root`, or `kNoId`.
[[nodiscard]] Id free_member(const Algebra& algebra, Id root);

}  // namespace shapesat::rules
