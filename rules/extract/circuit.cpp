#include "rules/extract/circuit.h"

#include <utility>

namespace shapesat::rules {

void Circuit::forget() {
  slots_.clear();
  order_.clear();
  path_.clear();
  trail_.clear();
  size_ = 0;
  is_ordered_ = true;
}

ClassId Circuit::advance() {
  Visit& visit = path_.back();
  const Choice& own = choice(visit.id);
  if (visit.next_operand < own.operand_count) return own.operands[visit.next_operand++];
  slots_[visit.id].on_path = false;
  size_ += own.cost;
  order_.push_back(visit.id);
  path_.pop_back();
  return kNoId;
}

std::span<const ClassId> Circuit::order() {
  if (is_ordered_) return order_;
  stack_.clear();
  for (const Slot& slot : slots_) stack_.push_back(slot.choice);
  assign(roots_, [&](ClassId id) { return stack_[id]; });
  return order_;
}

void Circuit::hold(ClassId id) {
  stack_.assign(1, id);
  while (!stack_.empty()) {
    const ClassId next = stack_.back();
    stack_.pop_back();
    make_room(next);
    if (slots_[next].uses++ > 0) continue;
    if (choices_[next].is_free) slots_[next].choice = choices_[next].oldest;
    size_ += choice(next).cost;
    for (const ClassId operand : choice(next).reads()) stack_.push_back(operand);
  }
}

void Circuit::release(ClassId id) {
  stack_.assign(1, id);
  while (!stack_.empty()) {
    const ClassId next = stack_.back();
    stack_.pop_back();
    if (--slots_[next].uses > 0) continue;
    size_ -= choice(next).cost;
    for (const ClassId operand : choice(next).reads()) stack_.push_back(operand);
  }
}

void Circuit::replace(ClassId id, ChoiceId choice) {
  const ChoiceId before = std::exchange(slots_[id].choice, choice);
  if (slots_[id].uses == 0) return;
  is_ordered_ = false;
  size_ += choices_.choice(choice).cost - choices_.choice(before).cost;
  for (const ClassId operand : choices_.choice(choice).reads()) hold(operand);
  for (const ClassId operand : choices_.choice(before).reads()) release(operand);
}

void Circuit::choose(ClassId id, ChoiceId choice) {
  make_room(id);
  if (slots_[id].choice == choice) return;
  trail_.push_back({id, slots_[id].choice});
  replace(id, choice);
}

void Circuit::undo() {
  for (; !trail_.empty(); trail_.pop_back()) replace(trail_.back().id, trail_.back().before);
}

}  // namespace shapesat::rules
