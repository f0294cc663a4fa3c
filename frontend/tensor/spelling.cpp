#include "frontend/tensor/spelling.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace shapesat::frontend {

std::string commas(const Words& words) { return fmt::format("{}", fmt::join(words, ", ")); }

std::string as_tuple(const Words& words) {
  return fmt::format("({}{})", commas(words), words.size() == 1 ? "," : "");
}

std::string one_or_tuple(const Words& words) {
  return words.size() == 1 ? words[0] : as_tuple(words);
}

Printed call_text(std::string_view function, const Words& arguments) {
  return {fmt::format("{}({})", function, commas(arguments))};
}

Words Speller::operands() const {
  Words words;
  for (const NodeId id : node.operands) words.push_back(tensor(id).text);
  return words;
}

bool Speller::is_number(std::size_t i) const {
  return may_be_number(program.nodes[node.operands[i]].type);
}

std::optional<std::int64_t> Speller::literal(std::size_t i) const {
  const Node& source = program.nodes[node.operands[i]];
  if (source.op != TensorOp::Scalar) return std::nullopt;
  const rules::Term& value = program.terms[source.sizes[0]];
  return value.op == rules::Op::Int ? std::optional(value.value) : std::nullopt;
}

std::string Speller::receiver() const {
  return is_number(0) ? call_text("array", {operand(0).text}).text
                      : operand(0).at(Precedence::Atom);
}

Words Speller::sizes() const {
  Words words;
  for (const TermId size : node.sizes) words.push_back(size == kNoTerm ? "None" : term(size).text);
  return words;
}

Words Speller::axes() const {
  Words words;
  for (const std::int64_t axis : node.axes.value_or(std::vector<std::int64_t>{})) {
    words.push_back(std::to_string(axis));
  }
  return words;
}

Words Speller::with_axes(Words arguments) const {
  if (node.axes) arguments.push_back("axis=" + one_or_tuple(axes()));
  if (node.keepdims) arguments.emplace_back("keepdims=True");
  return arguments;
}

Printed Speller::method(const Words& arguments) const {
  return call_text(fmt::format("{}.{}", receiver(), name), arguments);
}

Printed Speller::infix(Precedence own, Precedence left, Precedence right) const {
  const std::string first = operand(0).at(left);
  return {fmt::format("{} {} {}", first, name, operand(1).at(right)), own};
}

}  // namespace shapesat::frontend
