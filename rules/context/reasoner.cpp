#include "rules/context/simplifier.h"
#include "rules/context/workspace.h"

namespace shapesat::rules {

class Reasoner::State {
 public:
  State(std::shared_ptr<const Rulebook> rulebook, const Options& options, Terms& terms,
        EarlyWork* record)
      : rulebook_(std::move(rulebook)),
        options_(options),
        terms_(terms),
        record_(options.explain ? record : nullptr) {
    options_.statistics = false;
  }

  /// The workspace, with a budget for one question.
  Workspace& ready() {
    if (!workspace_) {
      workspace_ = std::make_unique<Workspace>(rulebook_, options_);
      workspace_->start(terms_, std::clamp(options_.effort, Effort::Fast, Effort::Default),
                        record_ != nullptr ? &record_->derivation : nullptr);
    }
    workspace_->refill(terms_.count() - std::exchange(terms_seen_, terms_.count()));
    workspace_->catch_up();
    return *workspace_;
  }

  /// Returns `after`.
  TermId note_fold(TermId before, TermId after) {
    if (record_ != nullptr && before != after) record_->folds.push_back({before, after});
    return after;
  }

 private:
  std::shared_ptr<const Rulebook> rulebook_;
  Options options_;
  Terms& terms_;
  EarlyWork* record_;
  std::unique_ptr<Workspace> workspace_;
  std::size_t terms_seen_ = 0;
};

Reasoner::Reasoner(const Simplifier& like, Terms& terms, EarlyWork* record)
    : state_(std::make_unique<State>(like.workspace_->rulebook, like.options(), terms, record)) {}

Reasoner::~Reasoner() = default;

bool Reasoner::add_fact(TermId condition) {
  Workspace& workspace = state_->ready();
  return workspace.add_fact(
      workspace.inserter.insert(workspace.algebra.terms().as_condition(condition)));
}

Verdict Reasoner::decide(TermId claim) { return state_->ready().decide(claim); }

TermId Reasoner::simplify(TermId term) {
  Workspace& workspace = state_->ready();
  Terms& terms = workspace.algebra.terms();
  const TermId result = workspace.extract(term);
  if (result == term || !terms[result].may_fail) return state_->note_fold(term, result);
  const TermId fails = terms.apply(Op::Not, workspace.definedness.condition(term));
  const TermId is_safe = terms.apply(Op::Or, fails, workspace.definedness.condition(result));
  return workspace.decide(is_safe) == Verdict::Holds ? state_->note_fold(term, result) : term;
}

Interval Reasoner::range(TermId term) {
  Workspace& workspace = state_->ready();
  return workspace.algebra.known(workspace.inserter.insert(term)).range;
}

}  // namespace shapesat::rules
