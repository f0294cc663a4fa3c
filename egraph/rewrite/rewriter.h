// Conditional rewrites over ordered operands, as a rule system for the runner.
#pragma once

#include <algorithm>
#include <cstddef>
#include <functional>
#include <span>
#include <stdexcept>
#include <utility>
#include <vector>

#include "egraph/budget.h"
#include "egraph/rewrite/matcher.h"
#include "egraph/rewrite/pattern.h"
#include "egraph/rewrite/rebuild.h"

namespace shapesat::egraph {

template <class A>
struct Rewrite {
  Pattern left;
  Pattern right;
  /// Gets the class of each variable. Without one, the rewrite always applies.
  std::function<bool(const EGraph<A>&, std::span<const Id>)> condition{};
};

/// A search records only the matches that would change the e-graph, and pauses once it has about
/// as many as the e-graph has nodes. So memory follows the e-graph and not the number of matches,
/// and a large e-graph takes more iterations, each of them cheap.
template <class A>
class Rewriter {
 public:
  /// `graph` and `budget` must outlive the rewriter. A match costs one step. Throws
  /// `std::invalid_argument` if a left side does not compile, or lacks a variable of its right.
  Rewriter(EGraph<A>& graph, std::vector<Rewrite<A>> rewrites, Budget& budget)
      : graph_(graph), budget_(budget) {
    for (Rewrite<A>& rewrite : rewrites) {
      CompiledPattern compiled = compile(rewrite.left);
      if (rewrite.right.variable_count() > compiled.variables.size()) {
        throw std::invalid_argument("the right side has a variable that the left side lacks");
      }
      rules_.push_back({std::move(rewrite), std::move(compiled)});
    }
    rebuild();
  }

  [[nodiscard]] std::size_t rule_count() const { return rules_.size(); }
  /// The nodes that were live at the last rebuild, and all those added since.
  [[nodiscard]] std::size_t node_count() const { return graph_.node_count() - retired_count_; }

  std::size_t search(std::size_t index, std::size_t limit) {
    Rule& rule = rules_[index];
    Matcher<A> matcher(graph_, index_, rule.rewrite.left, rule.compiled);
    rule.matches.clear();
    recorded_ = 0;
    const std::size_t batch = std::max(kSmallestBatch, index_.live_count());
    auto sweep = rule.sweeps.rbegin();
    Id id = 0;
    for (; id < graph_.node_count() && recorded_ < batch; ++id) {
      while (sweep != rule.sweeps.rend() && sweep->end <= id) ++sweep;
      if (graph_.retired(id)) continue;
      const bool stopped = matcher.match(id, sweep == rule.sweeps.rend() ? 0 : sweep->epoch, [&] {
        found_.push_back(graph_.find(id));
        for (std::size_t i = 1; i < rule.width(); ++i) found_.push_back(matcher.binding(i - 1));
        if (found_.size() == kMatchesSiftedTogether * rule.width()) sift(rule);
        return recorded_ > limit || !budget_.spend();
      });
      if (stopped) break;
    }
    sift(rule);
    rule.last_search = {id, index_.epoch()};
    if (recorded_ == 0) commit(rule);
    return recorded_;
  }

  bool apply(std::size_t index) {
    Rule& rule = rules_[index];
    const Id nodes_before = graph_.node_count();
    bool merged = false;
    for (std::span<const Id> rest = rule.matches; !rest.empty();) {
      const auto matches = rest.first(std::min(rest.size(), kMatchesSiftedTogether * rule.width()));
      rest = rest.subspan(matches.size());
      // Most right sides have been added by now, for an earlier match.
      look_up_instances(rule, matches);
      for (std::size_t k = 0; k * rule.width() < matches.size(); ++k) {
        const std::span<const Id> match = matches.subspan(k * rule.width(), rule.width());
        Id right = looked_up(rule, k);
        if (right == kNoId) right = add_instance(rule.rewrite.right, match.subspan(1));
        merged |= merge_into_older(graph_, match.front(), right);
      }
    }
    commit(rule);
    return merged || graph_.node_count() > nodes_before;
  }

  /// Call this too after changing the e-graph from outside.
  void rebuild() {
    egraph::rebuild(graph_);
    index_.update(graph_);
    retired_count_ = graph_.node_count() - index_.live_count();
  }

 private:
  static constexpr std::size_t kMatchesSiftedTogether = 64;
  static constexpr std::size_t kSmallestBatch = 256;
  static constexpr int kProbesPerRule = 32;

  /// The matches at the nodes below `end` have been applied, as they stood at `epoch`.
  struct Sweep {
    Id end = 0;
    Epoch epoch = 0;
  };

  struct Rule {
    Rewrite<A> rewrite;
    CompiledPattern compiled;
    /// For each match its class, then its bindings.
    std::vector<Id> matches{};
    /// Each is later and shorter than the one before.
    std::vector<Sweep> sweeps{};
    Sweep last_search{};

