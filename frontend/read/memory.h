// Which arrays and lists may be one object in Python, or views of one another.
#pragma once

#include <cstddef>
#include <cstdint>
#include <set>
#include <string>
#include <vector>

#include "frontend/tensor/program.h"

namespace shapesat::frontend {

/// 0 is for what cannot be updated in place: numbers, NumPy's scalars and tuples.
using MemoryId = std::uint32_t;

/// What an update in place needs to know of a value.
struct Memory {
  MemoryId id = 0;
  /// An `Index` node that covers it, if it is only a part.
  NodeId part = kNoNode;
  bool is_read_only = false;
  /// On some path it is a number or a NumPy scalar, which `+=` replaces.
  bool may_be_scalar = false;
  /// It does on every path where it is an array.
  bool holds_floats = false;

  friend bool operator==(const Memory&, const Memory&) = default;
};

/// A union-find: memories that one name has on different paths are taken to overlap from then on.
class AliasSets {
 public:
  MemoryId add();
  /// Of a value that has one or the other.
  Memory join(Memory a, const Memory& b);
  [[nodiscard]] bool may_overlap(MemoryId a, MemoryId b) { return a != 0 && find(a) == find(b); }

  /// The names that have ever held a memory of this set.
  [[nodiscard]] std::set<std::string>& names(MemoryId id) { return sets_[find(id)].names; }

  /// A time, to be given to the two questions below.
  std::size_t mark() { return ++now_; }
  void note_update(MemoryId id) { sets_[find(id)].updated = now_; }
  [[nodiscard]] bool was_updated(MemoryId id, std::size_t since);
  /// Whether two sets that were there at that time have become one.
  [[nodiscard]] bool have_merged(std::size_t since) const;

 private:
  struct Set {
    /// The oldest stands for all.
    MemoryId parent = 0;
    std::size_t made = 0;
    std::size_t updated = 0;
    std::set<std::string> names{};
  };
  struct Merge {
    std::size_t time = 0;
    /// When the younger set was made.
    std::size_t made = 0;
  };

  MemoryId find(MemoryId id);

  std::vector<Set> sets_{1};
  std::vector<Merge> merges_;
  std::size_t now_ = 0;
};

}  // namespace shapesat::frontend
