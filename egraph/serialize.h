// Writes an e-graph as the JSON that egg's tools read (the egraph-serialize format).
#pragma once

#include <span>
#include <string>
#include <vector>

#include "egraph/egraph.h"

namespace shapesat::egraph {

/// How a node is shown.
struct Label {
  std::string op;
  /// Must be finite.
  double cost = 1;
};

struct SerializedNode {
  Id id = kNoId;
  Id eclass = kNoId;
  Label label;
  /// For each operand, a listed node of its class.
  std::vector<Id> children;
};

[[nodiscard]] std::string to_json(std::span<const SerializedNode> nodes,
                                  std::span<const Id> root_classes);

/// Lists each node that is not retired, under the `Label` that `label(id)` gives. A class whose
/// members are all retired is listed by its root, so that no child dangles.
template <class A, class Labeller>
[[nodiscard]] std::string serialize(const EGraph<A>& graph, std::span<const Id> roots,
                                    Labeller&& label) {
  std::vector<Id> listed_member(graph.node_count(), kNoId);
  for (Id id = graph.node_count(); id-- > 0;) {
    Id& member = listed_member[graph.find(id)];
    if (!graph.retired(id) || (member == kNoId && graph.find(id) == id)) member = id;
  }
  std::vector<SerializedNode> nodes;
  for (Id id = 0; id < graph.node_count(); ++id) {
    if (graph.retired(id) && listed_member[id] != id) continue;
    nodes.push_back({id, graph.find(id), label(id), {}});
    for (const Id child : graph.children(id)) {
      nodes.back().children.push_back(listed_member[graph.find(child)]);
    }
  }
  std::vector<Id> root_classes;
  for (const Id root : roots) root_classes.push_back(graph.find(root));
  return to_json(nodes, root_classes);
}

}  // namespace shapesat::egraph
