// The conditions that were assumed, as plain terms, and which of them share variables.
#pragma once

#include <boost/unordered/unordered_flat_map.hpp>
#include <cstddef>
#include <span>
#include <vector>

#include "rules/term/term.h"

namespace shapesat::rules {

/// Conditions are indexed only once a question needs it.
class FactIndex {
 public:
  void add(TermId condition) { conditions_.push_back(condition); }
  void truncate(std::size_t count);
  [[nodiscard]] std::size_t size() const { return conditions_.size(); }
  [[nodiscard]] std::span<const TermId> all() const { return conditions_; }

  /// The conditions that are tied to `root` by shared variables, in the order of adding. Of more
  /// than `most`, the nearest.
  [[nodiscard]] std::vector<TermId> related(const Terms& terms, TermId root, std::size_t most);

 private:
  struct Mention {
    TermId variable;
    std::size_t condition;
  };

  std::vector<TermId> conditions_;
  /// In the order of their conditions, for the first `indexed_` of those.
  std::vector<Mention> mentions_;
  std::size_t indexed_ = 0;
  boost::unordered_flat_map<TermId, std::vector<std::size_t>> by_variable_;
};

}  // namespace shapesat::rules
