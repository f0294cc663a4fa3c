// What static types save, and how optimizing grows with a program. Each case times its two sides
// in turn, and reports their ratio.
#include <benchmark/benchmark.h>
#include <unistd.h>

#include <array>
#include <chrono>
#include <cstdlib>
#include <ctime>
#include <filesystem>
#include <string>

#include "shapesat/shapesat.h"

namespace shapesat::bench {
namespace {

template <class Action>
double wall_seconds(const Action& action) {
  const auto start = std::chrono::steady_clock::now();
  action();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

void optimize(Simplifier& simplifier, const std::string& source) {
  benchmark::DoNotOptimize(simplifier.simplify(simplifier.parse(source)));
}

/// From source text to the answer. With folding off the query is compiled for the CPU and run:
/// first with an empty cache of compiled code, then again.
void static_shape_comparison(benchmark::State& state) {
  constexpr int kFoldedRuns = 200;
  const std::string query = "a: i32[1, 3, 3]\nb: i32[1, 3, 3]\nreturn a.shape != b.shape";
  const Tensor tensor{DType::I32, {1, 3, 3}, std::make_shared<std::array<std::int32_t, 9>>()};
  const std::filesystem::path cache =
      std::filesystem::temp_directory_path() / ("shapesat_bench_" + std::to_string(getpid()));
  setenv("XDG_CACHE_HOME", cache.c_str(), 1);
  Simplifier folding;
  Simplifier plain({.effort = Effort::None});
  const auto compile_and_run = [&] {
    Executable executable = plain.compile(plain.parse(query), Device::Cpu);
    benchmark::DoNotOptimize(executable.run({{"a", tensor}, {"b", tensor}}));
  };
  double folded = 0;
  double compiled = 0;
  double cached = 0;
  while (state.KeepRunning()) {
    for (int i = 0; i < kFoldedRuns; ++i) {
      folded += wall_seconds([&] { optimize(folding, query); }) / kFoldedRuns;
    }
    compiled += wall_seconds(compile_and_run);
    cached += wall_seconds(compile_and_run);
    std::filesystem::remove_all(cache);
  }
  state.counters["folded_seconds"] = {folded, benchmark::Counter::kAvgIterations};
  state.counters["compiled_ratio"] = compiled / folded;
  state.counters["cached_ratio"] = cached / folded;
}
BENCHMARK(static_shape_comparison)->Iterations(5)->Unit(benchmark::kMillisecond);

/// Layers of ten operators. Each layer changes an extent, so its terms and checks are new.
std::string layers(int operators) {
  std::string source = "x: f32[b, n, 64]\nw: f32[64, 64]\nassume(b >= 1)\n";
  for (int layer = 0; layer < operators / 10; ++layer) {
    source +=
        "h = pad(x, ((0, 0), (2, 1), (0, 0)))[:, 1:-1]\n"
        "g = (h @ w).reshape(b, -1, 4, 16).transpose(0, 2, 1, 3)\n"
        "x = h + tanh(g[:, :, ::-1]).transpose(0, 2, 1, 3).reshape(b, h.shape[1], 64)\n";
  }
  return source + "return x, x.size";
}

/// From source text to the optimized program, in processor time.
void operator_scaling(benchmark::State& state) {
  Simplifier simplifier;
  const std::array sources{layers(1'000), layers(10'000)};
  std::array<double, 2> seconds{};
  while (state.KeepRunning()) {
    for (std::size_t i = 0; i < sources.size(); ++i) {
      const std::clock_t start = std::clock();
      optimize(simplifier, sources[i]);
      seconds[i] += static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC;
    }
  }
  state.counters["seconds_1000"] = {seconds[0], benchmark::Counter::kAvgIterations};
  state.counters["seconds_10000"] = {seconds[1], benchmark::Counter::kAvgIterations};
  state.counters["ratio"] = seconds[1] / seconds[0];
}
BENCHMARK(operator_scaling)->Iterations(3)->Unit(benchmark::kMillisecond);

}  // namespace
}  // namespace shapesat::bench
