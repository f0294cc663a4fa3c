#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include <algorithm>
#include <map>
#include <numeric>
#include <random>
#include <vector>

#include "egraph/serialize.h"
#include "tests/unit/egraph/congruence.h"
#include "tests/unit/egraph/sums.h"

namespace shapesat::egraph {
namespace {

enum : Symbol { kLeaf, kNumber, kAdd, kHalf, kPrevious };

/// An upper bound on a value. Leaves are at most 1,000.
struct UpperBound {
  using Data = std::int64_t;
  static Data make(const auto& graph, const Node& node) {
    if (node.children.empty()) return node.symbol == kNumber ? node.value : 1'000;
    const Data first = graph.data(node.children[0]);
    if (node.symbol == kAdd) return std::min<Data>(first + graph.data(node.children[1]), 1'000'000);
    return node.symbol == kHalf ? first / 2 : first - 1;
  }
  static bool merge(Data& into, const Data& from) {
    return std::exchange(into, std::min(into, from)) > from;
  }
};

using Graph = EGraph<UpperBound>;

Id apply(Graph& graph, Symbol symbol, const std::vector<Id>& children) {
  return graph.add({symbol, 0, children});
}

TEST(Saturation, FindsEverySplitOfEverySubset) {
  for (const std::size_t matches : {kUnlimited, std::size_t{3}}) {
    Budget budget(10'000'000);
    Sums sums(7, budget);
    EXPECT_EQ(sums.saturate({.iterations = 1'000, .matches = matches}), StopReason::Saturated);
    EXPECT_EQ(sums.graph().class_count(), 127);
    EXPECT_EQ(sums.live_nodes(), 2187 - 256 + 1 + 7);
  }
}

TEST(Saturation, SaysWhichLimitItMet) {
  const auto stop = [](const RunLimits& limits, Budget budget) {
    return Sums(9, budget).saturate(limits);
  };
  const std::atomic<bool> interrupt = true;
  EXPECT_EQ(stop({.iterations = 2}, Budget(1'000'000)), StopReason::IterationLimit);
  EXPECT_EQ(stop({.nodes = 100}, Budget(1'000'000)), StopReason::NodeLimit);
  EXPECT_EQ(stop({}, Budget(100)), StopReason::WorkLimit);
  EXPECT_EQ(stop({}, Budget(1'000'000, Budget::Clock::now())), StopReason::Timeout);
  EXPECT_EQ(stop({}, Budget(1'000'000, {}, &interrupt)), StopReason::Interrupted);
}

TEST(Saturation, BansARuleForLongerEachTime) {
  BackoffScheduler scheduler;
  scheduler.reset(2, {.matches = 10, .ban_length = 3});
  EXPECT_TRUE(scheduler.admit(0, 0, 10));
  EXPECT_FALSE(scheduler.admit(0, 1, 11));
  EXPECT_TRUE(scheduler.banned(0, 3));
  EXPECT_FALSE(scheduler.banned(0, 4));
  EXPECT_FALSE(scheduler.banned(1, 3));
  EXPECT_FALSE(scheduler.admit(0, 4, 21));
  EXPECT_TRUE(scheduler.banned(0, 9));
  EXPECT_TRUE(scheduler.hasten(5));
  EXPECT_FALSE(scheduler.banned(0, 6));
  EXPECT_FALSE(scheduler.hasten(6));
}

TEST(Rebuild, CarriesNarrowedDataUpwards) {
  Graph graph;
  const Id x = graph.add({kLeaf, 0});
  const Id top = apply(graph, kHalf, {apply(graph, kAdd, {x, x})});
  graph.merge(x, graph.add({kNumber, 6}));
  rebuild(graph);
  EXPECT_EQ(graph.data(top), 6);
}

TEST(Rebuild, StopsRefiningACycleWhenItsBudgetEnds) {
  Graph graph;
  const Id x = graph.add({kLeaf, 0});
  graph.merge(x, apply(graph, kPrevious, {x}));
  rebuild(graph, 40);
  EXPECT_EQ(graph.data(x), 999 - 40);
}

/// All that can be read of a graph.
std::vector<std::int64_t> snapshot(const Graph& graph) {
  std::vector<std::int64_t> all{static_cast<std::int64_t>(graph.class_count())};
  for (Id id = 0; id < graph.node_count(); ++id) {
    all.insert(all.end(), {graph.find(id), graph.next_member(id), graph.retired(id) ? 1 : 0,
                           graph.data(id), graph.lookup(graph.node(id))});
  }
  return all;
}

RC_GTEST_PROP(Scopes, PutEverythingBack, ()) {
  const auto change = [](Graph& graph, unsigned seed) {
    std::minstd_rand random(seed);
    const auto any_node = [&] { return static_cast<Id>(random() % graph.node_count()); };
    for (int i = 0; i < 60; ++i) {
      graph.add({kLeaf, static_cast<std::int64_t>(random() % 200)});
      apply(graph, kAdd, {any_node(), any_node()});
      apply(graph, kHalf, {any_node()});
      if (i % 8 == 0) graph.merge(graph.node_count() - 1, any_node());
    }
    rebuild(graph);
  };
  const auto seeds = *rc::gen::container<std::vector<unsigned>>(4, rc::gen::arbitrary<unsigned>());
  Graph graph;
  Graph fresh;
  change(graph, seeds[0]);
  change(fresh, seeds[0]);
  graph.push();
  change(graph, seeds[1]);
  const auto outer = snapshot(graph);
  graph.push();
  change(graph, seeds[2]);
  graph.pop();
  RC_ASSERT(snapshot(graph) == outer);
  graph.pop();
  change(graph, seeds[3]);
  change(fresh, seeds[3]);
  RC_ASSERT(snapshot(graph) == snapshot(fresh));
}

/// Labels nodes so that equal labels mean equal by `equalities` and congruence, the slow way.
std::vector<Id> naive_closure(const Graph& graph,
                              const std::vector<std::pair<Id, Id>>& equalities) {
  std::vector<Id> labels(graph.node_count());
  std::iota(labels.begin(), labels.end(), 0);
  const auto join = [&](Id x, Id y) {
    const Id from = labels[x];
    const Id to = labels[y];
    std::ranges::replace(labels, from, to);
    return from != to;
  };
  for (const auto& [x, y] : equalities) join(x, y);
  for (bool changed = true; changed;) {
    changed = false;
    std::map<std::vector<std::int64_t>, Id> seen;
    for (Id id = 0; id < graph.node_count(); ++id) {
      std::vector<std::int64_t> key{graph.symbol(id), graph.value(id)};
      for (const Id child : graph.children(id)) key.push_back(labels[child]);
      changed |= join(id, seen.try_emplace(key, id).first->second);
    }
  }
  return labels;
}

RC_GTEST_PROP(Rebuild, GivesExactlyTheCongruenceClosure, ()) {
  Graph graph;
  const auto any_node = [&] {
    return *rc::gen::resize(100, rc::gen::inRange(0U, graph.node_count()));
  };
  for (int leaf = 0; leaf < 4; ++leaf) graph.add({kLeaf, leaf});
  for (int i = 0; i < 20; ++i) {
    apply(graph, kHalf, {any_node()});
    apply(graph, kAdd, {any_node(), any_node()});
  }
  std::vector<std::pair<Id, Id>> equalities;
  for (int i = *rc::gen::inRange(1, 12); i > 0; --i)
    equalities.emplace_back(any_node(), any_node());
  const std::vector<Id> labels = naive_closure(graph, equalities);

  for (const auto& [x, y] : equalities) graph.merge(x, y);
  rebuild(graph);
  for (Id x = 0; x < labels.size(); ++x) {
    for (Id y = 0; y < x; ++y) {
      if ((labels[x] == labels[y]) != (graph.find(x) == graph.find(y)))
        RC_FAIL("the classes differ");
    }
  }
  for (Id id = 0; id < graph.node_count(); ++id) {
    RC_ASSERT(graph.lookup(graph.node(id)) == id);
    if (graph.retired(id)) continue;
    RC_ASSERT(!graph.stale(id));
    RC_ASSERT(graph.any_member(graph.find(id), [&](Id member) { return member == id; }));
  }
}

TEST(Serialize, ListsLiveNodesAndNamesChildrenByThem) {
  Graph graph;
  const Id x = graph.add({kLeaf, 0});
  const Id y = graph.add({kLeaf, 1});
  const Id roots[] = {apply(graph, kAdd, {x, y})};
  graph.merge(y, x);
  graph.retire(y);
  std::string json = serialize(graph, roots, [&](Id id) {
    return graph.symbol(id) == kAdd ? Label{"+"} : Label{"\"x\"", 0};
  });
  std::erase_if(json, [](char letter) { return letter == ' ' || letter == '\n'; });
  EXPECT_EQ(json, R"({"nodes":{"0":{"children":[],"cost":0.0,"eclass":"1","op":"\"x\""},)"
                  R"("2":{"children":["0","0"],"cost":1.0,"eclass":"2","op":"+"}},)"
                  R"("root_eclasses":["2"]})");
}

}  // namespace
}  // namespace shapesat::egraph
