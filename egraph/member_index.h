// The classes that some roots reach, with the members of each side by side.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "egraph/egraph.h"
#include "egraph/id_map.h"

namespace shapesat::egraph {

/// Counts the updates of an index, from 1.
using Epoch = std::uint32_t;

/// A match whose nodes all joined their classes before a search was found by that search. So a
/// later one can skip it, as in Datalog's semi-naive evaluation.
class MemberIndex {
 public:
  struct Member {
    Id id;
    Epoch joined;
  };

  /// Forgets when each node joined its class.
  void clear() { joinings_.clear(); }

  /// Stops at the first class beyond `most` nodes.
  template <class A>
  void update(const EGraph<A>& graph, std::span<const Id> roots, std::size_t most) {
    ++epoch_;
    members_.clear();
    classes_.clear();
    const auto reach = [&](Id id) {
      const Id root = graph.find(id);
      if (classes_[root] || members_.size() >= most) return;
      const std::size_t first = members_.size();
      const auto list = [&](Id member) {
        if (joinings_[member].root != root) joinings_.set(member, {root, epoch_});
        members_.push_back({member, joinings_[member].epoch});
        return false;
      };
      // A leaf cannot be bettered, and a constant's class gathers terms that are nothing to the
      // roots.
      if (graph.children(root).empty()) {
        list(root);
      } else {
        graph.any_member(root, list);
      }
      std::sort(members_.begin() + static_cast<std::ptrdiff_t>(first), members_.end(),
                [](const Member& a, const Member& b) {
                  return a.joined != b.joined ? a.joined > b.joined : a.id < b.id;
                });
      classes_.set(root, Extent{static_cast<std::uint32_t>(first),
                                static_cast<std::uint32_t>(members_.size() - first)});
    };
    std::ranges::for_each(roots, reach);
    for (std::size_t next = 0; next < members_.size();) {
      std::ranges::for_each(graph.children(members_[next++].id), reach);
    }
  }

  /// The members that are not retired, class by class, those nearest the roots first.
  [[nodiscard]] std::span<const Member> all() const { return members_; }
  /// The newest first. None for a class that was not reached.
  [[nodiscard]] std::span<const Member> members(Id root) const {
    const Extent extent = classes_[root].value_or(Extent{});
    return all().subspan(extent.first, extent.count);
  }
  [[nodiscard]] Epoch epoch() const { return epoch_; }

 private:
  struct Joining {
    Id root = kNoId;
    Epoch epoch = 0;
  };
  /// A part of `members_`.
  struct Extent {
    std::uint32_t first = 0;
    std::uint32_t count = 0;
  };

  Epoch epoch_ = 0;
  IdMap<Joining> joinings_;
  /// By root.
  IdMap<std::optional<Extent>> classes_;
  std::vector<Member> members_;
};

}  // namespace shapesat::egraph
