// A bump allocator for short arrays that never move, so spans stay valid as a graph grows.
#pragma once

#include <algorithm>
#include <cstddef>
#include <span>
#include <vector>

namespace shapesat::egraph {

template <class T>
class StableStore {
 public:
  struct Mark {
    std::size_t blocks_in_use = 0;
    std::span<T> free{};
  };

  /// Room for `count` items, which hold leftovers from released arrays.
  [[nodiscard]] std::span<T> allocate(std::size_t count) {
    if (count > free_.size()) open_block(count);
    const std::span<T> taken = free_.first(count);
    free_ = free_.subspan(count);
    return taken;
  }

  /// Null if there are no items.
  [[nodiscard]] const T* copy(std::span<const T> items) {
    if (items.empty()) return nullptr;
    const std::span<T> room = allocate(items.size());
    for (std::size_t i = 0; i < items.size(); ++i) room[i] = items[i];
    return room.data();
  }

  [[nodiscard]] Mark mark() const { return {blocks_in_use_, free_}; }
  /// Ends the life of the arrays made since `mark`, and keeps the memory.
  void release(const Mark& mark) {
    blocks_in_use_ = mark.blocks_in_use;
    free_ = mark.free;
  }
  void clear() { release({}); }

 private:
  static constexpr std::size_t kBlockItems = 4096;

  void open_block(std::size_t count) {
    if (blocks_in_use_ == blocks_.size()) blocks_.emplace_back();
    std::vector<T>& block = blocks_[blocks_in_use_++];
    if (block.size() < count) block.resize(std::max(count, kBlockItems));
    free_ = block;
  }

  std::vector<std::vector<T>> blocks_;
  std::size_t blocks_in_use_ = 0;
  std::span<T> free_;
};

}  // namespace shapesat::egraph
