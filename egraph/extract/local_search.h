// Makes a selection cheaper by ripping up a part of it and choosing that part again.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "egraph/budget.h"
#include "egraph/extract/problem.h"
#include "egraph/extract/selection.h"
#include "egraph/extract/tree_costs.h"

namespace shapesat::egraph {

/// A move frees a few classes, its seeds, with all that only they use. A small branch and bound
/// then completes the selection again, and everything that stayed is free to it.
///
/// A move with one seed may keep the cost, which crosses plateaus. A move with several takes the
/// classes that could share some class, and tries that class as if it were paid for.
class LocalSearch {
 public:
  /// Stops once `patience` rounds in a row gain nothing. The cost never rises.
  void improve(const ExtractionProblem& problem, Selection& selection, Budget& budget,
               int patience);

 private:
  struct Class {
    /// 0 unless the move under way freed it.
    double ripped_cost = 0;
    /// How many roots and selected choices need it.
    std::uint32_t references = 0;
    std::uint32_t seen = 0;
    /// It is paid for: selected, or waiting in `open_`.
    bool present = false;
    /// It is in `open_`, so its rank in the selection means nothing.
    bool open = false;
  };
  struct Candidate {
    double estimate;
    /// What taking it adds to the least cost of the completion.
    Cost extra;
    ChoiceId choice;
  };

  void count_references();
  void try_each_class();
  void try_each_shared_class();
  void collect_possible_users(ClassId shared);

  void move();
  Cost rip_up();
  void estimate_ripped();
  void restore();
  void accept();

  void complete(std::size_t next, Cost spent, int detours);
  void list_candidates(ClassId id, Cost spent);
  void descend(ChoiceId choice, std::size_t next, Cost spent, int detours);
  bool closes_cycle(ChoiceId choice);

  const ExtractionProblem* problem_ = nullptr;
  Selection* selection_ = nullptr;
  Budget* budget_ = nullptr;
  /// What each class would add to the selection, as the round began.
  TreeCosts marginal_;
  std::vector<Class> classes_;
  std::vector<ChoiceId> choices_;
  std::vector<ClassId> round_order_;
  std::vector<ClassId> stack_;
  std::uint32_t stamp_ = 0;
  std::uint64_t round_ = 0;
  std::size_t reach_ = 1;

  // The move under way.
  std::vector<ClassId> seeds_;
  std::vector<ClassId> ripped_;
  /// The seeds that are still needed, then each class that the completion has brought in.
  std::vector<ClassId> open_;
  std::size_t open_seeds_ = 0;
  std::uint32_t lowest_seed_rank_ = 0;
  std::vector<Candidate> candidates_;
  ChoiceId forbidden_ = kNoChoice;
  ClassId as_if_paid_ = 0;
  /// The dearest completion that is still of interest.
  Cost limit_ = 0;
  std::int64_t steps_left_ = 0;
  std::vector<ChoiceId> best_;
};

}  // namespace shapesat::egraph
