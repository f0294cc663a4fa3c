// What the searches that guess an equal term, and then prove it, have in common.
#pragma once

#include <string_view>

#include "rules/rewrite/rewriter.h"

namespace shapesat::rules {

/// A rule is proved once for all terms. A guess is proved each time, so it may come from anywhere.
class Guesser {
 public:
  /// All must outlive the guesser.
  Guesser(Algebra& algebra, Prover& prover, Rewriter& rewriter, Recorder& recorder,
          egraph::Budget& budget)
      : algebra_(algebra),
        prover_(prover),
        rewriter_(rewriter),
        budget_(budget),
        recorder_(recorder) {}

 protected:
  /// Merges the two if they are proved equal. `origin` names the template or proposal.
  bool confirm(Id term, Id guess, std::string_view origin) {
    const Finding found = prover_.decide(algebra_.apply(Op::Eq, term, guess));
    if (!found.holds()) return false;
    recorder_.proved(Step::Reason::Proposal, origin, term, guess, found.method);
    rewriter_.unite(term, guess);
    return true;
  }

  Algebra& algebra_;
  Prover& prover_;
  Rewriter& rewriter_;
  egraph::Budget& budget_;

 private:
  Recorder& recorder_;
};

}  // namespace shapesat::rules
