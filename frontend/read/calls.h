// Finds the function that a call names, and gives each of its parameters an argument.
#pragma once

#include <initializer_list>
#include <span>
#include <string_view>
#include <vector>

#include "frontend/read/functions.h"

namespace shapesat::frontend {

struct Argument {
  /// Empty unless it is passed by name.
  std::string_view name;
  Value value;
};

/// Each is null if there is none. The second looks among NumPy's functions first.
[[nodiscard]] const Function* find_builtin(std::string_view name);
[[nodiscard]] const Function* find_function(std::string_view name);
/// Every function is a method too.
[[nodiscard]] const Function* find_method(std::string_view name);
/// The functions that a printed program can call.
[[nodiscard]] std::vector<std::string_view> function_names();
/// Every name that `find_function` knows.
[[nodiscard]] std::vector<std::string_view> callable_names();

/// `name` is what it was called, which may be another name for it.
[[nodiscard]] Value call_function(Builder& builder, const Function& function, std::string_view name,
                                  std::vector<Argument> arguments);
/// Throws `rules::Error` if `base` has no such method.
[[nodiscard]] Value call_method(Builder& builder, const Value& base, std::string_view name,
                                std::vector<Argument> arguments);
[[nodiscard]] bool is_attribute(std::string_view name);
[[nodiscard]] Value attribute(Builder& builder, const Value& base, std::string_view name);
/// `math.name(...)`, which gives a Python number.
[[nodiscard]] Value call_math(Builder& builder, std::string_view name,
                              std::span<const Argument> arguments);
/// For one function to call another, which must exist.
[[nodiscard]] Value call(Builder& builder, std::string_view name,
                         std::initializer_list<Value> arguments);

}  // namespace shapesat::frontend
