// What a program in C says beyond its values, so that its result can be pasted in its place.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <string>
#include <vector>

namespace shapesat::frontend {

/// In the order in which C converts two operands to the greater.
enum class CType : std::uint8_t { Bool, Int, Unsigned, Long, UnsignedLong };

[[nodiscard]] constexpr bool is_unsigned(CType type) {
  return type == CType::Unsigned || type == CType::UnsignedLong;
}

struct CNotation {
  struct Input {
    /// Such as `threadIdx.x`, for the input `threadIdx_x`.
    std::string spelling;
    CType type = CType::Int;
    /// Not 0 for an array, which is read as an unknown function.
    std::size_t subscripts = 0;
  };
  struct Target {
    std::string name;
    /// What stands before the `=`.
    std::string text;
  };

  std::map<std::string, Input, std::less<>> inputs;
  /// One for each output, if those are assignments.
  std::vector<Target> targets;
  /// Whether it computes anything in 64 bits.
  bool is_wide = false;
};

}  // namespace shapesat::frontend
