// Puts plain terms into the e-graph, bottom-up, rewriting each as it goes in.
#pragma once

#include <vector>

#include "rules/extract/source_map.h"
#include "rules/guess/fitter.h"

namespace shapesat::rules {

/// Each term meets the rules with its operands already small, so a long chain costs linear time.
class Inserter {
 public:
  /// All must outlive the inserter.
  Inserter(Algebra& algebra, Rewriter& rewriter, Fitter& fitter, Recorder& recorder,
           PlainWriter& plain)
      : algebra_(algebra),
        rewriter_(rewriter),
        fitter_(fitter),
        recorder_(recorder),
        plain_(plain) {}

  void reset();
  /// `pop` forgets the classes that terms got since `push`. It must follow each of the algebra's.
  void push() { scopes_.push_back(trail_.size()); }
  void pop();
  /// Later terms are built as if no sum had been read before.
  void forget_uses() { walks_at_reset_ = walks_; }

  /// The root of the term's class. Costs as much as what is new in the term.
  Id insert(TermId term);
  /// The same, but a comparison is left as it is written, over rewritten operands.
  Id insert_as_written(TermId term);
  /// Writes each output's root to `roots`. The map lasts until the next insertion.
  SourceMap insert_outputs(std::span<const TermId> outputs, std::span<Id> roots);

 private:
  /// What one walk knows of a term.
  struct Visit {
    std::uint64_t walk = 0;
    /// Whether its only use is as a part of a longer sum, `and` or `or`.
    bool absorbed = false;
    /// How many walks over this program have absorbed it.
    std::uint8_t absorptions = 0;
  };

  /// A term's entries, as they were before a change.
  struct Saved {
    TermId term;
    Id id;
    TermId base;
  };

  void save(TermId id) { trail_.push_back({id, classes_[id], bases_[id]}); }
  void undo(std::size_t kept);
  void walk(std::span<const TermId> roots, bool whole);
  void build_all();
  Id build(TermId id);
  Id build_sum(TermId id);
  Id build_junction(TermId id);
  Id operand(TermId id);
  void find_base(TermId id);
  void fit(TermId id);
  Id build_over(TermId id, Id leaf);
  template <class Frontier>
  void record(TermId id, Id built, Frontier&& frontier);

  Algebra& algebra_;
  Rewriter& rewriter_;
  Fitter& fitter_;
  Recorder& recorder_;
  PlainWriter& plain_;
  /// By term.
  std::vector<Id> classes_;
  std::vector<Saved> trail_;
  std::vector<std::size_t> scopes_;
  std::vector<Visit> visits_;
  std::uint64_t walks_ = 0;
  std::uint64_t walks_at_reset_ = 0;
  std::vector<TermId> order_;
  std::vector<std::pair<TermId, std::int64_t>> stack_;
  /// By term: the lowest term that it is a function of, or `kNoTerm` for a constant.
  std::vector<TermId> bases_;
};

}  // namespace shapesat::rules
