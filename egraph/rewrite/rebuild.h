// Restores an e-graph's invariants, for a language whose operands are ordered.
#pragma once

#include <algorithm>
#include <type_traits>
#include <vector>

#include "egraph/egraph.h"

namespace shapesat::egraph {

/// An analysis that has nothing to say.
struct NoAnalysis {
  struct Data {};
  static Data make(const auto& /*graph*/, const Node& /*node*/) { return {}; }
  static bool merge(Data& /*into*/, const Data& /*from*/) { return false; }
};

/// The older root stays. It tends to have more users, and they do not go stale.
template <class A>
bool merge_into_older(EGraph<A>& graph, Id a, Id b) {
  a = graph.find(a);
  b = graph.find(b);
  return graph.merge(std::min(a, b), std::max(a, b));
}

/// Data can narrow for ever around a cycle, as bounds that creep by one do. So one
/// rebuild makes only this many passes; what the classes then hold is still true.
inline constexpr int kMostRefinements = 32;

/// Narrows each class's data by what its members make of their children's.
template <class A>
void propagate_data(EGraph<A>& graph) {
  bool changed = true;
  for (int pass = 0; changed && pass < kMostRefinements; ++pass) {
    changed = false;
    for (Id id = 0; id < graph.node_count(); ++id) {
      if (graph.retired(id)) continue;
      A& analysis = graph.analysis();
      changed |= analysis.merge(graph.data(graph.find(id)), analysis.make(graph, graph.node(id)));
    }
  }
}

/// Afterwards no live node is stale, so congruent nodes share a class, and data has reached the
/// parents. A node that was retired must stay stale, so `promote` cannot be used with this.
template <class A>
void rebuild(EGraph<A>& graph) {
  std::vector<Id> roots;
  graph.rebuild([&](Id id) {
    Node copy = graph.node(id);
    roots.clear();
    for (const Id child : copy.children) roots.push_back(graph.find(child));
    copy.children = roots;
    merge_into_older(graph, id, graph.add(copy));
    graph.retire(id);
    return true;
  });
  if constexpr (!std::is_empty_v<typename A::Data>) propagate_data(graph);
}

}  // namespace shapesat::egraph
