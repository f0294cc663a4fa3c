// Endings for error messages, which say what may have been meant.
#pragma once

#include <span>
#include <string>
#include <string_view>

namespace shapesat::rules {

/// "; did you mean `x`?" if one of the `known` words is close to `word`, or else nothing.
[[nodiscard]] std::string suggestion(std::string_view word,
                                     std::span<const std::string_view> known);

/// "; write `True`" for `true`, and so on for other spellings of constants; or else nothing.
[[nodiscard]] std::string_view constant_advice(std::string_view name);

}  // namespace shapesat::rules
