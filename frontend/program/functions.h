// The functions and methods that programs can call.
#pragma once

#include <cstddef>
#include <span>
#include <string_view>
#include <vector>

#include "frontend/program/value.h"

namespace shapesat::frontend {

struct Argument {
  /// Empty unless it is passed by name.
  std::string_view name;
  Value value;
};

struct Function {
  std::string_view name;
  /// Their names, with a space between. A first one called `a` takes a tensor. As a method, the
  /// function gathers several arguments into a parameter whose name starts with `*`.
  std::string_view parameters;
  std::size_t required = 0;
  /// Gets a value for each parameter, and `None` for those left out.
  Value (*apply)(Builder& builder, std::span<const Value> arguments) = nullptr;

  [[nodiscard]] bool takes_tensor() const {
    return parameters == "a" || parameters.starts_with("a ");
  }
};

/// Null if there is none.
[[nodiscard]] const Function* find_function(std::string_view name);

/// For a method, the first argument is the tensor before the dot.
[[nodiscard]] Value call_function(Builder& builder, const Function& function,
                                  std::vector<Argument> arguments, bool as_method);

}  // namespace shapesat::frontend
