// The numbers by which the JSON and Graphviz forms refer to terms.
#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "rules/term/term.h"
#include "rules/text/json.h"

namespace shapesat::rules {

/// Numbers the terms that some roots reach from 0, operands first.
class Numbering {
 public:
  /// `terms` must outlive the numbering.
  Numbering(const Terms& terms, std::span<const TermId> roots)
      : terms_(terms), order_(terms.reached(roots)) {}

  [[nodiscard]] std::span<const TermId> order() const { return order_; }
  [[nodiscard]] std::size_t operator[](TermId id) const;
  [[nodiscard]] Json array(std::span<const TermId> ids) const;
  /// An object for each term, with its operands by their numbers.
  [[nodiscard]] Json nodes() const;

 private:
  const Terms& terms_;
  std::vector<TermId> order_;
};

}  // namespace shapesat::rules
