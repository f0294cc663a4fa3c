// An e-graph in flat, append-only storage.
//
// A node never changes, and its children are the ids that it was built with. So an id names both
// a class, through `find`, and one finite term: provers and explanations can walk terms without
// meeting a cycle. A node whose children have since joined other classes is stale; `rebuild` adds
// its up-to-date copy and retires it.
//
// Scopes undo by a trail: `pop` truncates the storage, and restores the older nodes that changed.
#pragma once

#include <algorithm>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <ranges>
#include <span>
#include <utility>
#include <vector>

#include "egraph/budget.h"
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
    const std::uint64_t key = key_of(node);
    const Id known = lookup(node, key);
    return known != kNoId ? known : append(node, key);
  }

  /// The id of this very node, or `kNoId`.
  [[nodiscard]] Id lookup(const Node& node) const { return lookup(node, key_of(node)); }

  /// The spans last as long as the node.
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
    while (parents_[id] != id) {
      const Id above = parents_[parents_[id]];
      // An older node's path is left long, as the shortcut could outlive the merge that it skips.
      if (id >= floor_) parents_[id] = above;
      id = above;
    }
    return id;
  }

  /// Joins two classes under the root of `keep`. Returns false if they were one already.
  bool merge(Id keep, Id other) {
    keep = find(keep);
    other = find(other);
    if (keep == other) return false;
    save(keep);
    save(other);
    parents_[other] = keep;
    std::swap(next_members_[keep], next_members_[other]);
    if (analysis_.merge(data_[keep], data_[other])) notify_users(keep);
    notify_users(other);
    --class_count_;
    return true;
  }

  /// A class is a ring: following this from any member visits them all, retired ones too.
  [[nodiscard]] Id next_member(Id id) const { return next_members_[id]; }

  /// A retired node still leads to its class, but is neither matched, rebuilt nor extracted.
  void retire(Id id) {
    save(id);
    nodes_[id].retired = true;
  }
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
  /// The same, to change. If that matters to the node's users, call `notify_users` too.
  [[nodiscard]] Data& edit(Id id) {
    save(id);
    return data_[id];
  }
  [[nodiscard]] A& analysis() { return analysis_; }
  [[nodiscard]] const A& analysis() const { return analysis_; }

  /// Narrows a node and its class by what its children now make. Returns whether the node changed.
  bool reanalyze(Id id) {
    const Data made = analysis_.make(*this, node(id));
    if (parents_[id] != id) narrow(find(id), made);
    return narrow(id, made);
  }

  /// Has the next `rebuild` look at the nodes that have `id` as a child.
  void notify_users(Id id) {
    if (last_uses_[id] != kNoUse) pending_.push_back(id);
  }

  [[nodiscard]] bool stale(Id id) const {
    return std::ranges::any_of(children(id), [&](Id child) { return parents_[child] != child; });
  }

  /// Restores congruence after merges, and carries narrowed data upwards. `repair(id)` is called
  /// for each stale node: it should add the node's copy over the children's roots, merge the two
  /// and retire the original, but may leave alone a node that no longer matters.
  ///
  /// A node costs a step. What is left when the budget runs out, as it does when bounds creep
  /// around a cycle, stays undone: the e-graph then knows less, but nothing false.
  template <class Repair>
  void rebuild(Budget& budget, Repair&& repair) {
    for (std::size_t next = 0; next < pending_.size() && !budget.exhausted();) {
      for (Use at = last_uses_[pending_[next++]]; at != kNoUse && budget.spend();
           at = uses_[at].previous) {
        const Id user = uses_[at].user;
        if (retired(user)) continue;
        if (stale(user)) {
          repair(user);
        } else {
          reanalyze(user);
        }
      }
    }
    pending_.clear();
  }

  /// Opens a scope. What awaits a `rebuild` now is not brought back by `pop`.
  void push() {
    scopes_.push_back(
        {floor_, trail_.size(), class_count_, child_store_.mark(), weight_store_.mark()});
    floor_ = node_count();
  }

  /// Puts everything back as it was at the matching `push`, in time for what has changed since.
  void pop() {
    const Scope& scope = scopes_.back();
    for (Id id = node_count(); id-- > floor_;) {
      index_.erase(key_of(node(id)), id);
      for (const Id child : children(id) | std::views::reverse) {
        last_uses_[child] = uses_.back().previous;
        uses_.pop_back();
      }
    }
    for (; trail_.size() > scope.trail; trail_.pop_back()) {
      const Saved& saved = trail_.back();
      parents_[saved.id] = saved.parent;
      next_members_[saved.id] = saved.next_member;
      nodes_[saved.id].retired = saved.retired;
      data_[saved.id] = saved.data;
    }
    truncate(floor_);
    child_store_.release(scope.children);
    weight_store_.release(scope.weights);
    class_count_ = scope.class_count;
    floor_ = scope.floor;
    scopes_.pop_back();
  }

  /// Ids run from 0 to here, and children come before their parents.
  [[nodiscard]] Id node_count() const { return static_cast<Id>(nodes_.size()); }
  [[nodiscard]] std::size_t class_count() const { return class_count_; }

  /// Keeps the memory, so that a reused e-graph does not allocate.
  void clear() {
    truncate(0);
    uses_.clear();
    trail_.clear();
    scopes_.clear();
    floor_ = 0;
    child_store_.clear();
    weight_store_.clear();
    index_.clear();
    class_count_ = 0;
  }

 private:
  using Use = std::uint32_t;
  static constexpr Use kNoUse = ~Use{0};

  struct Stored {
    std::int64_t value;
    const Id* children;
    const std::int64_t* weights;
    std::uint32_t arity;
    Symbol symbol;
    bool retired;
  };
  /// One link in the list of the nodes that have some child, newest first.
  struct UseLink {
    Id user;
    Use previous;
  };
  /// A node that is older than the innermost scope, as it was before a change.
  struct Saved {
    Id id;
    Id parent;
    Id next_member;
    bool retired;
    Data data;
  };
  struct Scope {
    Id floor;
    std::size_t trail;
    std::size_t class_count;
    StableStore<Id>::Mark children;
    StableStore<std::int64_t>::Mark weights;
  };

  void save(Id id) {
    if (id < floor_)
      trail_.push_back({id, parents_[id], next_members_[id], retired(id), data_[id]});
  }

  bool narrow(Id id, const Data& by) {
    Data narrowed = data_[id];
    if (!analysis_.merge(narrowed, by)) return false;
    edit(id) = narrowed;
    notify_users(id);
    return true;
  }

  void truncate(Id count) {
    nodes_.resize(count);
    parents_.resize(count);
    next_members_.resize(count);
    last_uses_.resize(count);
    data_.resize(count);
    pending_.clear();
  }

  /// Most nodes are small enough to be their own key, so finding one reads no other memory. The
  /// low bits tell the cases apart: a hash, a value alone, or one or two children alone.
  static std::uint64_t key_of(const Node& node) {
    constexpr unsigned kFieldBits = 23;
    const auto value = static_cast<std::uint64_t>(node.value);
    const std::size_t arity = node.children.size();
    const std::uint64_t head = (std::uint64_t{node.symbol} << 2U) | (arity + 1);
    if (arity == 0) {
      if (value >> (2 * kFieldBits) == 0) return (value << 18U) | head;
    } else if (arity <= 2 && value == 0 && node.weights.empty()) {
      const std::uint64_t first = node.children.front();
      const std::uint64_t last = node.children.back();
      if ((first | last) >> kFieldBits == 0) return (((first << kFieldBits) | last) << 18U) | head;
    }
    std::uint64_t hash = mix(std::uint64_t{node.symbol} << 48U, value);
    for (const Id child : node.children) hash = mix(hash, child);
    for (const std::int64_t weight : node.weights) {
      hash = mix(hash, static_cast<std::uint64_t>(weight));
    }
    return hash << 2U;
  }

  [[nodiscard]] Id lookup(const Node& node, std::uint64_t key) const {
    return index_.find(key, [&](Id id) { return key % 4 != 0 || same(id, node); });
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

  Id append(const Node& node, std::uint64_t key) {
    const Id id = node_count();
    data_.push_back(analysis_.make(*this, node));
    nodes_.push_back({node.value, child_store_.copy(node.children),
                      weight_store_.copy(node.weights),
                      static_cast<std::uint32_t>(node.children.size()), node.symbol, false});
    parents_.push_back(id);
    next_members_.push_back(id);
    last_uses_.push_back(kNoUse);
    for (const Id child : node.children) {
      uses_.push_back({id, std::exchange(last_uses_[child], static_cast<Use>(uses_.size()))});
    }
    index_.insert(key, id);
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
  /// By node.
  std::vector<Use> last_uses_;
  std::vector<UseLink> uses_;
  /// The nodes whose users have not heard of a merge or of narrower data.
  std::vector<Id> pending_;
  std::vector<Saved> trail_;
  std::vector<Scope> scopes_;
  /// The first node of the innermost scope.
  Id floor_ = 0;
};

}  // namespace shapesat::egraph
