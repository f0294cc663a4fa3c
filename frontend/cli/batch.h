// `simplify --jsonl`: many programs, one a line.
#pragma once

#include <istream>

#include "frontend/cli/request.h"

namespace shapesat::cli {

/// Writes one line to standard output for each line of `input` that is not blank, in order, as
/// soon as it can. Memory does not grow with the number of lines. Returns whether all succeeded.
[[nodiscard]] bool simplify_batch(std::istream& input, const Request& request, const Rules& rules);

}  // namespace shapesat::cli