    [[nodiscard]] std::size_t width() const { return 1 + compiled.variables.size(); }
  };

  /// Records those of the found matches that are worth applying.
  void sift(Rule& rule) {
    const std::size_t count = found_.size() / rule.width();
    look_up_instances(rule, found_);
    for (std::size_t k = 0; k < count; ++k) {
      const auto match = std::span<const Id>(found_).subspan(k * rule.width(), rule.width());
      if (looked_up(rule, k) == match.front()) continue;
      if (rule.rewrite.condition && !rule.rewrite.condition(graph_, match.subspan(1))) continue;
      rule.matches.insert(rule.matches.end(), match.begin(), match.end());
      ++recorded_;
    }
    found_.clear();
  }

  /// Runs the right side as a stack machine for several matches in step, so that their
  /// look-ups overlap.
  void look_up_instances(const Rule& rule, std::span<const Id> matches) {
    const std::size_t count = matches.size() / rule.width();
    const std::span<const Pattern::Item> items = rule.rewrite.right.items();
    stacks_.resize(kMatchesSiftedTogether * items.size());
    std::size_t top = 0;
    for (const Pattern::Item& item : items) {
      top -= item.arity;
      const auto slot = [&](std::size_t k) -> Id& { return stacks_[k * items.size() + top]; };
      if (item.variable) {
        for (std::size_t k = 0; k < count; ++k) {
          slot(k) = matches[k * rule.width() + 1 + *item.variable];
        }
      } else {
        graph_.template lookup_classes<kMatchesSiftedTogether>(
            count,
            [&](std::size_t k) { return Node{item.symbol, item.value, {&slot(k), item.arity}}; },
            [&](std::size_t k, Id root) { slot(k) = root; });
      }
      ++top;
    }
  }

  /// The class of the right side of match `k`, or `kNoId`.
  [[nodiscard]] Id looked_up(const Rule& rule, std::size_t k) const {
    return stacks_[k * rule.rewrite.right.items().size()];
  }

  Id add_instance(const Pattern& pattern, std::span<const Id> bindings) {
    const auto add = [&](const Node& node, bool is_operand) {
      const Id next = graph_.node_count();
      const Id id = graph_.add(node);
      if (id == next && is_operand) find_home(id);
      return id;
    };
    return instantiate(pattern, stack_, [&](std::size_t i) { return bindings[i]; }, add);
  }

  /// A new operand often equals a class that exists, and all that is built on it before that comes
  /// out is wasted. So the rules get a few tries at it first, without adding anything.
  void find_home(Id id) {
    if (!std::ranges::all_of(graph_.children(id), [&](Id at) { return index_.covers(at); })) return;
    const auto look_up = [&](const Node& node, bool /*is_operand*/) { return graph_.lookup(node); };
    for (const Rule& rule : rules_) {
      if (rule.rewrite.condition) continue;
      Matcher<A> matcher(graph_, index_, rule.rewrite.left, rule.compiled);
      const auto binding = [&](std::size_t i) { return matcher.binding(i); };
      int probes = 0;
      matcher.match(id, 0, [&] {
        const Id equal = instantiate(rule.rewrite.right, probe_stack_, binding, look_up);
        return (equal != kNoId && merge_into_older(graph_, id, equal)) ||
               ++probes == kProbesPerRule;
      });
      if (graph_.find(id) != id) return;
    }
  }

  /// The class of the pattern's instance, or `kNoId` as soon as `get` gives that for a node.
  template <class Binding, class Get>
  Id instantiate(const Pattern& pattern, std::vector<Id>& stack, Binding binding, Get get) {
    const std::span<const Pattern::Item> items = pattern.items();
    if (stack.size() < items.size()) stack.resize(items.size());
    Id* top = stack.data();
    for (const Pattern::Item& item : items) {
      top -= item.arity;
      const Id id = item.variable
                        ? binding(*item.variable)
                        : get({item.symbol, item.value, {top, item.arity}}, &item != &items.back());
      if (id == kNoId) return kNoId;
      *top++ = graph_.find(id);
    }
    return stack.front();
  }

  static void commit(Rule& rule) {
    // A condition can come true with no new node, so such a rule always searches everything.
    if (rule.rewrite.condition) return;
    while (!rule.sweeps.empty() && rule.sweeps.back().end <= rule.last_search.end) {
      rule.sweeps.pop_back();
    }
    rule.sweeps.push_back(rule.last_search);
  }

  EGraph<A>& graph_;
  Budget& budget_;
  std::vector<Rule> rules_;
  MemberIndex index_;
  std::size_t retired_count_ = 0;

  // The search under way.
  std::size_t recorded_ = 0;
  /// Laid out as `Rule::matches`.
  std::vector<Id> found_;
  std::vector<Id> stacks_;
  std::vector<Id> stack_;
  std::vector<Id> probe_stack_;
};

}  // namespace shapesat::egraph
