#include <charconv>
#include <cstdio>
#include <limits>
#include <stdexcept>
#include <string>

#include "egraph/rewrite/rewriter.h"
#include "egraph/runner.h"
#include "tests/bench/commands.h"

namespace shapesat::bench {
namespace {

using namespace egraph;

constexpr Symbol kLeaf = 0;
constexpr Symbol kAdd = 1;
/// The nodes triple with each leaf: this many give 14 million.
constexpr int kMostLeaves = 15;

int leaf_count(std::string_view text) {
  int count = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), count);
  if (error != std::errc{} || end != text.end() || count < 1 || count > kMostLeaves) {
    throw std::invalid_argument("N must be a number from 1 to " + std::to_string(kMostLeaves));
  }
  return count;
}

std::vector<Rewrite<NoAnalysis>> sum_laws() {
  const Pattern a = Pattern::variable(0);
  const Pattern b = Pattern::variable(1);
  const Pattern c = Pattern::variable(2);
  const auto add = [](const Pattern& x, const Pattern& y) { return Pattern(kAdd, {x, y}); };
  return {{add(a, b), add(b, a)}, {add(a, add(b, c)), add(add(a, b), c)}};
}

}  // namespace

void growth(Arguments arguments) {
  const int leaves = leaf_count(arguments[0]);
  const double start = cpu_seconds();
  EGraph<NoAnalysis> graph;
  Id sum = graph.add({kLeaf, 0});
  for (int leaf = 1; leaf < leaves; ++leaf) {
    const Id operands[] = {graph.add({kLeaf, leaf}), sum};
    sum = graph.add({kAdd, 0, operands});
  }
  Budget budget(std::numeric_limits<std::int64_t>::max());
  Rewriter rewriter(graph, sum_laws(), budget);
  Runner runner;
  runner.run(rewriter, {.iterations = kUnlimited, .nodes = kUnlimited, .matches = kUnlimited},
             budget);
  std::printf("{\"classes\": %zu, \"nodes\": %zu, \"seconds\": %.6f}\n", graph.class_count(),
              rewriter.node_count(), cpu_seconds() - start);
}

}  // namespace shapesat::bench
