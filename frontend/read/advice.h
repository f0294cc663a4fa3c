// What to tell users who write what NumPy, PyTorch or Python has, and this language lacks.
#pragma once

#include <string>
#include <string_view>

namespace shapesat::frontend {

/// Whether `name` is one of `words`, each of which stands between spaces.
[[nodiscard]] bool is_among(std::string_view name, std::string_view words);

/// "; write ..." for a well-known function or method that is missing, or else nothing.
[[nodiscard]] std::string advice_for_function(std::string_view name);

/// Whether it is the usual name of a library, such as `torch`, whose functions are not NumPy's.
[[nodiscard]] bool is_other_library(std::string_view name);

}  // namespace shapesat::frontend
