// What the operators' spellings share. A spelling is one node as Python text.
#pragma once

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "frontend/tensor/program.h"
#include "rules/text/expression_text.h"

namespace shapesat::frontend {

using rules::Precedence;
using rules::Printed;
using Words = std::vector<std::string>;

inline std::string commas(const Words& words) { return fmt::format("{}", fmt::join(words, ", ")); }

inline std::string as_tuple(const Words& words) {
  return fmt::format("({}{})", commas(words), words.size() == 1 ? "," : "");
}

/// Where one number does as well as a tuple of one.
inline std::string one_or_tuple(const Words& words) {
  return words.size() == 1 ? words[0] : as_tuple(words);
}

inline Printed call_text(std::string_view function, const Words& arguments) {
  return {fmt::format("{}({})", function, commas(arguments))};
}

struct Speller {
  const Program& program;
  const Node& node;
  /// The operator's.
  std::string_view name;
  std::function<Printed(NodeId)> tensor;
  std::function<Printed(TermId)> term;

  [[nodiscard]] const Node& source(std::size_t i) const { return program.nodes[node.operands[i]]; }
  [[nodiscard]] Printed operand(std::size_t i) const { return tensor(node.operands[i]); }
  [[nodiscard]] Words operands() const {
    Words words;
    for (const NodeId id : node.operands) words.push_back(tensor(id).text);
    return words;
  }
  /// Whether operand `i` is this integer literal.
  [[nodiscard]] bool is_literal(std::size_t i, std::int64_t value) const {
    if (source(i).op != TensorOp::Scalar) return false;
    const rules::Term& number = program.terms[source(i).sizes[0]];
    return number.op == rules::Op::Int && number.value == value;
  }
  /// The first operand, before a dot or a bracket. A Python number has no methods.
  [[nodiscard]] std::string receiver() const {
    return may_be_number(source(0).type) ? call_text("array", {operand(0).text}).text
                                         : operand(0).at(Precedence::Atom);
  }
  [[nodiscard]] Words sizes() const {
    Words words;
    for (const TermId id : node.sizes) words.push_back(id == kNoTerm ? "None" : term(id).text);
    return words;
  }
  [[nodiscard]] Words axes() const {
    Words words;
    for (const auto axis : node.axes.value_or(backend::Shape{}))
      words.push_back(std::to_string(axis));
    return words;
  }
  /// `arguments`, then the node's `axis=` and `keepdims=`.
  [[nodiscard]] Words with_axes(Words arguments) const {
    if (node.axes) arguments.push_back("axis=" + one_or_tuple(axes()));
    if (node.keepdims) arguments.emplace_back("keepdims=True");
    return arguments;
  }
  [[nodiscard]] Printed method(const Words& arguments) const {
    return call_text(fmt::format("{}.{}", receiver(), name), arguments);
  }
  [[nodiscard]] Printed infix(Precedence own, Precedence left, Precedence right) const {
    const std::string first = operand(0).at(left);
    return {fmt::format("{} {} {}", first, name, operand(1).at(right)), own};
  }
};

}  // namespace shapesat::frontend
