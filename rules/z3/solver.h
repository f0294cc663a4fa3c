// Decides claims about plain terms with Z3, the last of the provers.
#pragma once

#include <cstdint>
#include <memory>

#include "egraph/budget.h"
#include "rules/term/term.h"
#include "rules/term/verdict.h"

namespace shapesat::rules {

/// What variables range over. A dim is never negative.
enum class Domain : std::uint8_t { Int64, AllIntegers };

/// Terms have their total meaning. Z3 is not started until the first claim. Use one per thread.
class Solver {
 public:
  /// `terms` must outlive the solver. It may grow, and be replaced before a `reset`. Each `seed`
  /// makes Z3 search in another order.
  explicit Solver(const Terms& terms, Domain domain = Domain::Int64, unsigned seed = 0);
  Solver(const Solver&) = delete;
  Solver& operator=(const Solver&) = delete;
  ~Solver();

  /// Forgets every fact and term, so that no later verdict depends on what was asked before.
  void reset();

  /// Only notes the fact: Z3 sees it when a claim needs it.
  void add_fact(TermId condition);

  /// Whether `claim` is true wherever the facts are. A counterexample has a value for every
  /// variable of the graph; with `AllIntegers` it is empty if it lies beyond int64. The same calls
  /// since `reset` give the same answers: `steps` counts Z3's work. Of `budget` only the deadline
  /// and the interrupt flag apply; it is left polled.
  [[nodiscard]] Decision decide(TermId claim, unsigned steps, egraph::Budget& budget);

  /// The steps that the last claim took. A few thousand take a millisecond.
  [[nodiscard]] std::int64_t steps_used() const;

 private:
  class State;
  std::unique_ptr<State> state_;
};

}  // namespace shapesat::rules
