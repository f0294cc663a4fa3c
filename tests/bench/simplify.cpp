#include <algorithm>
#include <cstdio>
#include <fstream>
#include <map>
#include <nlohmann/json.hpp>
#include <stdexcept>
#include <string>

#include "shapesat/shapesat.h"
#include "tests/bench/commands.h"

namespace shapesat::bench {
namespace {

constexpr double kLongestRepeatedMicros = 20'000;
constexpr double kMicrosPerBatch = 500;
constexpr double kLargestBatch = 50;
constexpr int kBatches = 3;

double micros_of(const Result& result) { return result.time().count() * 1e6; }

/// The best of a few batches after a first call, exactly as the peers are timed.
double warm_micros(Simplifier& simplifier, const Program& program, double cold_micros) {
  if (cold_micros > kLongestRepeatedMicros) return cold_micros;
  const int size = static_cast<int>(std::clamp(kMicrosPerBatch / cold_micros, 1.0, kLargestBatch));
  double best = cold_micros;
  for (int batch = 0; batch < kBatches; ++batch) {
    double total = 0;
    for (int i = 0; i < size; ++i) total += micros_of(simplifier.simplify(program));
    best = std::min(best, total / size);
  }
  return best;
}

}  // namespace

void simplify(Arguments arguments) {
  const std::map<std::string_view, Effort> efforts = {
      {"fast", Effort::Fast}, {"default", Effort::Default}, {"max", Effort::Max}};
  if (!efforts.contains(arguments[0]))
    throw std::invalid_argument("EFFORT is fast, default or max");
  const std::string path(arguments[1]);
  std::ifstream input(path);
  if (!input) throw std::invalid_argument("cannot read " + path);

  Simplifier simplifier({.effort = efforts.at(arguments[0])});
  for (std::string line; std::getline(input, line);) {
    const nlohmann::json request = nlohmann::json::parse(line);
    const Program program = simplifier.parse(request.at("source").get<std::string>());
    const Result result = simplifier.simplify(program);
    const nlohmann::json reply = {{"id", request.at("id")},
                                  {"source", result.program().text(Format::Whole)},
                                  {"micros", warm_micros(simplifier, program, micros_of(result))}};
    std::puts(reply.dump().c_str());
  }
}

}  // namespace shapesat::bench
