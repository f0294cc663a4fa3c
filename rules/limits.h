// What each effort may spend. A step is about ten nanoseconds of work.
#pragma once

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <optional>

#include "egraph/saturation.h"
#include "rules/options.h"

namespace shapesat::rules {

/// All that Z3 may spend on the side conditions of a program, in its own steps.
inline constexpr std::int64_t kZ3StepsPerProgram = 12'000'000;
inline constexpr std::int64_t kZ3StepsPerTerm = 200;

/// This many terms of a piece of work get `Limits::steps_per_early_term`.
inline constexpr std::int64_t kEarlyTerms = 500;

/// How many equalities one fact may lead to, and how many nodes each rebuild after it may visit.
inline constexpr int kMostConsequences = 64;
inline constexpr std::int64_t kRebuildStepsPerFact = 2'000;
/// `Context::bounds` reads this many of the facts that are tied to a term, the nearest ones.
inline constexpr std::size_t kMostFactsOfBounds = 256;
/// `Context::rewrite` leaves a term of more operators as it is written.
inline constexpr std::uint32_t kLargestRewritten = 64;
/// Checks of more operators than the first are searched up to the second in all.
inline constexpr std::size_t kSmallCheck = 64;
inline constexpr std::size_t kLargeChecksInAll = 10'000;

/// Verification gives Z3 so many of its steps for a quick try at each claim, within a total that
/// grows with the derivation. Only so many of the claims that are left get a thorough try.
inline constexpr unsigned kVerifyStepsPerClaim = 100'000;
inline constexpr std::int64_t kVerifySteps = 20'000'000;
inline constexpr std::int64_t kVerifyStepsPerStep = 500;
inline constexpr int kMostThoroughTries = 32;
/// A term of this many operators is not written out for Z3 where a variable will do.
inline constexpr std::size_t kLargestVerifiedTerm = 24;

struct Limits {
  /// The budget of the bottom-up pass, and then again of the search after it.
  std::int64_t steps = 0;
  /// For each of the first terms, and on top of that for each term. The second is low at every
  /// effort, which bounds the memory that a hopeless search can fill.
  std::int64_t steps_per_early_term = 0;
  std::int64_t steps_per_term = 0;

  /// Sample points for refuting side conditions, and for testing proposals.
  std::size_t samples = 0;
  std::size_t proposal_samples = 0;
  /// For each claim. 0 skips the method.
  std::int64_t monotone_steps = 0;
  std::int64_t linear_steps = 0;
  unsigned z3_steps = 0;
  /// For each program.
  int z3_calls = 0;
  /// What failed searches about large terms may cost, before such terms are left to the analyses.
  /// A long chain that does not simplify then costs little more than reading it.
  std::int64_t patience = 0;
  /// The size of the largest claim that goes to Z3.
  std::uint32_t z3_size = 0;
  /// Whether Z3 is asked about products and symbolic divisors, where it is slow and seldom sure.
  bool z3_nonlinear = false;

  /// Whether templates, proposals and saturation follow the bottom-up pass.
  bool searches = false;
  /// Proposals are tried in outputs of up to this many nodes.
  std::size_t proposal_nodes = 0;
  /// Here `nodes` counts those that saturation adds.
  egraph::RunLimits saturation{};
};

[[nodiscard]] constexpr Limits limits_of(Effort effort) {
  switch (effort) {
    case Effort::None:
    case Effort::Fast:
      return {.steps = 50'000,
              .steps_per_early_term = 3'000,
              .steps_per_term = 750,
              .samples = 8,
              .monotone_steps = 150,
              .linear_steps = 1'000,
              .patience = 10'000};
    case Effort::Default:
      return {.steps = 300'000,
              .steps_per_early_term = 5'000,
              .steps_per_term = 1'250,
              .samples = 12,
              .proposal_samples = 32,
              .monotone_steps = 3'000,
              .linear_steps = 50'000,
              .z3_steps = 200'000,
              .z3_calls = 2,
              .patience = 100'000,
              .z3_size = 32,
              .searches = true,
              .proposal_nodes = 120,
              .saturation = {.iterations = 3, .nodes = 600, .matches = 40, .ban_length = 1}};
    case Effort::Max:
      break;
  }
  return {.steps = 20'000'000,
          .steps_per_early_term = 24'000,
          .steps_per_term = 1'250,
          .samples = 24,
          .proposal_samples = 44,
          .monotone_steps = 20'000,
          .linear_steps = 1'000'000,
          .z3_steps = 200'000,
          .z3_calls = 12,
          .patience = 10'000'000,
          .z3_size = 100'000,
          .z3_nonlinear = true,
          .searches = true,
          .proposal_nodes = 600,
          .saturation = {.iterations = 6, .nodes = 6'000, .matches = 200, .ban_length = 1}};
}

/// When a call that starts now runs into `Options::timeout`.
[[nodiscard]] inline std::optional<egraph::Budget::Clock::time_point> deadline_after(
    std::optional<std::chrono::duration<double>> timeout) {
  using Clock = egraph::Budget::Clock;
  constexpr std::chrono::duration<double> kLongest = std::chrono::hours(24 * 365);
  if (!timeout) return std::nullopt;
  return Clock::now() + std::chrono::duration_cast<Clock::duration>(std::min(*timeout, kLongest));
}

}  // namespace shapesat::rules
