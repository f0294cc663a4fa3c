// A language for the engine's tests and benchmark: sums of two ordered operands, under
// commutativity and associativity.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <vector>

#include "egraph/saturation.h"

namespace shapesat::egraph {

struct NoAnalysis {
  struct Data {};
  static Data make(const auto& /*graph*/, const Node& /*node*/) { return {}; }
  static bool merge(Data& /*into*/, const Data& /*from*/) { return false; }
};

class Sums {
 public:
  /// Holds the sum of so many distinct leaves. A match costs a step of `budget`.
  Sums(int leaves, Budget& budget) : budget_(budget), root_(graph_.add({kLeaf, 0})) {
    for (int leaf = 1; leaf < leaves; ++leaf) root_ = add(graph_.add({kLeaf, leaf}), root_);
  }

  StopReason saturate(const RunLimits& limits) {
    return Saturation().run(*this, {&root_, 1}, limits, budget_);
  }

  [[nodiscard]] std::size_t live_nodes() const {
    std::size_t count = 0;
    for (Id id = 0; id < graph_.node_count(); ++id) count += graph_.retired(id) ? 0 : 1;
    return count;
  }

  EGraph<NoAnalysis>& graph() { return graph_; }
  static std::size_t rule_count() { return 2; }
  static bool may_match(std::size_t /*rule*/, Id /*node*/) { return true; }

  void match(std::size_t rule, Id node, Search& search) {
    const Id a = graph_.find(graph_.children(node)[0]);
    const Id rest = graph_.children(node)[1];
    const auto report = [&](Id right) {
      return !budget_.spend() || (right != graph_.find(node) && search.found(node, right));
    };
    if (rule == 0) {
      if (!search.is_known()) report(add(graph_.find(rest), a));
      return;
    }
    // `a + (b + c)` is `(a + b) + c`. In a loop of their own, the look-ups' cache misses overlap.
    regrouped_.clear();
    each_sum(rest, true, search, [&](Id b, Id c) {
      regrouped_.push_back({b, c});
      return false;
    });
    for (Regrouped& each : regrouped_) each.sum = lookup(a, each.b);
    for (Regrouped& each : regrouped_) {
      each.sum = each.sum == kNoId ? insert(a, each.b, search) : graph_.find(each.sum);
    }
    static_cast<void>(std::ranges::any_of(
        regrouped_, [&](const Regrouped& each) { return report(add(each.sum, each.c)); }));
  }

  /// The older root stays. It tends to have more users, and they do not go stale.
  void unite(Id a, Id b) {
    const auto [older, newer] = std::minmax({graph_.find(a), graph_.find(b)});
    graph_.merge(older, newer);
  }

  void repair(Id id) {
    unite(id, add(graph_.find(graph_.children(id)[0]), graph_.find(graph_.children(id)[1])));
    graph_.retire(id);
  }

 private:
  static constexpr Symbol kLeaf = 0;
  static constexpr Symbol kAdd = 1;
  static constexpr int kMostProbes = 32;

  struct Regrouped {
    Id b;
    Id c;
    Id sum = kNoId;
  };

  Id add(Id a, Id b) { return graph_.find(graph_.add({kAdd, 0, std::array{a, b}})); }
  [[nodiscard]] Id lookup(Id a, Id b) const { return graph_.lookup({kAdd, 0, std::array{a, b}}); }

  template <class Visit>
  void each_sum(Id root, bool is_last, Search& search, Visit visit) const {
    search.any_member(root, is_last, [&](Id member) {
      const std::span<const Id> operands = graph_.children(member);
      return !operands.empty() && visit(graph_.find(operands[0]), graph_.find(operands[1]));
    });
  }

  /// As in the integer algebra, the rules meet a new operand before anything is built on it.
  Id insert(Id a, Id b, Search& search) {
    const Id fresh = graph_.node_count();
    const Id id = add(a, b);
    if (id != fresh) return id;
    Id equal = lookup(b, a);
    int probes = 0;
    each_sum(b, false, search, [&](Id first, Id second) {
      const Id inner = equal == kNoId ? lookup(a, first) : kNoId;
      if (inner != kNoId) equal = lookup(graph_.find(inner), second);
      return equal != kNoId || ++probes == kMostProbes;
    });
    if (equal != kNoId) unite(id, equal);
    return graph_.find(id);
  }

  EGraph<NoAnalysis> graph_;
  Budget& budget_;
  Id root_;
  std::vector<Regrouped> regrouped_;
};

}  // namespace shapesat::egraph
