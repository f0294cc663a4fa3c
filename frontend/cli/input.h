// The files that users name as programs, and advice when one is something else.
#pragma once

#include <filesystem>
#include <functional>

#include "frontend/cli/request.h"

namespace shapesat::cli {

/// The request's text, file or standard input.
[[nodiscard]] Source read_input(const Request& request);

/// Calls `use` with the file's text. If that fails, and the file's name shows that it holds no
/// program, the error says what to do with it instead.
void use_program_file(const std::filesystem::path& path,
                      const std::function<void(const Source&)>& use);

/// The request's program, after printing its warnings.
[[nodiscard]] Program read_program(Simplifier& simplifier, const Request& request);

/// Tells a user at a terminal that the program is waiting for them.
void note_typed_input();

}  // namespace shapesat::cli
