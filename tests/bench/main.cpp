#include <benchmark/benchmark.h>

#include <cstdio>
#include <exception>
#include <vector>

#include "tests/bench/commands.h"

namespace {

namespace bench = shapesat::bench;

struct Command {
  std::string_view name;
  const char* parameters;
  std::size_t arity;
  void (*run)(bench::Arguments);
};

constexpr Command kCommands[] = {
    {"growth", "N", 1, bench::growth},
    {"extract", "FILE", 1, bench::extract},
    {"simplify", "EFFORT FILE", 2, bench::simplify},
};

int usage() {
  std::fputs("usage: shapesat_bench [--benchmark_filter=REGEX ...]\n", stderr);
  for (const Command& command : kCommands) {
    std::fprintf(stderr, "       shapesat_bench %s %s\n", command.name.data(), command.parameters);
  }
  return 2;
}

int run(const Command& command, bench::Arguments arguments) {
  if (arguments.size() != command.arity) return usage();
  try {
    command.run(arguments);
    return 0;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "shapesat_bench: %s\n", error.what());
    return 1;
  }
}

}  // namespace

int main(int argc, char** argv) {
  const std::vector<std::string_view> words(argv + 1, argv + argc);
  for (const Command& command : kCommands) {
    if (!words.empty() && words[0] == command.name) {
      return run(command, bench::Arguments(words).subspan(1));
    }
  }
  benchmark::Initialize(&argc, argv);
  if (argc > 1) return usage();
  benchmark::RunSpecifiedBenchmarks();
  benchmark::Shutdown();
}
