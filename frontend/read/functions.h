// The tables of the functions and methods that programs can call.
#pragma once

#include <cstddef>
#include <span>
#include <string_view>

#include "frontend/read/value.h"

namespace shapesat::frontend {

using Values = std::span<const Value>;

struct Function {
  std::string_view name;
  /// Their names, with a space between. A first one called `a` takes a tensor. As a method, the
  /// function gathers several arguments into a parameter whose name starts with `*`. One that
  /// starts with `+` always gathers them all. From one that starts with `=` on, they need a name.
  std::string_view parameters;
  std::size_t required = 0;
  /// Gets a value for each parameter, and `None` for those left out.
  Value (*apply)(Builder& builder, Values arguments) = nullptr;

  [[nodiscard]] bool takes_tensor() const {
    return parameters == "a" || parameters.starts_with("a ");
  }
};

/// NumPy's functions that make a node or ask about one. Printed programs use these.
[[nodiscard]] std::span<const Function> tensor_functions();
/// Python's builtins.
[[nodiscard]] std::span<const Function> python_functions();
/// NumPy's functions that are a short way to write the first ones.
[[nodiscard]] std::span<const Function> derived_functions();
/// The methods that are no function of NumPy's, or differ from it. Most are PyTorch's,
/// and mean what one of the others does.
[[nodiscard]] std::span<const Function> torch_methods();

}  // namespace shapesat::frontend
