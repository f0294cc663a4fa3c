// Patterns over ordered operands, and their compilation for the matching machine.
#pragma once

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <optional>
#include <span>
#include <vector>

#include "egraph/egraph.h"
#include "egraph/machine.h"

namespace shapesat::egraph {

/// A term with variables. It matches and builds nodes that have no weights.
class Pattern {
 public:
  struct Item {
    /// Set for a variable, and then the rest means nothing.
    std::optional<std::uint8_t> variable{};
    Symbol symbol = 0;
    std::int64_t value = 0;
    std::size_t arity = 0;
  };

  /// The variables of a rewrite are numbered from 0 without gaps.
  [[nodiscard]] static Pattern variable(std::uint8_t number);
  explicit Pattern(Symbol symbol, std::initializer_list<Pattern> operands = {},
                   std::int64_t value = 0);

  /// In postfix order.
  [[nodiscard]] std::span<const Item> items() const { return items_; }
  /// One more than the highest variable.
  [[nodiscard]] std::size_t variable_count() const;

 private:
  Pattern() = default;

  std::vector<Item> items_;
};

/// What the instructions of a compiled pattern do. The argument of the first three is the index of
/// an item of the pattern; they take apart the nodes that fit that item.
enum class PatternView : std::uint8_t {
  /// Register 0 holds a node, not a class.
  Root,
  Member,
  /// As `Member`, but no later instruction picks a node.
  LastMember,
  /// `input` and the register in `argument` hold one class.
  Same,
};

struct CompiledPattern {
  MatchProgram program;
  /// The register in which each variable ends up.
  std::vector<Register> variables;
};

/// Throws `std::invalid_argument` if the pattern is a lone variable, skips a variable's number,
/// or needs more registers than there are.
[[nodiscard]] CompiledPattern compile(const Pattern& pattern);

}  // namespace shapesat::egraph
