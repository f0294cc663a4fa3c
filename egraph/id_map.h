// A value for each of a few ids in a graph that may be huge.
#pragma once

#include <cstddef>
#include <vector>

#include "egraph/id_table.h"

namespace shapesat::egraph {

/// As fast to read as a vector, but clearing it costs as much as what was set, not as the graph.
template <class T>
class IdMap {
 public:
  /// `blank` is the value of an id that is not set.
  explicit IdMap(T blank = {}) : blank_(blank) {}

  [[nodiscard]] T operator[](Id id) const { return id < values_.size() ? values_[id] : blank_; }

  /// Returns the value that it had.
  T set(Id id, T value) {
    if (id >= values_.size()) values_.resize((2 * std::size_t{id}) + 1, blank_);
    const T before = values_[id];
    values_[id] = value;
    ids_.push_back(id);
    return before;
  }

  void clear() {
    for (const Id id : ids_) values_[id] = blank_;
    ids_.clear();
  }

 private:
  T blank_;
  std::vector<T> values_;
  std::vector<Id> ids_;
};

}  // namespace shapesat::egraph
