// One e-graph with its facts and provers, which answers questions under facts that come and go.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "rules/explain/derivation.h"
#include "rules/options.h"
#include "rules/prove/meter.h"
#include "rules/term/evaluate.h"
#include "rules/term/interval.h"
#include "rules/term/term.h"
#include "rules/term/verdict.h"
#include "rules/z3/theorem.h"

namespace shapesat::rules {

class Rulebook;
struct ContextState;

struct Statistics {
  /// Both are 0 if no e-graph was built.
  std::size_t nodes = 0;
  std::size_t classes = 0;
  std::size_t iterations = 0;
  /// Filled only with `Options::statistics`; what never ran is left out.
  std::vector<Tally> phases;
  std::vector<Tally> rules;
  std::vector<Tally> provers;
};

/// `Simplifier::context` makes one. Use it from one thread at a time.
class Context {
 public:
  /// `terms` must outlive the context. Calls add to it, and so may the caller. With a
  /// `derivation`, which must outlive it too, each step is recorded there.
  Context(std::shared_ptr<const Rulebook> rulebook, const Options& options, Terms& terms,
          Derivation* derivation = nullptr);
  Context(Context&&) noexcept;
  Context& operator=(Context&&) noexcept;
  ~Context();

  /// Whether the ends of int64 count as a variable's range, or only what the facts say does.
  enum class Variables : std::uint8_t { Int64, Unbounded };
  /// Starts again without facts or scopes, and keeps the memory.
  void reset(const Options& options, Terms& terms, Derivation* derivation = nullptr,
             Variables variables = Variables::Int64);

  /// Opens a scope. `pop` takes back its facts, in time for what was done in it. Nothing then
  /// refers to the terms that were added since `push`, so the caller may truncate them.
  void push();
  void pop();
  [[nodiscard]] std::size_t depth() const;

  class Scope {
   public:
    explicit Scope(Context& context) : context_(context) { context_.push(); }
    Scope(const Scope&) = delete;
    Scope& operator=(const Scope&) = delete;
    ~Scope() { context_.pop(); }

   private:
    Context& context_;
  };

  // A compiler's calls. Terms mean what they do in Python, where dividing by zero fails. An answer
  // depends only on the facts in force, and a question leaves nothing that refers to the terms
  // added for it. Each call has `Options::timeout` to itself.

  /// Takes `condition` to be defined and true, until the innermost scope ends.
  void assume(TermId condition);
  /// False if the facts were found to contradict each other, without Z3. Every claim then holds.
  [[nodiscard]] bool is_consistent();
  /// Whether `claim` is proved to be defined and true, without Z3.
  [[nodiscard]] bool holds(TermId claim);

  struct Proof {
    Verdict verdict = Verdict::Unknown;
    /// With `Fails`: a value for each variable and call of the claim, and of the facts tied to it.
    NamedValues counterexample{};
  };
  [[nodiscard]] Proof prove(TermId claim, Persistence persistence = Persistence::Full);
  /// Terms that are equal to these, fail where they do, and together cost no more.
  [[nodiscard]] std::vector<TermId> simplify(std::span<const TermId> outputs);
  /// The values of `term` where it is defined, 0 to 1 for a bool. An end that is limited only by
  /// the variables being int64 is infinite.
  [[nodiscard]] Interval bounds(TermId term);
  /// The facts that are tied to `term` by shared variables. Of more than `most`, the nearest.
  [[nodiscard]] std::vector<TermId> facts_about(TermId term, std::size_t most = SIZE_MAX);

  [[nodiscard]] Terms& terms() const;
  /// The deadline and the interrupt flag of a call that starts now.
  [[nodiscard]] egraph::Budget backstops() const;

  // The calls of a pass over a whole program. Terms have their total meaning: `a // 0` is 0 and
  // `a % 0` is `a`. Work is kept until its scope ends, so each call costs about as much as what is
  // new in it. The calls share `Options::timeout`.

  /// The effort starts as that of the options, brought to `Fast` or `Default`.
  void set_effort(Effort effort);
  /// From here on these calls draw on one budget, for work on so many terms, not on one each.
  void pool_budget(std::size_t terms);

  /// Takes `condition` as true. Returns false if the analyses show that it cannot be;
  /// `is_consistent` looks further.
  bool learn(TermId condition);
  /// Whether `claim` is true wherever the facts are.
  [[nodiscard]] Verdict decide(TermId claim);
  /// Whether it is proved that evaluating `term` divides by no zero.
  [[nodiscard]] bool is_defined(TermId term);
  /// Whether the analyses alone show `claim` to be true.
  [[nodiscard]] bool is_evident(TermId claim);
  /// What the analyses know; no search.
  [[nodiscard]] Interval range(TermId term);
  /// The tightest range that the provers confirm.
  [[nodiscard]] Interval search_range(TermId term);
  /// An equal term after one bottom-up pass, or `term` itself if that is too large to write again
  /// for each question. It divides by zero only where `term` does, but may no longer do so there.
  [[nodiscard]] TermId rewrite(TermId term);

  /// What the results of `minimize` owe to the outputs' divisions.
  enum class Divisions : std::uint8_t {
    /// The facts say that none of them fails, and none of the results' may.
    Checked,
    /// Each result fails exactly where its output does.
    Kept,
  };
  struct Minimum {
    std::vector<TermId> outputs;
    /// Why the search ended: `saturated`, or the limit that it met.
    std::string_view stop;
  };
  /// The cheapest equal terms found. Each effort up to that of the options goes on from the one
  /// before it, so a higher one never gives a dearer result.
  [[nodiscard]] Minimum minimize(std::span<const TermId> outputs, Divisions divisions);

  [[nodiscard]] Statistics statistics() const;
  /// The whole e-graph as JSON, with the roots of the last `minimize`.
  [[nodiscard]] std::string serialize() const;

 private:
  std::unique_ptr<ContextState> state_;
  /// For `bounds`, which works on the related facts again with `Variables::Unbounded`.
  std::unique_ptr<Context> unbounded_;
};

}  // namespace shapesat::rules
