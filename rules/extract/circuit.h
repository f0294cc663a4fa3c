// A selection of choices that knows its size at all times, and whose changes can be taken back.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "rules/extract/choices.h"

namespace shapesat::rules {

class Circuit {
 public:
  explicit Circuit(const Choices& choices) : choices_(choices) {}

  /// Selects `pick(id)` for each class that `roots` need. Returns false on a cycle or `kNoChoice`,
  /// and must then be assigned again. `roots` must last.
  template <class Pick>
  bool assign(std::span<const ClassId> roots, Pick pick) {
    forget();
    roots_ = roots;
    for (const ClassId root : roots) {
      if (!enter(root, pick)) return false;
      while (!path_.empty()) {
        const ClassId next = advance();
        if (next != kNoId && !enter(next, pick)) return false;
      }
    }
    return true;
  }

  [[nodiscard]] std::int64_t size() const { return size_; }
  [[nodiscard]] std::span<const ClassId> roots() const { return roots_; }
  /// The selected classes, operands first. Lasts until it is called again after a change.
  [[nodiscard]] std::span<const ClassId> order();
  /// How many roots, operands and holds need this class. 0 if it is not selected.
  [[nodiscard]] std::uint32_t uses(ClassId id) const {
    return id < slots_.size() ? slots_[id].uses : 0;
  }
  [[nodiscard]] ChoiceId chosen(ClassId id) const { return slots_[id].choice; }
  [[nodiscard]] const Choice& choice(ClassId id) const {
    return choices_.choice(slots_[id].choice);
  }

  /// All below `choice` must have been chosen, without leading back to `id`.
  void choose(ClassId id, ChoiceId choice);
  /// Keeps a class that has been chosen selected, as if it were a root.
  void hold(ClassId id);
  void release(ClassId id);

  /// Takes back each `choose` since the last `commit`.
  void undo();
  void commit() { trail_.clear(); }

 private:
  static constexpr std::size_t kSpareSlots = 16;

  struct Slot {
    ChoiceId choice = kNoChoice;
    std::uint32_t uses = 0;
    bool on_path = false;
  };
  struct Visit {
    ClassId id;
    std::uint32_t next_operand;
  };
  struct Change {
    ClassId id;
    ChoiceId before;
  };

  template <class Pick>
  bool enter(ClassId id, Pick& pick) {
    make_room(id);
    if (slots_[id].uses++ > 0) return !slots_[id].on_path;
    slots_[id].choice = pick(id);
    slots_[id].on_path = true;
    path_.push_back({id, 0});
    return slots_[id].choice != kNoChoice;
  }
  /// The next operand of the class at the end of the path, or `kNoId` on leaving that class.
  ClassId advance();
  void make_room(ClassId id) {
    if (id >= slots_.size()) slots_.resize(choices_.class_count() + kSpareSlots);
  }
  void forget();
  void replace(ClassId id, ChoiceId choice);

  const Choices& choices_;
  std::span<const ClassId> roots_;
  std::vector<Slot> slots_;
  std::vector<ClassId> order_;
  std::vector<Visit> path_;
  std::vector<ClassId> stack_;
  std::vector<Change> trail_;
  std::int64_t size_ = 0;
  bool is_ordered_ = false;
};

}  // namespace shapesat::rules
