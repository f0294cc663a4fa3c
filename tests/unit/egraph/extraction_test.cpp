#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include <algorithm>
#include <vector>

#include "egraph/extract/extractor.h"
#include "tests/unit/egraph/random_problem.h"

namespace shapesat::egraph {
namespace {

constexpr std::int64_t kPlenty = 100'000'000;

/// The cost of a selection by its own account of it, or -1 if it is incomplete or out of order.
Cost audited_cost(const ExtractionProblem& problem, const Selection& selection) {
  std::vector<bool> computed(problem.class_count());
  const auto is_computed = [&](ClassId id) { return computed[id]; };
  Cost cost = 0;
  for (const ClassId id : selection.order()) {
    const ChoiceId choice = selection.choice(id);
    if (computed[id] || problem.owner(choice) != id) return -1;
    if (!std::ranges::all_of(problem.children(choice), is_computed)) return -1;
    computed[id] = true;
    cost += problem.cost(choice);
  }
  return std::ranges::all_of(problem.roots(), is_computed) ? cost : -1;
}

/// The least cost of computing each set of classes, one class after another.
Cost cheapest_by_subsets(const ExtractionProblem& problem) {
  const auto set_of = [](std::span<const ClassId> classes) {
    std::size_t set = 0;
    for (const ClassId id : classes) set |= std::size_t{1} << id;
    return set;
  };
  std::vector<Cost> costs(std::size_t{1} << problem.class_count(), kInfiniteCost);
  costs[0] = 0;
  Cost best = kInfiniteCost;
  for (std::size_t set = 0; set < costs.size(); ++set) {
    if (costs[set] == kInfiniteCost) continue;
    if ((set_of(problem.roots()) & ~set) == 0) best = std::min(best, costs[set]);
    for (ChoiceId choice = 0; choice < problem.choice_count(); ++choice) {
      if ((set_of(problem.children(choice)) & ~set) != 0) continue;
      Cost& next = costs[set | std::size_t{1} << problem.owner(choice)];
      next = std::min(next, costs[set] + problem.cost(choice));
    }
  }
  return best;
}

ExtractionProblem any_problem(ClassId classes) {
  return random_problem({.classes = classes,
                         .leaves = 2,
                         .roots = *rc::gen::element(1U, 3U),
                         .most_choices = *rc::gen::element(2U, 5U),
                         .most_cost = *rc::gen::element(1U, 9U),
                         .wild_percent = *rc::gen::element(0U, 30U, 70U)},
                        *rc::gen::resize(100, rc::gen::arbitrary<std::uint64_t>()));
}

RC_GTEST_PROP(Extraction, ExactSearchMatchesEnumeration, ()) {
  const ExtractionProblem problem = any_problem(13);
  const Cost cheapest = cheapest_by_subsets(problem);
  Extractor extractor;
  RC_ASSERT(extractor.greedy(problem) == (cheapest != kInfiniteCost));
  Budget budget(kPlenty);
  RC_ASSERT(extractor.optimize(problem, budget));
  RC_ASSERT(extractor.selection().cost() == cheapest);
  if (cheapest != kInfiniteCost)
    RC_ASSERT(audited_cost(problem, extractor.selection()) == cheapest);
}

RC_GTEST_PROP(Extraction, AnyBudgetLeavesAValidSelectionThatIsNoDearer, ()) {
  const ExtractionProblem problem = any_problem(80);
  Extractor extractor;
  if (!extractor.greedy(problem)) RC_SUCCEED("a root cannot be computed");
  const std::int64_t steps = *rc::gen::element(0, 300, 3'000, 100'000);
  const Cost before = extractor.selection().cost();
  Budget budget(steps);
  extractor.optimize(problem, budget);
  RC_ASSERT(extractor.selection().cost() <= before);
  RC_ASSERT(audited_cost(problem, extractor.selection()) == extractor.selection().cost());
}

RC_GTEST_PROP(Extraction, ReuseChangesNothing, ()) {
  const auto solved = [](Extractor& extractor, const ExtractionProblem& problem) {
    Budget budget(20'000);
    extractor.greedy(problem);
    extractor.optimize(problem, budget);
    std::vector<ChoiceId> choices;
    for (const ClassId id : extractor.selection().order()) {
      choices.push_back(extractor.selection().choice(id));
    }
    return choices;
  };
  Extractor used;
  Extractor fresh;
  solved(used, any_problem(60));
  const ExtractionProblem problem = any_problem(40);
  RC_ASSERT(solved(used, problem) == solved(fresh, problem));
}

TEST(Extraction, LocalSearchPaysForAClassThatOnlySharingMakesWorthwhile) {
  ExtractionProblem problem;
  const ClassId shared = problem.add_class();
  problem.add_choice(shared, 5);
  for (int i = 0; i < 3; ++i) {
    const ClassId root = problem.add_class();
    problem.add_choice(root, 3);
    problem.add_choice(root, 1, {shared});
    problem.add_root(root);
  }
  Extractor extractor;
  ASSERT_TRUE(extractor.greedy(problem));
  EXPECT_EQ(extractor.selection().cost(), 9);
  Budget budget(kPlenty);
  extractor.optimize(problem, budget);
  EXPECT_EQ(extractor.selection().cost(), 8);
}

TEST(Extraction, StartsFromPreferredChoicesUnlessTheyCloseACycle) {
  ExtractionProblem problem;
  const ClassId a = problem.add_class();
  const ClassId b = problem.add_class();
  problem.add_choice(a, 1);
  problem.add_choice(b, 2);
  const ChoiceId cycle[] = {problem.add_choice(a, 4, {b}), problem.add_choice(b, 0, {a})};
  problem.add_root(a);
  Extractor extractor;
  const ChoiceId dear[] = {cycle[0], 1};
  ASSERT_TRUE(extractor.start_from(problem, dear));
  EXPECT_EQ(extractor.selection().cost(), 6);
  ASSERT_TRUE(extractor.start_from(problem, cycle));
  EXPECT_EQ(extractor.selection().cost(), 1);
}

TEST(Extraction, TakesUpChoicesAddedBetweenSolves) {
  ExtractionProblem problem;
  const ClassId root = problem.add_class();
  problem.add_choice(root, 7);
  problem.add_root(root);
  Extractor extractor;
  ASSERT_TRUE(extractor.greedy(problem));
  const ClassId part = problem.add_class();
  problem.add_choice(part, 2);
  problem.add_choice(root, 1, {part, part});
  Budget budget(kPlenty);
  extractor.optimize(problem, budget);
  EXPECT_EQ(extractor.selection().cost(), 3);
}

TEST(Extraction, HandlesADeepGraphWhoseTreeIsExponential) {
  constexpr int kLevels = 50'000;
  ExtractionProblem problem;
  ClassId top = problem.add_class();
  problem.add_choice(top, 0);
  for (int level = 0; level < kLevels; ++level) {
    const ClassId side = problem.add_class();
    const ClassId next = problem.add_class();
    problem.add_choice(side, 1, {top});
    problem.add_choice(next, 1, {top, side});
    problem.add_choice(next, 2, {top, side});
    top = next;
  }
  problem.add_root(top);
  Extractor extractor;
  ASSERT_TRUE(extractor.greedy(problem));
  Budget budget(kPlenty);
  EXPECT_TRUE(extractor.optimize(problem, budget));
  EXPECT_EQ(extractor.selection().cost(), 2 * kLevels);
}

}  // namespace
}  // namespace shapesat::egraph
