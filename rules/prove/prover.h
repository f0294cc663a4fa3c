// Decides the side conditions of rules, trying the cheapest method first.
#pragma once

#include <array>
#include <optional>
#include <vector>

#include "egraph/id_map.h"
#include "rules/algebra/plain.h"
#include "rules/limits.h"
#include "rules/prove/facts.h"
#include "rules/prove/linear.h"
#include "rules/prove/meter.h"
#include "rules/prove/monotone.h"
#include "rules/prove/piecewise.h"
#include "rules/prove/samples.h"
#include "rules/z3/solver.h"

namespace shapesat::rules {

struct Finding {
  Verdict verdict = Verdict::Unknown;
  Method method = Method::Analysis;

  [[nodiscard]] bool holds() const { return verdict == Verdict::Holds; }
};

/// It applies no rule and merges no class, so a side condition never re-enters the simplifier.
class Prover {
 public:
  /// All must outlive the prover.
  Prover(Algebra& algebra, const Facts& facts, PlainWriter& plain, egraph::Budget& budget);

  /// Call when the algebra is reset.
  void reset(const Options& options);
  /// Drops all that it remembers about terms. Call when a scope opens or ends.
  void forget();
  /// Draws the next samples from the start, whatever was asked about other terms before.
  void restart_samples() { version_ = 0; }
  /// Also renews the allowance of Z3.
  void set_limits(const Limits& limits);

  /// For a new piece of work on this many terms; see `Limits::patience` and `kZ3StepsPerTerm`.
  void refill(std::size_t terms) {
    patience_ = limits_.patience;
    z3_steps_left_ += kZ3StepsPerTerm * static_cast<std::int64_t>(terms);
  }

  /// Whether `claim` is true wherever the facts are.
  [[nodiscard]] Finding decide(Id claim);
  /// The methods that need no search. `Unknown` leaves the claim to `decide`.
  [[nodiscard]] Finding screen(Id claim);
  /// The same for `sum >= 0`, which must be tidy, without adding it to the e-graph.
  [[nodiscard]] Finding screen(const Linear& sum);

  /// Whether the facts that are tied to these leaves contradict each other. `Fails` means that a
  /// point satisfies them. Never asks Z3.
  [[nodiscard]] Verdict find_contradiction(const Leaves& leaves);

  /// Both are up to date with the facts.
  [[nodiscard]] Samples& samples();
  [[nodiscard]] Piecewise& piecewise();

  /// One for each method that has run, if statistics are on.
  [[nodiscard]] std::vector<Tally> tallies() const;

 private:
  static constexpr std::size_t kMethods = static_cast<std::size_t>(Method::Z3) + 1;

  void catch_up();
  /// Runs one method. Under `ProverChoice::Z3`, only Z3's proofs count.
  template <class Attempt>
  Finding climb(Method method, Attempt&& attempt);
  template <class ByProfile, class BySamples>
  Finding evaluate(Id only_leaf, Kinds below, ByProfile&& exactly, BySamples&& at_points);
  [[nodiscard]] bool is_worth_trying(std::uint32_t size) const;
  Finding search(Id claim);
  Verdict by_profile(const std::optional<Profile>& profile, Id leaf, Wide least);
  Verdict by_samples(Lanes refuting);
  Verdict by_monotone(Id claim);
  Verdict by_linear(Id claim);
  Verdict by_z3(Id claim);
  void tell_z3(const Component& component);
  [[nodiscard]] egraph::Budget share(std::int64_t steps) const;

  Algebra& algebra_;
  const Facts& facts_;
  PlainWriter& plain_;
  egraph::Budget& budget_;
  Samples samples_;
  Piecewise piecewise_;
  MonotoneProver monotone_;
  LinearProver linear_;
  std::optional<Solver> solver_;

  Limits limits_;
  bool only_z3_ = false;
  bool metered_ = false;
  Version version_ = 0;
  /// By claim: what the search found, since the facts last changed.
  egraph::IdMap<std::optional<Finding>> searched_;
  std::int64_t patience_ = 0;
  int z3_calls_ = 0;
  std::int64_t z3_steps_left_ = 0;
  /// What Z3 has been told of each fact and leaf.
  egraph::IdMap<std::optional<std::pair<Interval, Residue>>> told_;
  std::array<Tally, kMethods> tallies_;
};

}  // namespace shapesat::rules
