#include "egraph/id_table.h"

namespace shapesat::egraph {

void IdTable::grow() {
  const std::vector<Slot> old = slots_;
  slots_.assign(old.size() * 2, Slot{});
  mask_ = slots_.size() - 1;
  for (const Slot slot : old) {
    if (slot.id != kNoId) place(slot);
  }
}

}  // namespace shapesat::egraph
