// Python's operators, attributes and subscripts on values other than plain scalars. Errors are put
// down to the builder's place.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string_view>

#include "frontend/program/value.h"
#include "rules/text/ast.h"

namespace shapesat::frontend {

[[nodiscard]] Value unary_operation(Builder& builder, rules::Operator op, const Value& a);
[[nodiscard]] Value binary_operation(Builder& builder, rules::Operator op, const Value& a,
                                     const Value& b);
/// What `float(number)` gives.
[[nodiscard]] Value to_float(Builder& builder, const Value& number);
/// What `a op= b` leaves in `a`, given `result`, which is `a op b`: NumPy keeps a tensor's type.
[[nodiscard]] Value update_in_place(Builder& builder, const Value& a, const Value& result);

[[nodiscard]] bool is_attribute(std::string_view name);
[[nodiscard]] Value attribute(Builder& builder, const Value& base, std::string_view name);
[[nodiscard]] Value shape_value(Builder& builder, NodeId node, bool opts_out);
[[nodiscard]] TermId length(Builder& builder, const Value& value);

/// The start, stop and step of `range(*arguments)`.
[[nodiscard]] std::array<TermId, 3> range_bounds(Builder& builder, const Value& arguments);
[[nodiscard]] Value list_range(Builder& builder, TermId start, TermId step, std::int64_t count);

/// One item between square brackets. Unless it is a slice, it has only a `start`.
struct Item {
  bool is_slice = false;
  Value start{};
  Value stop{};
  Value step{};
};

[[nodiscard]] Value subscript(Builder& builder, const Value& base, std::span<const Item> items);

}  // namespace shapesat::frontend
