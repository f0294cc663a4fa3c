// Solves facts for one of their subterms.
#pragma once

#include <boost/unordered/unordered_flat_map.hpp>
#include <functional>
#include <span>
#include <vector>

#include "rules/term/term.h"

namespace shapesat::rules {

/// Tells the terms in which a variable occurs.
class Occurrences {
 public:
  Occurrences(const Terms& terms, TermId variable) : terms_(terms), found_{{variable, true}} {}
  [[nodiscard]] bool in(TermId term);

 private:
  const Terms& terms_;
  boost::unordered_flat_map<TermId, bool> found_;
};

/// Guesses at terms without the variable that bound `subject`, which has it, from above or below.
/// Each comes from one of `facts`, with every factor and divisor that is no literal taken to be
/// positive. So the caller must prove it.
[[nodiscard]] std::vector<TermId> guess_bounds(Terms& terms, std::span<const TermId> facts,
                                               TermId subject, Occurrences& variable,
                                               bool is_upper);

}  // namespace shapesat::rules
