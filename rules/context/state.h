// What a context is made of, and how its parts move together.
#pragma once

#include <array>
#include <memory>
#include <vector>

#include "rules/context/assumptions.h"
#include "rules/context/fact_index.h"
#include "rules/context/inserter.h"
#include "rules/extract/extractor.h"
#include "rules/guess/proposer.h"
#include "rules/rewrite/exploration.h"
#include "rules/term/definedness.h"

namespace shapesat::rules {

/// The parts refer to each other, so it does not move.
struct ContextState {
  enum Phase : std::uint8_t { kInsertion, kProposals, kSaturation, kExtraction, kPhases };

  /// What is put back when a scope ends, beside the state of the parts.
  struct Frame {
    /// How many of `conditions` are in force.
    std::size_t conditions = 0;
    /// What the recorder had of them.
    TermId conjunction = kNoTerm;
  };

  explicit ContextState(std::shared_ptr<const Rulebook> book) : rulebook(std::move(book)) {}
  ContextState(const ContextState&) = delete;
  ContextState& operator=(const ContextState&) = delete;
  ~ContextState() = default;

  [[nodiscard]] Terms& terms() const { return algebra.terms(); }

  void reset(Terms& graph, Derivation* derivation, bool int64_variables);
  void push();
  void pop();
  /// Drops what only spares work, so that what follows does not depend on what came before.
  void forget();

  void set_effort(Effort chosen) { set_limits(chosen, limits_of(chosen)); }
  void set_limits(Effort chosen, const Limits& allowed);
  /// A fresh budget of steps, for work on this many terms.
  void refill(std::size_t count);
  /// The same for the terms added since the last call, unless the budget is pooled.
  void refill_for_new_terms();

  bool learn(TermId condition);
  [[nodiscard]] Verdict decide(TermId condition);
  [[nodiscard]] Meter meter(Phase phase);

  const std::shared_ptr<const Rulebook> rulebook;
  Options options;
  Effort effort = Effort::Default;
  Limits limits;
  egraph::Budget budget;
  bool is_pooled = false;
  std::size_t terms_seen = 0;

  Algebra algebra;
  PlainWriter plain{algebra};
  Facts facts{algebra};
  Prover prover{algebra, facts, plain, budget};
  Recorder recorder{algebra, plain};
  Rewriter rewriter{*rulebook, algebra, facts, prover, recorder, budget};
  Fitter fitter{algebra, prover, rewriter, recorder, budget};
  Inserter inserter{algebra, rewriter, fitter, recorder, plain};
  Assumptions assumptions{algebra, facts, prover, rewriter, inserter, recorder};
  Proposer proposer{algebra, prover, rewriter, recorder, budget};
  Exploration exploration{algebra, rewriter, recorder, budget};
  egraph::Saturation saturation;
  TermExtractor extractor{algebra, plain};
  Definedness definedness;

  /// The facts as they were given.
  FactIndex conditions;
  std::vector<Frame> frames;

  /// Of the last search.
  std::vector<Id> roots;
  std::size_t iterations = 0;
  std::array<Tally, kPhases> phases;
};

}  // namespace shapesat::rules
