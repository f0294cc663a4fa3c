// Replaces a term in one variable by the smallest template that is proved equal to it.
#pragma once

#include <vector>

#include "rules/rewrite/form_solver.h"
#include "rules/rewrite/rewriter.h"

namespace shapesat::rules {

class Fitter {
 public:
  /// All must outlive the fitter.
  Fitter(Algebra& algebra, Prover& prover, Rewriter& rewriter, Recorder& recorder,
         egraph::Budget& budget)
      : algebra_(algebra),
        prover_(prover),
        rewriter_(rewriter),
        recorder_(recorder),
        budget_(budget) {}

  void reset(Effort effort, bool statistics);

  /// The root of the class of `id`, which must be rewritten, after any fit has joined it.
  Id fit(Id id);

  /// One for each template that was tried, if statistics are on.
  [[nodiscard]] std::vector<Tally> tallies() const;

 private:
  Id instance(const Form& form, Id parameter, std::span<const std::int64_t> unknowns);
  bool try_form(const Form& form, Id id);

  Algebra& algebra_;
  Prover& prover_;
  Rewriter& rewriter_;
  Recorder& recorder_;
  egraph::Budget& budget_;
  FormSolver solver_;
  Effort effort_ = Effort::Default;
  std::vector<bool> tried_;
  std::vector<Tally> tallies_;
};

}  // namespace shapesat::rules
