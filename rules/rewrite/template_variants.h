// Templates, compiled for fitting.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "rules/term/rule_set.h"

namespace shapesat::rules {

/// A template with some of its literals left out: `max(x + a, b) // s` also gives `max(x, b)`.
struct TemplateVariant {
  /// How a literal gets its value.
  enum class Role : std::uint8_t {
    /// From the values that the rest of the variant leaves it.
    Solved,
    /// By trying the target's periods and slopes.
    Scale,
    /// By trying the places where the target changes.
    Threshold,
    /// By trying the target's extreme values.
    Level,
  };

  /// Operands come before the nodes that use them, and the root is last.
  struct Node {
    /// `Var` is the template's parameter, and `Int` a literal.
    Op op = Op::Int;
    bool is_bool = false;
    std::array<std::size_t, 3> operands{};
    /// For a literal: which of the variant's unknowns it is, or -1 for the fixed `number`.
    int unknown = -1;
    std::int64_t number = 0;
    /// Whether a solved literal lies below.
    bool open = false;
  };

  const Template* origin = nullptr;
  bool is_bool = false;
  /// Its operators.
  std::size_t size = 0;
  std::vector<Node> nodes{};
  std::vector<Role> unknowns{};
};

inline constexpr std::size_t kMostTemplateNodes = 31;

/// Every distinct variant, the smallest first. Throws `Error` at a template that is too large, or
/// does not have exactly one parameter.
[[nodiscard]] std::vector<TemplateVariant> variants_of(std::span<const Template> templates);

}  // namespace shapesat::rules
