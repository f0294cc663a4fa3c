// An e-graph in flat, append-only storage.
//
// A node never changes, and its children are the ids that it was built with. So an id names both
// a class, through `find`, and one finite term: provers and explanations can walk terms without
// meeting a cycle. A node whose children have since joined other classes is stale; `rebuild` adds
// its up-to-date copy and retires it.
#pragma once

#include <algorithm>
#include <array>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <span>
#include <utility>
#include <vector>

#include "egraph/id_table.h"
#include "egraph/stable_store.h"

namespace shapesat::egraph {

using Symbol = std::uint16_t;

/// A node's content. The language gives `symbol`, `value` and `weights` their meaning.
struct Node {
  Symbol symbol = 0;
  std::int64_t value = 0;
  std::span<const Id> children{};
  /// Empty, or one for each child.
  std::span<const std::int64_t> weights{};
};

/// An e-class analysis. `merge` narrows `into` by `from`, and says whether `into` changed.
template <class A>
concept Analysis = requires(A analysis, typename A::Data& into, const typename A::Data& from) {
  { analysis.merge(into, from) } -> std::same_as<bool>;
};

/// Besides `merge`, `A` provides `Data make(const EGraph<A>&, const Node&)`.
template <Analysis A>
class EGraph {
 public:
  using Data = typename A::Data;

  explicit EGraph(A analysis = {}) : analysis_(std::move(analysis)) {}

  /// The id of this very node, in a class of its own if it is new.
  Id add(const Node& node) {
    const std::uint64_t hash = hash_of(node);
    const Id known = index_.find(hash, [&](Id id) { return same(id, node); });
    return known != kNoId ? known : append(node, hash);
  }

  /// The id of this very node, or `kNoId`.
  [[nodiscard]] Id lookup(const Node& node) const {
    return index_.find(hash_of(node), [&](Id id) { return same(id, node); });
  }

  /// Calls `found(k, root)` with the class of each node `node_at(k)`, or with `kNoId`, for `count`
  /// nodes, at most `N`. In a large e-graph a look-up is a chain of cache misses; this overlaps
  /// them.
  template <std::size_t N, class NodeAt, class Found>
  void lookup_classes(std::size_t count, NodeAt node_at, Found found) const {
    std::array<std::uint64_t, N> hashes;
    std::array<Id, N> likely;
    for (std::size_t k = 0; k < count; ++k) index_.prefetch(hashes[k] = hash_of(node_at(k)));
    for (std::size_t k = 0; k < count; ++k) {
      likely[k] = index_.find(hashes[k], [](Id) { return true; });
      if (likely[k] == kNoId) continue;
      __builtin_prefetch(&nodes_[likely[k]]);
      __builtin_prefetch(&parents_[likely[k]]);
    }
    for (std::size_t k = 0; k < count; ++k) {
      if (likely[k] != kNoId) __builtin_prefetch(nodes_[likely[k]].children);
    }
    for (std::size_t k = 0; k < count; ++k) {
      Id id = likely[k];
      if (id != kNoId && !same(id, node_at(k))) id = lookup(node_at(k));
      found(k, id == kNoId ? kNoId : find(id));
    }
  }

  /// The spans last until `clear`.
  [[nodiscard]] Node node(Id id) const {
    const Stored& stored = nodes_[id];
    return {stored.symbol, stored.value, children(id), weights(id)};
  }
  [[nodiscard]] Symbol symbol(Id id) const { return nodes_[id].symbol; }
  [[nodiscard]] std::int64_t value(Id id) const { return nodes_[id].value; }
  [[nodiscard]] std::span<const Id> children(Id id) const {
    return {nodes_[id].children, nodes_[id].arity};
  }
  [[nodiscard]] std::span<const std::int64_t> weights(Id id) const {
    return {nodes_[id].weights, nodes_[id].weights != nullptr ? nodes_[id].arity : 0};
  }

  /// The root of the class: the member that stands for it.
  [[nodiscard]] Id find(Id id) const {
    while (parents_[id] != id) id = parents_[id] = parents_[parents_[id]];
    return id;
  }

  /// Joins two classes under the root of `keep`. Returns false if they were one already.
  bool merge(Id keep, Id other) {
    keep = find(keep);
    other = find(other);
    if (keep == other) return false;
    parents_[other] = keep;
    std::swap(next_members_[keep], next_members_[other]);
    analysis_.merge(data_[keep], data_[other]);
    --class_count_;
    return true;
  }

