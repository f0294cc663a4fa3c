// How hard the simplifier tries, and what it records.
#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>
#include <optional>

namespace shapesat::rules {

/// Each effort is a budget of work, not of time, so results repeat exactly.
enum class Effort : std::uint8_t {
  /// Returns the input.
  None,
  /// One bottom-up pass, without Z3.
  Fast,
  Default,
  Max,
};

enum class ProverChoice : std::uint8_t {
  /// The cheapest method first, Z3 last.
  Auto,
  /// Every side condition goes to Z3.
  Z3,
};

/// What extraction minimizes.
enum class Cost : std::uint8_t {
  Size,
  /// Estimated instructions, for text that a user pastes into a kernel. So a power of two is
  /// written as a shift or a mask, and no division comes in whose rounding matters.
  Gpu,
  /// The same estimate, for our own emitters, which floor and shift by themselves.
  Emitted,
};

struct Options {
  Effort effort = Effort::Default;
  ProverChoice prover = ProverChoice::Auto;
  Cost cost = Cost::Size;
  /// A backstop for each call. When it strikes, the result is the best so far.
  std::optional<std::chrono::duration<double>> timeout{};
  /// Setting this flag, from any thread or a signal handler, stops the call as a timeout does.
  const std::atomic<bool>* interrupt = nullptr;
  /// Record the steps from input to result.
  bool explain = false;
  /// Count and time each rule and prover.
  bool statistics = false;
  /// Keep the final e-graph, serialized.
  bool keep_egraph = false;
};

}  // namespace shapesat::rules
