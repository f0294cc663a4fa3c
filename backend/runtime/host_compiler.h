// Compiles kernels with the machine's C++ compiler: `$CXX`, or else `c++`, `g++` or `clang++`.
#pragma once

#include <string>

#include "backend/runtime/library.h"

namespace shapesat::backend {

struct HostCode {
  Library library;
  /// False if it came from the cache.
  bool compiled = false;
};

/// Throws `Unavailable` if there is no compiler, or if it fails.
[[nodiscard]] HostCode compile_for_host(const std::string& source);

}  // namespace shapesat::backend
