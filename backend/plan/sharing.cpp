#include "backend/plan/sharing.h"

#include <algorithm>
#include <set>

namespace shapesat::backend {
namespace {

/// Together these keep a kernel's parameters within CUDA's 4 KiB, and its stores in registers.
constexpr std::size_t kMaxValues = 160;
constexpr std::size_t kMaxLoads = 24;
constexpr std::size_t kMaxStores = 8;
constexpr std::size_t kMaxLoops = 32;

/// A reduction is split or scheduled by its own shape.
bool is_plain(const Kernel& kernel) {
  return kernel.failure == kNoValue && kernel.find_all(Operation::Reduce).empty();
}

}  // namespace

bool may_join(std::span<const Kernel> group, const Kernel& next) {
  std::set<BufferId> read;
  for (const ValueId id : next.find_all(Operation::Load)) read.insert(next.values[id].buffer);
  std::size_t values = next.values.size();
  std::size_t loads = next.find_all(Operation::Load).size();
  std::size_t stores = next.stores.size();
  std::size_t loops = next.loops.size();
  bool shares = false;
  for (const Kernel& kernel : group) {
    const auto is_read = [&](const Store& store) { return read.contains(store.buffer); };
    if (!is_plain(kernel) || std::ranges::any_of(kernel.stores, is_read)) return false;
    for (const ValueId id : kernel.find_all(Operation::Load)) {
      shares = shares || read.contains(kernel.values[id].buffer);
      ++loads;
    }
    values += kernel.values.size();
    stores += kernel.stores.size();
    loops += kernel.loops.size();
  }
  return shares && is_plain(next) && values <= kMaxValues && loads <= kMaxLoads &&
         stores <= kMaxStores && loops <= kMaxLoops;
}

void join(Terms& terms, std::vector<Kernel>& group, Kernel next) {
  const auto alike = std::ranges::find_if(
      group, [&](const Kernel& kernel) { return extents(kernel.loops) == extents(next.loops); });
  if (alike == group.end()) {
    group.push_back(std::move(next));
    return;
  }
  Substitution renaming(terms);
  for (std::size_t k = 0; k < next.loops.size(); ++k)
    renaming.replace(next.loops[k].index, alike->loops[k].index);
  next.map_terms(renaming);
  const auto first = static_cast<ValueId>(alike->values.size());
  for (Value& value : next.values) {
    for (ValueId& operand : value.operands) operand += first;
    alike->add(std::move(value));
  }
  for (const Store& store : next.stores)
    alike->stores.push_back({store.buffer, store.value + first});
  alike->merge_equal_values();
}

}  // namespace shapesat::backend
