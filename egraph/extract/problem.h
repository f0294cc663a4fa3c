// What extraction chooses from: classes, the ways to compute each, and the classes wanted.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <limits>
#include <span>
#include <vector>

namespace shapesat::egraph {

/// Both count up from 0, in the order of adding.
using ClassId = std::uint32_t;
using ChoiceId = std::uint32_t;
inline constexpr ChoiceId kNoChoice = std::numeric_limits<ChoiceId>::max();

/// Never negative. The costs of all choices together must stay below `kInfiniteCost`.
using Cost = std::int64_t;
inline constexpr Cost kInfiniteCost = std::numeric_limits<Cost>::max() / 4;

/// May be cyclic, may hold classes that cannot be computed, and may grow between solves.
class ExtractionProblem {
 public:
  ClassId add_class() {
    classes_.emplace_back();
    return class_count() - 1;
  }

  /// One way to compute `owner`. The classes must exist. A repeated child is kept once.
  ChoiceId add_choice(ClassId owner, Cost cost, std::span<const ClassId> children = {});
  ChoiceId add_choice(ClassId owner, Cost cost, std::initializer_list<ClassId> children) {
    return add_choice(owner, cost, std::span(children.begin(), children.size()));
  }

  void add_root(ClassId root) { roots_.push_back(root); }
  /// Keeps the memory.
  void clear();

  [[nodiscard]] ClassId class_count() const { return static_cast<ClassId>(classes_.size()); }
  [[nodiscard]] ChoiceId choice_count() const { return static_cast<ChoiceId>(choices_.size()); }
  [[nodiscard]] std::span<const ClassId> roots() const { return roots_; }

  [[nodiscard]] ClassId owner(ChoiceId choice) const { return choices_[choice].owner; }
  [[nodiscard]] Cost cost(ChoiceId choice) const { return choices_[choice].cost; }
  /// Distinct. The span lasts until the next choice is added.
  [[nodiscard]] std::span<const ClassId> children(ChoiceId choice) const {
    return {children_.data() + choices_[choice].first_child, choices_[choice].arity};
  }

  /// The least cost of a choice of this class, not counting its children.
  [[nodiscard]] Cost least_cost(ClassId id) const { return classes_[id].least_cost; }
  [[nodiscard]] bool has_alternatives(ClassId id) const {
    return classes_[id].first_choice != classes_[id].last_choice;
  }

  /// Visits the choices of a class, oldest first.
  template <class Visit>
  void each_choice(ClassId id, Visit visit) const {
    for (ChoiceId at = classes_[id].first_choice; at != kNoChoice; at = choices_[at].next) {
      visit(at);
    }
  }

  /// Visits the choices that have this class as a child.
  template <class Visit>
  void each_user(ClassId id, Visit visit) const {
    for (std::uint32_t at = classes_[id].last_use; at != kNoUse; at = uses_[at].previous) {
      visit(uses_[at].choice);
    }
  }

 private:
  static constexpr std::uint32_t kNoUse = std::numeric_limits<std::uint32_t>::max();

  struct Class {
    Cost least_cost = kInfiniteCost;
    ChoiceId first_choice = kNoChoice;
    ChoiceId last_choice = kNoChoice;
    std::uint32_t last_use = kNoUse;
  };
  struct Choice {
    Cost cost;
    ClassId owner;
    ChoiceId next;
    std::uint32_t first_child;
    std::uint32_t arity;
  };
  struct Use {
    ChoiceId choice;
    std::uint32_t previous;
  };

  std::vector<Class> classes_;
  std::vector<Choice> choices_;
  std::vector<ClassId> children_;
  /// One for each entry of `children_`.
  std::vector<Use> uses_;
  std::vector<ClassId> roots_;
};

}  // namespace shapesat::egraph
