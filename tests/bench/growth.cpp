#include <charconv>
#include <cstdio>
#include <limits>
#include <stdexcept>
#include <string>

#include "tests/bench/commands.h"
#include "tests/unit/egraph/sums.h"

namespace shapesat::bench {
namespace {

using namespace egraph;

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

}  // namespace

void growth(Arguments arguments) {
  const int leaves = leaf_count(arguments[0]);
  const double start = cpu_seconds();
  Budget budget(std::numeric_limits<std::int64_t>::max());
  Sums sums(leaves, budget);
  sums.saturate({.iterations = kUnlimited, .nodes = kUnlimited, .matches = kUnlimited});
  std::printf("{\"classes\": %zu, \"nodes\": %zu, \"seconds\": %.6f}\n", sums.graph().class_count(),
              sums.live_nodes(), cpu_seconds() - start);
}

}  // namespace shapesat::bench