  /// A class is a ring: following this from any member visits them all, retired ones too.
  [[nodiscard]] Id next_member(Id id) const { return next_members_[id]; }

  /// A retired node still leads to its class, but is neither matched, rebuilt nor extracted.
  void retire(Id id) { nodes_[id].retired = true; }
  [[nodiscard]] bool retired(Id id) const { return nodes_[id].retired; }

  /// Visits the members that are not retired, starting at `id`, until `visit` returns true.
  /// `visit` may add nodes, but must not merge this class.
  template <class Visit>
  bool any_member(Id id, Visit&& visit) const {
    Id member = id;
    do {
      if (!retired(member) && visit(member)) return true;
      member = next_members_[member];
    } while (member != id);
    return false;
  }

  /// What is known of this term; a root's data covers its whole class. The reference lasts until
  /// the next node is added.
  [[nodiscard]] const Data& data(Id id) const { return data_[id]; }
  [[nodiscard]] Data& data(Id id) { return data_[id]; }
  [[nodiscard]] A& analysis() { return analysis_; }
  [[nodiscard]] const A& analysis() const { return analysis_; }

  /// Recomputes a node's data from its children's. Returns whether that narrowed it.
  bool reanalyze(Id id) { return analysis_.merge(data_[id], analysis_.make(*this, node(id))); }

  [[nodiscard]] bool stale(Id id) const {
    return std::ranges::any_of(children(id), [&](Id child) { return parents_[child] != child; });
  }

  /// Restores congruence after merges. `repair(id)` is called for each stale node, and returns
  /// whether it changed anything: it should add the node's copy over the children's roots, merge
  /// the two and retire the original, but may leave alone a node that no longer matters.
  template <class Repair>
  void rebuild(Repair&& repair) {
    for (bool changed = true; changed;) {
      changed = false;
      for (Id id = 0; id < node_count(); ++id) {
        if (!retired(id) && stale(id)) changed |= repair(id);
      }
    }
  }

  /// Ids run from 0 to here, and children come before their parents.
  [[nodiscard]] Id node_count() const { return static_cast<Id>(nodes_.size()); }
  [[nodiscard]] std::size_t class_count() const { return class_count_; }

  /// Keeps the memory, so that a reused e-graph does not allocate.
  void clear() {
    nodes_.clear();
    parents_.clear();
    next_members_.clear();
    data_.clear();
    child_store_.clear();
    weight_store_.clear();
    index_.clear();
    class_count_ = 0;
  }

 private:
  struct Stored {
    std::int64_t value;
    const Id* children;
    const std::int64_t* weights;
    std::uint32_t arity;
    Symbol symbol;
    bool retired;
  };

  static std::uint64_t hash_of(const Node& node) {
    std::uint64_t hash =
        mix(std::uint64_t{node.symbol} << 48U, static_cast<std::uint64_t>(node.value));
    for (const Id child : node.children) hash = mix(hash, child);
    for (const std::int64_t weight : node.weights) {
      hash = mix(hash, static_cast<std::uint64_t>(weight));
    }
    return hash;
  }

  [[nodiscard]] bool same(Id id, const Node& node) const {
    const Stored& stored = nodes_[id];
    if (stored.symbol != node.symbol || stored.value != node.value ||
        stored.arity != node.children.size() || weights(id).size() != node.weights.size()) {
      return false;
    }
    for (std::size_t i = 0; i < node.children.size(); ++i) {
      if (stored.children[i] != node.children[i]) return false;
    }
    for (std::size_t i = 0; i < node.weights.size(); ++i) {
      if (stored.weights[i] != node.weights[i]) return false;
    }
    return true;
  }

  Id append(const Node& node, std::uint64_t hash) {
    const Id id = node_count();
    data_.push_back(analysis_.make(*this, node));
    nodes_.push_back({node.value, child_store_.copy(node.children),
                      weight_store_.copy(node.weights),
                      static_cast<std::uint32_t>(node.children.size()), node.symbol, false});
    parents_.push_back(id);
    next_members_.push_back(id);
    index_.insert(hash, id);
    ++class_count_;
    return id;
  }

  A analysis_;
  std::vector<Stored> nodes_;
  mutable std::vector<Id> parents_;
  std::vector<Id> next_members_;
  std::vector<Data> data_;
  StableStore<Id> child_store_;
  StableStore<std::int64_t> weight_store_;
  IdTable index_;
  std::size_t class_count_ = 0;
};

}  // namespace shapesat::egraph
