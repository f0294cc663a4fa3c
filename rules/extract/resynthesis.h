// Makes a circuit smaller by choosing again for one class and for all that only it needs.
#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "egraph/budget.h"
#include "rules/extract/circuit.h"
#include "rules/extract/decomposer.h"
#include "rules/limits.h"

namespace shapesat::rules {

/// A class that two selected classes could both be written with.
struct Hint {
  ClassId shared = kNoId;
  ClassId first = kNoId;
  ClassId second = kNoId;
};

/// The engine's extractor needs its whole problem in advance. This search decomposes a class only
/// on reaching it with operators to spare, and most classes that are offered are never reached.
class Resynthesis {
 public:
  Resynthesis(const Choices& choices, Decomposer& decomposer, Circuit& circuit)
      : choices_(choices), decomposer_(decomposer), circuit_(circuit) {}

  /// Resynthesizes every selected class. With a `seed` of 0, ties go to the oldest choices, which
  /// read best; any other seed breaks them at random, to cross a plateau. The size never rises.
  void sweep(egraph::Budget& budget, std::uint64_t seed = 0);
  /// Pays for the shared class and resynthesizes its two users, if that makes the circuit smaller.
  void follow(const Hint& hint, egraph::Budget& budget);

 private:
  /// An upper bound on the operators that a class would add. Those that it takes back from the
  /// ripped classes are a set, so that they count once however often they are read.
  struct Price {
    std::uint64_t reused = 0;
    int fresh = 0;
    int total = 0;
  };
  enum class Status : std::uint8_t { Unknown, Open, Active, Solved, Applied, Paid, Barred };
  struct State {
    std::uint64_t move = 0;
    std::uint64_t bit = 0;
    Price price;
    ChoiceId best = kNoChoice;
    std::uint32_t dropped_uses = 0;
    /// It cannot be had for this many operators.
    int too_few = 0;
    Status status = Status::Unknown;
  };

  State& state(ClassId id);
  void begin_move();
  bool resynthesize(ClassId id);
  int rip_up(ClassId seed);
  Status classify(ClassId id, int depth);
  bool solve(ClassId id, int allowance);
  bool search(ClassId id, int allowance);
  [[nodiscard]] int cost_of_reused(std::uint64_t reused) const;
  bool price_of(ChoiceId choice, std::uint64_t bit, int allowance, Price& price);
  void apply(ClassId id);

  const Choices& choices_;
  Decomposer& decomposer_;
  Circuit& circuit_;
  std::vector<State> states_;
  std::vector<ClassId> ripped_;
  /// With prices: what each of those costs as it is now chosen.
  std::array<int, kMostRipped> ripped_costs_{};
  std::uint64_t move_ = 0;
  std::uint64_t seed_ = 0;
  std::int64_t steps_ = 0;
  int depth_ = 0;
};

}  // namespace shapesat::rules
