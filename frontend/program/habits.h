// What to tell users who write what NumPy, PyTorch or Python has, and this language lacks or reads
// in another way.
#pragma once

#include <span>
#include <string>
#include <string_view>

#include "frontend/program/calls.h"

namespace shapesat::frontend {

/// "; write ..." for a well-known function or method that is missing, or else nothing.
[[nodiscard]] std::string advice_for_function(std::string_view name);

/// These refuse, or warn of, a call that PyTorch and NumPy would not read alike.
void check_function_habits(Builder& builder, std::string_view name,
                           std::span<const Argument> arguments);
void check_method_habits(Builder& builder, std::string_view name,
                         std::span<const Argument> arguments);

/// Whether it is the usual name of a library, such as `torch`, whose functions are not NumPy's.
[[nodiscard]] bool is_other_library(std::string_view name);
/// The message for `library.member`.
[[nodiscard]] std::string other_library_message(std::string_view library, std::string_view member);

}  // namespace shapesat::frontend
