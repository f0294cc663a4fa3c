#include "egraph/proof.h"

#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include <algorithm>
#include <set>
#include <vector>

#include "tests/unit/egraph/congruence.h"
#include "tests/unit/egraph/sums.h"

namespace shapesat::egraph {
namespace {

using Pair = std::pair<Id, Id>;

Pair unordered(Id a, Id b) { return std::minmax(a, b); }

/// The pairs that the proof shows equal. Empty if one of its links does not hold.
std::set<Pair> replay(const Proof& proof, const EGraph<NoAnalysis>& terms,
                      const std::vector<Pair>& asserted) {
  std::set<Pair> shown;
  const auto known = [&](Id a, Id b) { return a == b || shown.contains(unordered(a, b)); };
  for (const Chain& chain : proof.chains()) {
    Id at = chain.from;
    for (const auto [to, reason] : chain.links) {
      const bool holds =
          reason != kCongruence
              ? asserted[reason] == unordered(at, to)
              : terms.symbol(at) == terms.symbol(to) && !terms.children(at).empty() &&
                    std::ranges::equal(terms.children(at), terms.children(to), known);
      if (!holds) return {};
      at = to;
    }
    shown.insert(unordered(chain.from, at));
  }
  return shown;
}

RC_GTEST_PROP(Proof, ShowsExactlyWhatTheEGraphJoins, ()) {
  EGraph<NoAnalysis> graph;
  const auto any = [&] { return *rc::gen::resize(100, rc::gen::inRange(0U, graph.node_count())); };
  for (int leaf = 0; leaf < 3; ++leaf) graph.add({0, leaf});
  for (int i = 0; i < 30; ++i) {
    const Id children[] = {any(), any()};
    const auto arity = *rc::gen::element<Symbol>(1, 2);
    graph.add({arity, 0, std::span(children).first(arity)});
  }
  const Id count = graph.node_count();
  ProofForest forest;
  for (Id id = 0; id < count; ++id) forest.add(graph.symbol(id), graph.children(id));
  std::vector<Pair> asserted;
  for (Reason reason = 0; reason < 6; ++reason) {
    const auto [a, b] = asserted.emplace_back(unordered(any(), any()));
    forest.equate(a, b, reason);
    graph.merge(a, b);
  }
  rebuild(graph);

  Proof proof;
  std::set<Pair> goals;
  for (Id a = 0; a < count; ++a) {
    for (Id b = 0; b < a; ++b) {
      if (forest.equal(a, b) != (graph.find(a) == graph.find(b))) RC_FAIL("the classes differ");
      if (forest.equal(a, b)) proof.show(forest, a, b);
      if (forest.equal(a, b)) goals.emplace(b, a);
    }
  }
  RC_ASSERT(replay(proof, graph, asserted) == goals);
}

TEST(Proof, LeavesOutDeadEndsAndOrdersTheRestFromTheStart) {
  ProofForest forest;
  const auto leaf = [&] { return forest.add(0, {}); };
  const Id a[] = {leaf()};
  const Id b[] = {leaf()};
  const Id result = leaf();
  const Id start = forest.add(1, a);
  forest.equate(forest.add(1, b), result, 0);
  forest.equate(start, leaf(), 1);
  forest.equate(b[0], a[0], 2);
  Proof proof;
  proof.show(forest, start, result);
  EXPECT_EQ(proof.reasons(), (std::vector<Reason>{2, 0}));
}

TEST(Proof, OfADeepSharedGraphIsNoLargerThanTheGraph) {
  constexpr std::size_t kDepth = 20'000;
  ProofForest forest;
  Pair top{forest.add(0, {}), forest.add(0, {})};
  for (std::size_t level = 0; level < kDepth; ++level) {
    top = {forest.add(1, std::vector{top.first, top.first}),
           forest.add(1, std::vector{top.second, top.second})};
  }
  forest.equate(0, 1, 0);
  Proof proof;
  proof.show(forest, top.first, top.second);
  EXPECT_EQ(proof.chains().size(), kDepth + 1);
}

}  // namespace
}  // namespace shapesat::egraph
