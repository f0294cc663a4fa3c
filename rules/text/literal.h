// The values of literals, and of the arithmetic that spells large ones, as in `2**63 - 1`.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "rules/text/ast.h"

namespace shapesat::rules {

/// Nothing if the digits are malformed. Saturates at `kInfinity`.
[[nodiscard]] std::optional<Wide> integer_value(std::string_view text);
[[nodiscard]] std::optional<double> float_value(std::string_view text);
/// `text` is without its quotes.
[[nodiscard]] std::string string_value(std::string_view text);

/// `a op b`, if it is a power, a shift or a mask, or an operand lies beyond int64. Other arithmetic
/// on literals stays as it was written.
[[nodiscard]] std::optional<Wide> fold_literals(Operator op, Wide a, Wide b);

}  // namespace shapesat::rules
