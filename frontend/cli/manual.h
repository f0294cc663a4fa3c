// The man page and the shells' completions, written from the description of the command line.
#pragma once

#include <span>
#include <string>

#include "frontend/cli/usage.h"

namespace shapesat::cli {

// `commands` are all there are, each before those below it.
[[nodiscard]] std::string man_page(std::span<const CommandUsage> commands);
[[nodiscard]] std::string bash_completion(std::span<const CommandUsage> commands);
[[nodiscard]] std::string zsh_completion(std::span<const CommandUsage> commands);
[[nodiscard]] std::string fish_completion(std::span<const CommandUsage> commands);

}  // namespace shapesat::cli
