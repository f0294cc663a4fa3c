// The numbers by which the JSON and Graphviz forms refer to terms.
#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <vector>

#include "rules/term/term.h"

namespace shapesat::rules {

/// Numbers the terms that some roots reach from 0, operands first.
class Numbering {
 public:
  /// `terms` must outlive the numbering.
  Numbering(const Terms& terms, std::span<const TermId> roots)
      : terms_(terms), order_(terms.reached(roots)) {}

  [[nodiscard]] std::span<const TermId> order() const { return order_; }
  [[nodiscard]] std::size_t operator[](TermId id) const;
  /// The numbers of `ids`, as a JSON array.
  [[nodiscard]] std::string array(std::span<const TermId> ids) const;
  /// One term as a JSON object, with its operands by their numbers.
  [[nodiscard]] std::string json_node(TermId id) const;

 private:
  const Terms& terms_;
  std::vector<TermId> order_;
};

}  // namespace shapesat::rules
