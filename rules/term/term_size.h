// The size of a term, for callers that ask about many terms of one deep graph.
#pragma once

#include <cstddef>

#include "rules/term/term.h"

namespace shapesat::rules {

/// What `Terms::size` gives, or `most` if that is less. The cost follows the answer.
[[nodiscard]] std::size_t size_up_to(const Terms& terms, TermId root, std::size_t most);

}  // namespace shapesat::rules
