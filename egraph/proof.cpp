#include "egraph/proof.h"

#include <algorithm>
#include <cstddef>

namespace shapesat::egraph {

void Proof::show(const ProofForest& forest, Id from, Id to) {
  struct Unfinished {
    Chain chain;
    std::size_t link = 0;
    std::size_t operand = 0;
  };
  std::vector<Unfinished> stack;
  // A congruence came after the equalities of its operands, so no chain can come to need itself.
  const auto need = [&](Id a, Id b) {
    if (a != b && shown_.emplace(std::minmax(a, b)).second)
      stack.push_back({{a, b, forest.path(a, b)}});
  };
  need(from, to);
  while (!stack.empty()) {
    auto& [chain, link, operand] = stack.back();
    if (link == chain.links.size()) {
      chains_.push_back(std::move(chain));
      stack.pop_back();
      continue;
    }
    const ProofForest::Edge edge = chain.links[link];
    const std::span<const Id> before =
        forest.operands(link == 0 ? chain.from : chain.links[link - 1].to);
    if (edge.reason == kCongruence && operand < before.size()) {
      const std::size_t at = operand++;
      need(before[at], forest.operands(edge.to)[at]);
      continue;
    }
    if (edge.reason != kCongruence && used_.insert(edge.reason).second)
      reasons_.push_back(edge.reason);
    ++link;
    operand = 0;
  }
}

}  // namespace shapesat::egraph
