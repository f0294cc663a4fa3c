// Updates in place, such as `x += y`. Programs have no side effects, so a name that would see one
// through a view or a second name is refused at its next use.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include "frontend/read/names.h"

namespace shapesat::frontend {

/// `result`, as a view of `base` if NumPy can make it one.
[[nodiscard]] Value as_view(Builder& builder, Value result, const Value& base);
/// `result`, with the memory that the function or method written `name` gives it.
[[nodiscard]] Value as_result_of(Builder& builder, std::string_view name, Value result,
                                 const Value& first_argument);

/// What `a op= b` leaves in `a`, given `result`, which is `a op b`: NumPy keeps an array's type.
[[nodiscard]] Value keep_type(Builder& builder, const Value& a, const Value& result);

/// Call it for each name that gets a new value.
void note_name(Builder& builder, const std::string& name, const Value& value);
/// Marks as stale every other name that may see an update of `before`, which `name` holds.
void mark_aliases(Builder& builder, Names& names, const std::string& name, const Value& before);
/// Whether `value` or one of its items may have been updated since `AliasSets::mark` gave `since`.
[[nodiscard]] bool was_updated(Builder& builder, const Value& value, std::size_t since);

}  // namespace shapesat::frontend
