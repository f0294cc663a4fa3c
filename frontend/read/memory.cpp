#include "frontend/read/memory.h"

#include <algorithm>

namespace shapesat::frontend {

MemoryId AliasSets::add() {
  const auto id = static_cast<MemoryId>(sets_.size());
  sets_.push_back({.parent = id, .made = now_});
  return id;
}

MemoryId AliasSets::find(MemoryId id) {
  while (sets_[id].parent != id) id = sets_[id].parent = sets_[sets_[id].parent].parent;
  return id;
}

Memory AliasSets::join(Memory a, const Memory& b) {
  if (a.id == 0 || b.id == 0) {
    if (a.id == 0) a = b;
    a.may_be_scalar = a.id != 0;
    return a;
  }
  const auto [older, younger] = std::minmax({find(a.id), find(b.id)});
  if (older != younger) {
    sets_[younger].parent = older;
    sets_[older].updated = std::max(sets_[older].updated, sets_[younger].updated);
    sets_[older].names.merge(sets_[younger].names);
    merges_.push_back({now_, sets_[younger].made});
  }
  return {a.id, a.part == b.part ? a.part : kNoNode, a.is_read_only || b.is_read_only,
          a.may_be_scalar || b.may_be_scalar, a.holds_floats && b.holds_floats};
}

bool AliasSets::was_updated(MemoryId id, std::size_t since) {
  return id != 0 && sets_[find(id)].updated >= since;
}

bool AliasSets::have_merged(std::size_t since) const {
  for (auto merge = merges_.rbegin(); merge != merges_.rend() && merge->time >= since; ++merge) {
    if (merge->made < since) return true;
  }
  return false;
}

}  // namespace shapesat::frontend
