// The interactive loop. See docs/repl.md.
#pragma once

#include "frontend/cli/request.h"

namespace shapesat::cli {

/// Reads entries until the input ends. With piped input, fails if any entry did.
[[nodiscard]] ExitCode run_repl(Request request);

}  // namespace shapesat::cli
