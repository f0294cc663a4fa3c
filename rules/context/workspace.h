// One e-graph with everything that works on it.
#pragma once

#include <memory>

#include "rules/context/inserter.h"
#include "rules/context/simplifier.h"
#include "rules/extract/extractor.h"
#include "rules/guess/proposer.h"
#include "rules/rewrite/saturator.h"
#include "rules/term/definedness.h"

namespace shapesat::rules {

/// The parts refer to each other, so it does not move. They keep their memory from one program to
/// the next, and nothing else.
class Workspace {
 public:
  Workspace(std::shared_ptr<const Rulebook> book, const Options& chosen);
  Workspace(const Workspace&) = delete;
  Workspace& operator=(const Workspace&) = delete;
  ~Workspace() = default;

  /// Starts on a program with an empty e-graph. `derivation` may be null.
  void start(Terms& terms, Effort effort, Derivation* derivation, bool int64_variables = true);
  /// Starts again on the same program, within the same deadline.
  void restart();
  /// A fresh budget of steps, for work on this many terms.
  void refill(std::size_t terms);

  /// Takes a rewritten condition as true from here on. False if it contradicts the analyses.
  [[nodiscard]] bool add_fact(Id condition);
  /// Lets what is already in the e-graph profit from new facts, as often as keeps the total cost
  /// linear.
  void catch_up();
  /// The rules, and then the whole ladder, on a plain condition.
  [[nodiscard]] Verdict decide(TermId condition);
  /// Whether it is proved that evaluating `term` divides by no zero.
  [[nodiscard]] bool is_defined(TermId term);

  /// Inserts `outputs`, searches as the effort allows, and writes the smallest terms found to
  /// `results`. They are equal under the total meaning of division.
  egraph::StopReason shrink(std::span<const TermId> outputs, std::span<TermId> results);

  /// An equal term after the bottom-up pass alone, or `term` itself if it is too large to write
  /// again for each question.
  [[nodiscard]] TermId extract(TermId term);

  [[nodiscard]] Statistics statistics() const;
  /// The whole e-graph, with the roots of the last `shrink`.
  [[nodiscard]] std::string serialize();

  const std::shared_ptr<const Rulebook> rulebook;
  Options options;
  Limits limits;
  egraph::Budget budget;
  Algebra algebra;
  PlainWriter plain{algebra};
  Facts facts{algebra};
  Prover prover{algebra, facts, plain, budget};
  Recorder recorder{algebra, plain};
  Rewriter rewriter{*rulebook, algebra, prover, recorder, budget};
  Fitter fitter{algebra, prover, rewriter, recorder, budget};
  Inserter inserter{algebra, rewriter, fitter, recorder, plain};
  Definedness definedness;

 private:
  enum Phase : std::uint8_t { kInsertion, kProposals, kSaturation, kExtraction, kPhases };

  [[nodiscard]] Meter meter(Phase phase);
  void solve_equality(Id difference);
  egraph::StopReason search();

  Proposer proposer_{algebra, prover, rewriter, recorder, budget};
  Saturator saturator_{algebra, rewriter, recorder, budget};
  TermExtractor extractor_{algebra, plain};
  Effort effort_ = Effort::Default;
  bool int64_variables_ = true;
  std::uint32_t version_ = 0;
  std::size_t revisits_ = 0;
  std::vector<Id> roots_;
  std::size_t iterations_ = 0;
  std::array<Tally, kPhases> phases_;
};

}  // namespace shapesat::rules
