// Equality saturation: search every rule, apply the matches, rebuild, and repeat.
#pragma once

#include <algorithm>
#include <concepts>
#include <cstddef>
#include <limits>
#include <vector>

#include "egraph/budget.h"

namespace shapesat::egraph {

/// An e-graph with its rules, as the runner sees it. The system spends the budget as it works.
///
/// `search(rule, limit)` records that rule's matches in place of its earlier ones, and returns
/// their number; it may stop once that is above `limit`. `apply(rule)` rewrites the recorded
/// matches, and returns whether that changed the e-graph.
template <class S>
concept RuleSystem = requires(S system, std::size_t rule, std::size_t limit) {
  { system.rule_count() } -> std::convertible_to<std::size_t>;
  { system.search(rule, limit) } -> std::convertible_to<std::size_t>;
  { system.apply(rule) } -> std::same_as<bool>;
  system.rebuild();
  { system.node_count() } -> std::convertible_to<std::size_t>;
};

inline constexpr std::size_t kUnlimited = std::numeric_limits<std::size_t>::max();

struct RunLimits {
  std::size_t iterations = 30;
  /// Checked after each rule is applied.
  std::size_t nodes = 10'000;
  /// A rule with more matches than this sits out `ban_length` iterations. Both then double.
  std::size_t matches = 1'000;
  std::size_t ban_length = 5;
};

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

  /// Whether these matches may be applied. If not, the rule is banned.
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

/// Does not allocate when it is reused.
class Runner {
 public:
  /// `system` must be rebuilt on entry, and is on return.
  template <RuleSystem S>
  StopReason run(S& system, const RunLimits& limits, Budget& budget) {
    scheduler_.reset(system.rule_count(), limits);
    iterations_ = 0;
    while (!budget.exhausted()) {
      if (system.node_count() > limits.nodes) return StopReason::NodeLimit;
      if (iterations_ == limits.iterations) return StopReason::IterationLimit;
      const std::size_t iteration = iterations_++;
      search(system, iteration, budget);
      bool changed = false;
      for (const std::size_t rule : matched_) {
        if (budget.exhausted() || system.node_count() > limits.nodes) break;
        changed |= system.apply(rule);
      }
      if (changed) {
        system.rebuild();
      } else if (system.node_count() <= limits.nodes && !scheduler_.hasten(iteration)) {
        break;
      }
    }
    return budget.reason();
  }

  /// How many iterations the last run began.
  [[nodiscard]] std::size_t iterations() const { return iterations_; }

 private:
  template <RuleSystem S>
  void search(S& system, std::size_t iteration, const Budget& budget) {
    matched_.clear();
    for (std::size_t rule = 0; rule < system.rule_count() && !budget.exhausted(); ++rule) {
      if (scheduler_.banned(rule, iteration)) continue;
      const std::size_t matches = system.search(rule, scheduler_.match_limit(rule));
      if (matches > 0 && scheduler_.admit(rule, iteration, matches)) matched_.push_back(rule);
    }
  }

  BackoffScheduler scheduler_;
  std::vector<std::size_t> matched_;
  std::size_t iterations_ = 0;
};

}  // namespace shapesat::egraph
