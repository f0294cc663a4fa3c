// Python's operators on values other than plain scalars. Errors are put
// down to the builder's place.
#pragma once

#include <array>
#include <cstdint>

#include "frontend/read/value.h"
#include "rules/text/ast.h"

namespace shapesat::frontend {

[[nodiscard]] Value unary_operation(Builder& builder, rules::Operator op, const Value& a);
[[nodiscard]] Value binary_operation(Builder& builder, rules::Operator op, const Value& a,
                                     const Value& b);
/// `start op items[0] op items[1] ...`, for `+` or `*`.
[[nodiscard]] Value fold_items(Builder& builder, rules::Operator op, const Value& items,
                               Value start);
/// What `float(number)` gives.
[[nodiscard]] Value to_float(Builder& builder, const Value& number);

/// The class of what an arithmetic operator or a comparison makes of two scalars.
[[nodiscard]] NumberClass class_of_result(const NumberClass& a, const NumberClass& b,
                                          bool may_wrap);

[[nodiscard]] Value shape_value(Builder& builder, NodeId node, bool opts_out);
[[nodiscard]] TermId length(Builder& builder, const Value& value);

/// The start, stop and step of `range(*arguments)`.
[[nodiscard]] std::array<TermId, 3> range_bounds(Builder& builder, const Value& arguments);
[[nodiscard]] Value list_range(Builder& builder, TermId start, TermId step, std::int64_t count);

}  // namespace shapesat::frontend
