// The graph that a spelling is chosen from: classes of the algebra, and plain operators for each.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "egraph/extract/problem.h"
#include "rules/algebra/algebra.h"
#include "rules/spell/source_map.h"

namespace shapesat::rules {

using egraph::ChoiceId;
using egraph::ClassId;
using egraph::kNoChoice;

/// One way to write a class. Literals and leaves have no operator: their `op` is `Op::Var`.
struct Choice {
  Op op = Op::Var;
  std::array<ClassId, 3> operands{kNoId, kNoId, kNoId};
  /// The node that it spells, and the nodes that it reads. `kNoId` for the input's operators.
  Id node = kNoId;
  std::array<Id, 3> operand_nodes{kNoId, kNoId, kNoId};
};

class Choices {
 public:
  /// How far the search has taken a class.
  enum class Stage : std::uint8_t { Seen, Wanted, Widened };

  struct Class {
    /// The root in the algebra. `kNoId` for a piece of the input that has no class there.
    Id root = kNoId;
    /// The free choice if there is one, or else the first that is not the input's.
    ChoiceId first = kNoChoice;
    /// The earliest of the input's operators, or the free choice.
    ChoiceId original = kNoChoice;
    Stage stage = Stage::Seen;
    bool is_free = false;
  };

  explicit Choices(Algebra& algebra) : algebra_(algebra) {}

  /// Keeps the memory.
  void clear();

  /// The class of `node`, which joins the queue of `next_wanted` the first time.
  ClassId want(Id node);
  void want_class(ClassId id);
  /// A wanted class that has yet to be given a choice, or `kNoId`.
  [[nodiscard]] ClassId next_wanted();
  /// `kNoId` if `node` has no class yet.
  [[nodiscard]] ClassId find(Id node) const {
    const Id root = algebra_.find(node);
    return root < class_of_root_.size() ? class_of_root_[root] : kNoId;
  }

  /// Records that `op` over these nodes is `node`, by the laws of the normal form.
  void offer(Id node, Op op, Id a, Id b = kNoId, Id c = kNoId);
  /// Records the input's operators, and returns how many it has.
  std::size_t offer_source(const SourceMap& source);

  void add_root(ClassId id) { problem_.add_root(id); }
  void mark_widened(ClassId id) { classes_[id].stage = Stage::Widened; }

  [[nodiscard]] const egraph::ExtractionProblem& problem() const { return problem_; }
  [[nodiscard]] std::span<const Class> classes() const { return classes_; }
  [[nodiscard]] const Class& operator[](ClassId id) const { return classes_[id]; }
  [[nodiscard]] const Choice& choice(ChoiceId id) const { return choices_[id]; }
  [[nodiscard]] std::size_t count() const { return choices_.size(); }

 private:
  ClassId class_of(Id node);
  ClassId add_class(Id root);
  ClassId source_class(const SourceMap& source, TermId term);
  /// The new choice, or its earlier twin. `kNoChoice` if it reads its own class.
  ChoiceId add(ClassId owner, const Choice& choice);

  Algebra& algebra_;
  egraph::ExtractionProblem problem_;
  std::vector<Class> classes_;
  std::vector<Choice> choices_;
  std::vector<ClassId> class_of_root_;
  std::vector<ClassId> class_of_term_;
  std::vector<ClassId> wanted_;
  std::size_t served_ = 0;
};

/// Whether this class is a literal or a variable, and if so its member that says so.
[[nodiscard]] Id free_member(const Algebra& algebra, Id root);

}  // namespace shapesat::rules
