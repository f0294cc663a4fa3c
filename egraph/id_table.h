// The open-addressing index behind hash-consing. It stores ids; their keys live with the caller.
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

class IdTable {
 public:
  IdTable() : slots_(kInitialSlots) {}

  /// The stored id with this hash for which `same(id)` holds, or `kNoId`.
  template <class Same>
  [[nodiscard]] Id find(std::uint64_t hash, Same&& same) const {
    const auto tag = static_cast<std::uint32_t>(hash);
    const std::size_t mask = slots_.size() - 1;
    for (std::size_t at = tag & mask;; at = (at + 1) & mask) {
      const Slot slot = slots_[at];
      if (slot.id == kNoId || (slot.tag == tag && same(slot.id))) return slot.id;
    }
  }

  void prefetch(std::uint64_t hash) const {
    __builtin_prefetch(&slots_[static_cast<std::uint32_t>(hash) & (slots_.size() - 1)]);
  }

  /// `id` must not be in the table yet.
  void insert(std::uint64_t hash, Id id) {
    if (++count_ * 2 > slots_.size()) grow();
    place({static_cast<std::uint32_t>(hash), id});
  }

  /// Costs the same however large the table had grown.
  void clear() {
    slots_.assign(kInitialSlots, Slot{});
    count_ = 0;
  }

 private:
  static constexpr std::size_t kInitialSlots = 256;

  struct Slot {
    std::uint32_t tag = 0;
    Id id = kNoId;
  };

  void place(Slot slot) {
    const std::size_t mask = slots_.size() - 1;
    std::size_t at = slot.tag & mask;
    while (slots_[at].id != kNoId) at = (at + 1) & mask;
    slots_[at] = slot;
  }

  void grow();

  std::vector<Slot> slots_;
  std::size_t count_ = 0;
};

}  // namespace shapesat::egraph
