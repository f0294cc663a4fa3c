#include "egraph/serialize.h"

#include <nlohmann/json.hpp>

namespace shapesat::egraph {
namespace {

/// The format's ids are strings.
std::vector<std::string> names(std::span<const Id> ids) {
  std::vector<std::string> result;
  result.reserve(ids.size());
  for (const Id id : ids) result.push_back(std::to_string(id));
  return result;
}

}  // namespace

std::string to_json(std::span<const SerializedNode> nodes, std::span<const Id> root_classes) {
  nlohmann::json graph{{"nodes", nlohmann::json::object()}, {"root_eclasses", names(root_classes)}};
  for (const SerializedNode& node : nodes) {
    graph["nodes"][std::to_string(node.id)] = {{"op", node.label.op},
                                               {"children", names(node.children)},
                                               {"eclass", std::to_string(node.eclass)},
                                               {"cost", node.label.cost}};
  }
  return graph.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

}  // namespace shapesat::egraph
