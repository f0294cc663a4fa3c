// Extraction on problems of the size that one simplification makes.
#include <benchmark/benchmark.h>

#include "egraph/extract/extractor.h"
#include "tests/unit/egraph/random_problem.h"

namespace shapesat::egraph {
namespace {

constexpr std::uint64_t kProblems = 64;
constexpr std::int64_t kSteps = 20'000;

enum class Stage { Greedy, Optimize };

void extraction(benchmark::State& state, Stage stage) {
  std::vector<ExtractionProblem> problems;
  for (std::uint64_t seed = 0; seed < kProblems; ++seed) {
    problems.push_back(random_problem({.classes = static_cast<ClassId>(state.range(0))}, seed));
  }
  Extractor extractor;
  double cost = 0;
  double proved = 0;
  for (std::size_t i = 0; state.KeepRunning(); ++i) {
    const ExtractionProblem& problem = problems[i % kProblems];
    Budget budget(kSteps);
    extractor.greedy(problem);
    if (stage == Stage::Optimize && extractor.optimize(problem, budget)) ++proved;
    cost += static_cast<double>(extractor.selection().cost());
  }
  state.counters["cost"] = {cost, benchmark::Counter::kAvgIterations};
  state.counters["proved"] = {proved, benchmark::Counter::kAvgIterations};
}

BENCHMARK_CAPTURE(extraction, greedy, Stage::Greedy)->Arg(12)->Arg(60)->Arg(500);
BENCHMARK_CAPTURE(extraction, optimize, Stage::Optimize)->Arg(12)->Arg(60)->Arg(500);

}  // namespace
}  // namespace shapesat::egraph
