// Equality saturation: apply every rule at every node, rebuild, and repeat.
#pragma once

#include <algorithm>
#include <cstddef>
#include <iterator>
#include <ranges>
#include <span>
#include <utility>
#include <vector>

#include "egraph/budget.h"
#include "egraph/member_index.h"

namespace shapesat::egraph {

/// Keeps one explosive rule from starving the others, by egg's exponential back-off.
class BackoffScheduler {
 public:
  void reset(std::size_t rules, const RunLimits& limits) {
    rules_.assign(rules, {limits.matches, limits.ban_length, 0});
  }

  [[nodiscard]] bool banned(std::size_t rule, std::size_t iteration) const {
    return iteration < rules_[rule].banned_until;
  }
  [[nodiscard]] std::size_t match_limit(std::size_t rule) const { return rules_[rule].match_limit; }

  /// Whether so many matches are within the limit. If not, the rule is banned.
  bool admit(std::size_t rule, std::size_t iteration, std::size_t matches) {
    State& state = rules_[rule];
    if (matches <= state.match_limit) return true;
    state.banned_until = iteration + std::max<std::size_t>(state.ban_length, 1);
    state.match_limit = doubled(state.match_limit);
    state.ban_length = doubled(state.ban_length);
    return false;
  }

  /// After an iteration that changed nothing: shortens the bans so that the first to end does so
  /// now. Returns false if no rule was banned, which means that the e-graph is saturated.
  bool hasten(std::size_t iteration) {
    std::size_t first_end = kUnlimited;
    for (const State& state : rules_) {
      if (iteration < state.banned_until) first_end = std::min(first_end, state.banned_until);
    }
    for (State& state : rules_) {
      if (iteration < state.banned_until) state.banned_until -= first_end - iteration - 1;
    }
    return first_end != kUnlimited;
  }

 private:
  struct State {
    std::size_t match_limit;
    std::size_t ban_length;
    std::size_t banned_until;
  };

  static std::size_t doubled(std::size_t count) {
    return std::clamp<std::size_t>(count, 1, kUnlimited / 4) * 2;
  }

  std::vector<State> rules_;
};

/// What a language's matcher is given, to look into classes and to report what it finds.
class Search {
 public:
  /// Calls `visit` with each member of a class until it returns true, and returns whether it did.
  /// `is_last` says that the pattern picks no further member, so one that would only complete a
  /// match that is already known is skipped. Nothing is visited in a class that the roots do not
  /// reach.
  template <class Visit>
  bool any_member(Id root, bool is_last, Visit&& visit) {
    const Epoch since = since_;
    for (const MemberIndex::Member& member : index_.members(root)) {
      const bool is_known = member.joined <= since;
      if (is_known && is_last) break;
      since_ = is_known ? since : 0;
      if (visit(member.id)) return true;
    }
    since_ = since;
    return false;
  }

  [[nodiscard]] bool reaches(Id root) const { return !index_.members(root).empty(); }
  /// Whether an earlier search has seen every node that the match at hand has picked.
  [[nodiscard]] bool is_known() const { return since_ != 0; }

  /// Records that two terms are equal. Returns true if the search of this rule should end.
  bool found(Id left, Id right) {
    matches_.emplace_back(left, right);
    return matches_.size() > room_;
  }

 private:
  friend class Saturation;

  MemberIndex index_;
  std::vector<std::pair<Id, Id>> matches_;
  std::size_t room_ = 0;
  /// 0 once the match at hand holds a new node.
  Epoch since_ = 0;
};

/// An e-graph with its rules. `may_match` is a quick test, and is not asked of a leaf.
/// `match(rule, node, search)` reports the matches rooted at a node
/// whose sides are not yet one class, and spends the budget as it works. `unite` merges such sides,
/// and `repair` is that of `EGraph::rebuild`.
template <class L>
concept Language = requires(L language, std::size_t rule, Id id, Search& search) {
  language.graph();
  language.rule_count();
  language.may_match(rule, id);
  language.match(rule, id, search);
  language.unite(id, id);
  language.repair(id);
};

/// Saturates the classes that some roots reach. Does not allocate when it is reused.
class Saturation {
 public:
  template <Language L>
  StopReason run(L& language, std::span<const Id> roots, const RunLimits& limits, Budget& budget) {
    auto& graph = language.graph();
    scheduler_.reset(language.rule_count(), limits);
    searched_.assign(language.rule_count(), 0);
    search_.index_.clear();
    last_node_ = graph.node_count() + std::min(limits.nodes, std::size_t{kNoId});
    for (iterations_ = 0; !budget.exhausted();) {
      if (graph.node_count() > last_node_) return StopReason::NodeLimit;
      if (iterations_ == limits.iterations) return StopReason::IterationLimit;
      const std::size_t iteration = iterations_++;
      search_.index_.update(graph, roots, limits.nodes);
      operators_.clear();
      std::ranges::copy_if(
          search_.index_.all() | std::views::reverse, std::back_inserter(operators_),
          [&](const MemberIndex::Member& node) { return !graph.children(node.id).empty(); });
      bool changed = false;
      for (std::size_t rule = 0; rule < searched_.size(); ++rule) {
        if (scheduler_.banned(rule, iteration)) continue;
        const std::size_t matches = apply(language, rule, budget);
        if (scheduler_.admit(rule, iteration, matches)) searched_[rule] = search_.index_.epoch();
        changed |= matches > 0;
      }
      if (changed) {
        graph.rebuild(budget, [&](Id id) { language.repair(id); });
      } else if (graph.node_count() <= last_node_ && !scheduler_.hasten(iteration)) {
        break;
      }
    }
    return budget.reason();
  }

  /// How many iterations the last run began.
  [[nodiscard]] std::size_t iterations() const { return iterations_; }

 private:
  /// Returns the number of matches. Those of one node are applied before the next is searched, from
  /// the leaves up, so that little is built twice over classes that are about to merge.
  template <Language L>
  std::size_t apply(L& language, std::size_t rule, const Budget& budget) {
    const std::size_t limit = scheduler_.match_limit(rule);
    std::size_t count = 0;
    for (const MemberIndex::Member& node : operators_) {
      if (!language.may_match(rule, node.id)) continue;
      if (count > limit || budget.exhausted() || language.graph().node_count() > last_node_) break;
      search_.since_ = node.joined <= searched_[rule] ? searched_[rule] : 0;
      search_.room_ = limit - count;
      language.match(rule, node.id, search_);
      for (const auto& [left, right] : search_.matches_) language.unite(left, right);
      count += search_.matches_.size();
      search_.matches_.clear();
    }
    return count;
  }

  BackoffScheduler scheduler_;
  Search search_;
  /// The nodes to search, from the leaves up.
  std::vector<MemberIndex::Member> operators_;
  /// By rule: the epoch of its last whole search.
  std::vector<Epoch> searched_;
  std::size_t last_node_ = 0;
  std::size_t iterations_ = 0;
};

}  // namespace shapesat::egraph
