// The subcommands of shapesat_bench. Each prints JSON, and throws if its input is wrong.
#pragma once

#include <ctime>
#include <span>
#include <string_view>

namespace shapesat::bench {

using Arguments = std::span<const std::string_view>;

/// `growth N`: saturates a sum of N distinct leaves under commutativity and associativity.
void growth(Arguments arguments);
/// `extract FILE`: extracts the cheapest DAG from an extraction-gym file.
void extract(Arguments arguments);
/// `simplify EFFORT FILE`: simplifies each case of a corpus, and gives its warm time.
void simplify(Arguments arguments);

/// The CPU time of this thread, which is how the peers are timed too.
inline double cpu_seconds() {
  timespec now{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
  return static_cast<double>(now.tv_sec) + static_cast<double>(now.tv_nsec) / 1e9;
}

}  // namespace shapesat::bench
