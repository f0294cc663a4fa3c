#include <cmath>
#include <cstdio>
#include <fstream>
#include <map>
#include <nlohmann/json.hpp>
#include <stdexcept>
#include <string>
#include <vector>

#include "egraph/extract/extractor.h"
#include "tests/bench/commands.h"

namespace shapesat::bench {
namespace {

using namespace egraph;
using nlohmann::json;

constexpr std::int64_t kSteps = 250'000'000;

/// An extraction-gym file, with its names and real costs beside the problem.
class GymFile {
 public:
  explicit GymFile(const json& document) {
    const json& nodes = document.at("nodes");
    const double scale = cost_scale(nodes);
    std::vector<ClassId> children;
    for (const auto& [name, node] : nodes.items()) {
      children.clear();
      for (const json& child : node.value("children", json::array())) {
        children.push_back(class_named(nodes.at(child.get<std::string>()).at("eclass")));
      }
      problem_.add_choice(class_named(node.at("eclass")), std::llround(cost_of(node) * scale),
                          children);
      nodes_.push_back({name, node.at("eclass"), cost_of(node)});
    }
    for (const json& root : document.at("root_eclasses")) problem_.add_root(class_named(root));
  }

  [[nodiscard]] const ExtractionProblem& problem() const { return problem_; }

  [[nodiscard]] json describe(const Selection& selection) const {
    json choices = json::object();
    double cost = 0;
    for (const ClassId id : selection.order()) {
      const Node& node = nodes_[selection.choice(id)];
      choices[node.eclass] = node.name;
      cost += node.cost;
    }
    return {{"cost", cost}, {"choices", choices}};
  }

 private:
  struct Node {
    std::string name;
    std::string eclass;
    double cost;
  };

  static double cost_of(const json& node) { return node.value("cost", 1.0); }

  /// The factor that turns costs into integers: 1 if they are, else the largest safe power of ten.
  static double cost_scale(const json& nodes) {
    double total = 0;
    bool integral = true;
    for (const json& node : nodes) {
      if (cost_of(node) < 0) throw std::invalid_argument("a cost is negative");
      total += cost_of(node);
      integral &= cost_of(node) == std::floor(cost_of(node));
    }
    const double room = static_cast<double>(kInfiniteCost) / 2 / std::max(total, 1e-200);
    return integral && room >= 1 ? 1 : std::pow(10, std::floor(std::log10(room)));
  }

  ClassId class_named(const json& name) {
    const auto [entry, is_new] = classes_.try_emplace(name.get<std::string>());
    if (is_new) entry->second = problem_.add_class();
    return entry->second;
  }

  ExtractionProblem problem_;
  std::map<std::string, ClassId> classes_;
  std::vector<Node> nodes_;
};

}  // namespace

void extract(Arguments arguments) {
  const std::string path(arguments[0]);
  std::ifstream input(path);
  if (!input) throw std::invalid_argument("cannot read " + path);
  const GymFile file(json::parse(input));

  const double start = cpu_seconds();
  Extractor extractor;
  if (!extractor.greedy(file.problem())) {
    throw std::invalid_argument("a root has no finite term in " + path);
  }
  Budget budget(kSteps);
  const bool optimal = extractor.optimize(file.problem(), budget);
  const double seconds = cpu_seconds() - start;

  json result = file.describe(extractor.selection());
  result["seconds"] = seconds;
  result["optimal"] = optimal;
  std::puts(result.dump().c_str());
}

}  // namespace shapesat::bench
