// Rebuilding for the tests' languages, whose operands are ordered.
#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include "egraph/egraph.h"

namespace shapesat::egraph {

template <class A>
void rebuild(EGraph<A>& graph, std::int64_t steps = 1'000'000) {
  Budget budget(steps);
  graph.rebuild(budget, [&](Id id) {
    std::vector<Id> roots;
    for (const Id child : graph.children(id)) roots.push_back(graph.find(child));
    const Id copy = graph.find(graph.add({graph.symbol(id), 0, roots}));
    graph.merge(std::min(copy, graph.find(id)), std::max(copy, graph.find(id)));
    graph.retire(id);
  });
}

}  // namespace shapesat::egraph
