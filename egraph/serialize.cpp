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
  // One node at a time: a whole document takes ten times the memory of its text.
  std::string text = R"({"nodes": {)";
  for (const SerializedNode& node : nodes) {
    const nlohmann::json fields = {{"op", node.label.op},
                                   {"children", names(node.children)},
                                   {"eclass", std::to_string(node.eclass)},
                                   {"cost", node.label.cost}};
    text += &node == nodes.data() ? "\n  \"" : ",\n  \"";
    text += std::to_string(node.id) + "\": ";
    text += fields.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
  }
  text += "},\n \"root_eclasses\": " + nlohmann::json(names(root_classes)).dump() + '}';
  return text;
}

}  // namespace shapesat::egraph
