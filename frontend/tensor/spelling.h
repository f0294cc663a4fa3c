// What the operators' spellings share. A spelling is one node as Python text.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "frontend/tensor/program.h"
#include "rules/text/expression_text.h"

namespace shapesat::frontend {

using rules::Precedence;
using rules::Printed;
using Words = std::vector<std::string>;

[[nodiscard]] std::string commas(const Words& words);
[[nodiscard]] std::string as_tuple(const Words& words);
/// Where one number does as well as a tuple of one.
[[nodiscard]] std::string one_or_tuple(const Words& words);
[[nodiscard]] Printed call_text(std::string_view function, const Words& arguments);

struct Speller {
  const Program& program;
  const Node& node;
  /// The operator's.
  std::string_view name;
  std::function<Printed(NodeId)> tensor;
  std::function<Printed(TermId)> term;

  [[nodiscard]] Printed operand(std::size_t i) const { return tensor(node.operands[i]); }
  [[nodiscard]] Words operands() const;
  [[nodiscard]] bool is_number(std::size_t i) const;
  /// The value of operand `i`, if it is an integer literal.
  [[nodiscard]] std::optional<std::int64_t> literal(std::size_t i) const;
  /// The first operand, before a dot or a bracket. A Python number has no methods.
  [[nodiscard]] std::string receiver() const;
  [[nodiscard]] Words sizes() const;
  [[nodiscard]] Words axes() const;
  /// `arguments`, then the node's `axis=` and `keepdims=`.
  [[nodiscard]] Words with_axes(Words arguments) const;

  [[nodiscard]] Printed function(const Words& arguments) const {
    return call_text(name, arguments);
  }
  [[nodiscard]] Printed method(const Words& arguments) const;
  [[nodiscard]] Printed infix(Precedence own, Precedence left, Precedence right) const;
};

}  // namespace shapesat::frontend
