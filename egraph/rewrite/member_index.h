// The live members of each class side by side, with the time at which each joined it.
#pragma once

#include <cstddef>
#include <cstdint>
#include <numeric>
#include <span>
#include <vector>

#include "egraph/egraph.h"

namespace shapesat::egraph {

/// Counts the updates of an index, from 1.
using Epoch = std::uint32_t;

/// A match whose nodes all joined their classes before a search was found by that search. So a
/// later one can skip it, as in Datalog's semi-naive evaluation.
class MemberIndex {
 public:
  /// `graph` must be rebuilt, and be the same graph at each call.
  template <class A>
  void update(const EGraph<A>& graph) {
    ++epoch_;
    const Id count = graph.node_count();
    places_.resize(count);
    starts_.assign(count + 1, 0);
    std::erase_if(by_age_,
                  [&](Id id) { return graph.retired(id) || graph.find(id) != places_[id].root; });
    for (Id id = 0; id < count; ++id) {
      if (graph.retired(id)) continue;
      const Id root = graph.find(id);
      ++starts_[root];
      if (places_[id].root == root) continue;
      places_[id] = {root, epoch_};
      by_age_.push_back(id);
    }
    std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
    members_.resize(by_age_.size());
    for (const Id id : by_age_) members_[--starts_[places_[id].root]] = id;
  }

  /// The newest first.
  [[nodiscard]] std::span<const Id> members(Id root) const {
    return {members_.data() + starts_[root], starts_[root + 1] - starts_[root]};
  }
  [[nodiscard]] Epoch joined(Id id) const { return places_[id].joined; }
  [[nodiscard]] bool covers(Id id) const { return id < places_.size(); }
  [[nodiscard]] Epoch epoch() const { return epoch_; }
  [[nodiscard]] std::size_t live_count() const { return members_.size(); }

 private:
  struct Place {
    Id root = kNoId;
    Epoch joined = 0;
  };

  Epoch epoch_ = 0;
  std::vector<Place> places_;
  std::vector<Id> by_age_;
  std::vector<Id> members_;
  /// Where each class starts in `members_`. Filling it from the back turns ends into starts.
  std::vector<std::uint32_t> starts_;
};

}  // namespace shapesat::egraph
