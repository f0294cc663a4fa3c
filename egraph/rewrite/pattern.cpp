#include "egraph/rewrite/pattern.h"

#include <algorithm>
#include <limits>
#include <stdexcept>

namespace shapesat::egraph {
namespace {

/// No variable lives here, as it holds the matched node.
constexpr Register kUnbound = 0;

Instruction instruction(PatternView view, std::size_t input, std::size_t output,
                        std::size_t argument) {
  return {static_cast<std::uint8_t>(view), static_cast<Register>(input),
          static_cast<Register>(output), static_cast<std::int64_t>(argument)};
}

/// For each item, the items that are its operands.
std::vector<std::vector<std::size_t>> operands_of(std::span<const Pattern::Item> items) {
  std::vector<std::vector<std::size_t>> operands;
  std::vector<std::size_t> stack;
  for (const Pattern::Item& item : items) {
    operands.emplace_back(stack.end() - static_cast<std::ptrdiff_t>(item.arity), stack.end());
    stack.resize(stack.size() - item.arity);
    stack.push_back(operands.size() - 1);
  }
  return operands;
}

}  // namespace

Pattern Pattern::variable(std::uint8_t number) {
  Pattern pattern;
  pattern.items_.push_back({.variable = number});
  return pattern;
}

Pattern::Pattern(Symbol symbol, std::initializer_list<Pattern> operands, std::int64_t value) {
  for (const Pattern& operand : operands) {
    items_.insert(items_.end(), operand.items_.begin(), operand.items_.end());
  }
  items_.push_back({.symbol = symbol, .value = value, .arity = operands.size()});
}

std::size_t Pattern::variable_count() const {
  std::size_t count = 0;
  for (const Item& item : items_) {
    if (item.variable) count = std::max<std::size_t>(count, *item.variable + 1U);
  }
  return count;
}

CompiledPattern compile(const Pattern& pattern) {
  const std::span<const Pattern::Item> items = pattern.items();
  if (items.back().variable) throw std::invalid_argument("a pattern cannot be a lone variable");
  if (items.size() > std::numeric_limits<Register>::max()) {
    throw std::invalid_argument("the pattern is too large");
  }
  const auto operands = operands_of(items);
  auto members_left = std::ranges::count_if(items, [](const auto& item) { return !item.variable; });
  CompiledPattern result{{}, std::vector<Register>(pattern.variable_count(), kUnbound)};
  // The item that each register must match. Breadth first, so variables are compared early.
  std::vector<std::size_t> registers{items.size() - 1};
  for (std::size_t at = 0; at < registers.size(); ++at) {
    const std::size_t item = registers[at];
    if (items[item].variable) continue;
    const PatternView member = --members_left == 0 ? PatternView::LastMember : PatternView::Member;
    result.program.push_back(
        instruction(at == 0 ? PatternView::Root : member, at, registers.size(), item));
    for (const std::size_t operand : operands[item]) {
      if (const auto variable = items[operand].variable) {
        Register& home = result.variables[*variable];
        if (home == kUnbound) {
          home = static_cast<Register>(registers.size());
        } else {
          result.program.push_back(instruction(PatternView::Same, registers.size(), 0, home));
        }
      }
      registers.push_back(operand);
    }
  }
  if (std::ranges::count(result.variables, kUnbound) > 0) {
    throw std::invalid_argument("the pattern skips a variable");
  }
  return result;
}

}  // namespace shapesat::egraph
