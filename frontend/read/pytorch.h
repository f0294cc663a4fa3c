// PyTorch's spellings. Each is read only where PyTorch and NumPy give the same result.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "frontend/read/calls.h"
#include "frontend/read/statement.h"

namespace shapesat::frontend {

/// The first spelling that only PyTorch can run, and its place, as in "`.long()` at a:3:5". Empty
/// if there is none.
[[nodiscard]] std::string find_pytorch_spelling(std::span<const Statement> statements);

/// Refuses a method call that the two libraries read differently, and gives PyTorch's positional
/// `keepdim` its name. `next` is what follows the call, such as a subscript, or null.
void reconcile_method(Builder& builder, std::string_view name, std::vector<Argument>& arguments,
                      const rules::Expr* next);

}  // namespace shapesat::frontend
