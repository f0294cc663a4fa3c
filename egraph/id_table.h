// The open-addressing index behind hash-consing. It stores ids; their content lives with the
// caller.
#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>
#include <vector>

namespace shapesat::egraph {

using Id = std::uint32_t;
inline constexpr Id kNoId = std::numeric_limits<Id>::max();

/// Folds one word into a running hash.
[[nodiscard]] constexpr std::uint64_t mix(std::uint64_t hash, std::uint64_t word) {
  hash = (hash ^ word) * 0x9E3779B97F4A7C15ULL;
  return hash ^ (hash >> 32U);
}

/// A key is a hash of the content, or the content itself where that fits.
class IdTable {
 public:
  IdTable() : slots_(kInitialSlots) {}

  /// The stored id with this key for which `same(id)` holds, or `kNoId`.
  template <class Same>
  [[nodiscard]] Id find(std::uint64_t key, Same&& same) const {
    for (std::size_t at = home(key);; at = next(at)) {
      const Slot& slot = slots_[at];
      if (slot.id == kNoId || (slot.key == key && same(slot.id))) return slot.id;
    }
  }

  /// `id` must not be in the table yet.
  void insert(std::uint64_t key, Id id) {
    if (++count_ * 2 > slots_.size()) grow();
    place({key, id});
  }

  /// `id` must be in the table, under this key.
  void erase(std::uint64_t key, Id id) {
    std::size_t hole = home(key);
    while (slots_[hole].id != id) hole = next(hole);
    // Later entries of the run move up, unless that would put them before their own slot.
    for (std::size_t at = next(hole); slots_[at].id != kNoId; at = next(at)) {
      if (((at - home(slots_[at].key)) & mask_) < ((at - hole) & mask_)) continue;
      slots_[hole] = slots_[at];
      hole = at;
    }
    slots_[hole] = {};
    --count_;
  }

  /// Costs the same however large the table had grown.
  void clear() {
    slots_.assign(kInitialSlots, Slot{});
    mask_ = kInitialSlots - 1;
    count_ = 0;
  }

 private:
  static constexpr std::size_t kInitialSlots = 256;

  struct [[gnu::packed]] Slot {
    std::uint64_t key = 0;
    Id id = kNoId;
  };

  [[nodiscard]] std::size_t home(std::uint64_t key) const {
    return (mix(key >> 29U, key) >> 32U) & mask_;
  }
  [[nodiscard]] std::size_t next(std::size_t at) const { return (at + 1) & mask_; }

  void place(Slot slot) {
    std::size_t at = home(slot.key);
    while (slots_[at].id != kNoId) at = next(at);
    slots_[at] = slot;
  }

  void grow();

  std::vector<Slot> slots_;
  std::size_t mask_ = kInitialSlots - 1;
  std::size_t count_ = 0;
};

}  // namespace shapesat::egraph
