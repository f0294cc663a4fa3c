// Finds the matches of compiled patterns at one node.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <limits>
#include <span>

#include "egraph/machine.h"
#include "egraph/rewrite/member_index.h"
#include "egraph/rewrite/pattern.h"

namespace shapesat::egraph {

/// The views of `PatternView`, for `run_matches`.
template <class A>
class Matcher {
 public:
  /// All must outlive the matcher, and `index` must be up to date.
  Matcher(const EGraph<A>& graph, const MemberIndex& index, const Pattern& pattern,
          const CompiledPattern& compiled)
      : graph_(graph), index_(index), items_(pattern.items()), compiled_(compiled) {}

  /// Calls `found()` at each match rooted at the node `id`, until it returns true. May skip those
  /// whose nodes had all joined their classes by the epoch `since`.
  template <class Found>
  bool match(Id id, Epoch since, Found found) {
    registers_[0] = id;
    since_ = since == 0 || index_.joined(id) > since ? 0 : since;
    if (since_ != 0 && !looks_below_root()) return false;
    return run_matches(compiled_.program, *this, found);
  }

  /// The class of a variable, during `found`.
  [[nodiscard]] Id binding(std::size_t variable) const {
    return registers_[compiled_.variables[variable]];
  }

  template <class Next>
  bool each(const Instruction& instruction, Next&& next) {
    const Id input = registers_[instruction.input];
    const auto view = static_cast<PatternView>(instruction.view);
    if (view == PatternView::Root) return take_apart(input, instruction) && next();
    if (view == PatternView::Same) {
      return input == registers_[static_cast<std::size_t>(instruction.argument)] && next();
    }
    const Epoch since = since_;
    std::span<const Id> members = index_.members(input);
    if (since != 0 && view == PatternView::LastMember) {
      const auto is_old = [&](Id member) { return index_.joined(member) <= since; };
      members = {members.begin(), std::ranges::find_if(members, is_old)};
    }
    // Members lie scattered in a large e-graph, and this loop's cache misses overlap.
    for (const Id member : members.first(std::min(members.size(), kMostPrefetched))) {
      __builtin_prefetch(graph_.children(member).data());
    }
    for (const Id member : members) {
      const bool all_old = since != 0 && index_.joined(member) <= since;
      since_ = all_old ? since : 0;
      if (take_apart(member, instruction) && next()) return true;
    }
    since_ = since;
    return false;
  }

 private:
  static constexpr std::size_t kMostPrefetched = 64;

  [[nodiscard]] bool looks_below_root() const {
    return std::ranges::any_of(items_.first(items_.size() - 1),
                               [](const Pattern::Item& item) { return !item.variable; });
  }

  bool take_apart(Id id, const Instruction& instruction) {
    const Pattern::Item& item = items_[static_cast<std::size_t>(instruction.argument)];
    const Node node = graph_.node(id);
    if (node.symbol != item.symbol || node.value != item.value ||
        node.children.size() != item.arity || !node.weights.empty()) {
      return false;
    }
    for (std::size_t i = 0; i < item.arity; ++i) {
      registers_[instruction.output + i] = node.children[i];
    }
    return true;
  }

  const EGraph<A>& graph_;
  const MemberIndex& index_;
  std::span<const Pattern::Item> items_;
  const CompiledPattern& compiled_;
  std::array<Id, std::numeric_limits<Register>::max() + 1> registers_;
  /// 0 once the match so far holds a new node.
  Epoch since_ = 0;
};

}  // namespace shapesat::egraph
