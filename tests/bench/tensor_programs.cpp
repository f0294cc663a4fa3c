// What static types save, and how optimizing grows with a program. Each case times its two sides
// in turn, and reports their ratio.
#include <benchmark/benchmark.h>

#include <array>
#include <ctime>
#include <string>

#include "shapesat/shapesat.h"

namespace shapesat::bench {
namespace {

/// The processor time of one call.
template <class Action>
double seconds_of(int calls, const Action& action) {
  const std::clock_t start = std::clock();
  for (int i = 0; i < calls; ++i) benchmark::DoNotOptimize(action());
  return static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC / calls;
}

/// Folding happens as a program is read, so `ratio` runs from the source text on both sides.
/// `ratio_once_read` leaves reading out of both; `reading_ratio` is what folding adds to it.
void static_shape_comparison(benchmark::State& state) {
  const std::string query = "a: i32[1, 3, 3]\nb: i32[1, 3, 3]\nreturn a.shape != b.shape";
  const Tensor tensor{DType::I32, {1, 3, 3}, std::make_shared<std::array<std::int32_t, 9>>()};
  Simplifier folding;
  Simplifier plain({.effort = Effort::None});
  const Program folded = folding.parse(query);
  const Program unfolded = plain.parse(query);
  double read_folded = 0;
  double answer = 0;
  double read_unfolded = 0;
  double compile_and_run = 0;
  while (state.KeepRunning()) {
    read_folded += seconds_of(200, [&] { return folding.parse(query); });
    answer += seconds_of(1000, [&] { return folding.simplify(folded); });
    read_unfolded += seconds_of(200, [&] { return plain.parse(query); });
    compile_and_run += seconds_of(20, [&] {
      return plain.compile(unfolded, Device::Cpu).run({{"a", tensor}, {"b", tensor}});
    });
  }
  state.counters["folded_seconds"] = {read_folded + answer, benchmark::Counter::kAvgIterations};
  state.counters["ratio"] = (read_unfolded + compile_and_run) / (read_folded + answer);
  state.counters["ratio_once_read"] = compile_and_run / answer;
  state.counters["reading_ratio"] = read_folded / read_unfolded;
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

/// From source text to the optimized program.
void operator_scaling(benchmark::State& state) {
  Simplifier simplifier;
  const std::array sources{layers(1'000), layers(10'000)};
  std::array<double, 2> seconds{};
  while (state.KeepRunning()) {
    for (std::size_t i = 0; i < sources.size(); ++i) {
      seconds[i] +=
          seconds_of(1, [&] { return simplifier.simplify(simplifier.parse(sources[i])); });
    }
  }
  state.counters["seconds_1000"] = {seconds[0], benchmark::Counter::kAvgIterations};
  state.counters["seconds_10000"] = {seconds[1], benchmark::Counter::kAvgIterations};
  state.counters["ratio"] = seconds[1] / seconds[0];
}
BENCHMARK(operator_scaling)->Iterations(3)->Unit(benchmark::kMillisecond);

}  // namespace
}  // namespace shapesat::bench
