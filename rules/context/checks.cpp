#include "rules/context/checks.h"

#include <algorithm>

namespace shapesat::rules {
namespace {

/// Each search of a check reads all its terms, though it may share them with the checks before.
/// So checks of more than `kSmallCheck` operators are searched only up to a total size.
constexpr std::size_t kSmallCheck = 64;
constexpr std::size_t kLargeChecksInAll = 10'000;

/// The variable and its range, if the term compares a variable with a literal.
std::optional<std::pair<TermId, Interval>> as_bound(const Terms& terms, const Term& term) {
  if (!is_comparison(term.op) || term.op == Op::Ne) return std::nullopt;
  const bool mirrored = terms[term.args[0]].op == Op::Int;
  const TermId variable = term.args[mirrored ? 1 : 0];
  const Term& literal = terms[term.args[mirrored ? 0 : 1]];
  if (terms[variable].op != Op::Var || literal.op != Op::Int) return std::nullopt;
  if (term.op == Op::Eq) return std::pair(variable, Interval::exactly(literal.value));
  const Wide gap = term.op == Op::Lt || term.op == Op::Gt ? 1 : 0;
  const bool is_upper = (term.op == Op::Lt || term.op == Op::Le) != mirrored;
  return std::pair(variable, is_upper ? Interval{-kInfinity, literal.value - gap}
                                      : Interval{literal.value + gap, kInfinity});
}

[[noreturn]] void fail_assumption(const Check& check) {
  throw Error(
      check.place,
      "this assumption cannot hold together with the declarations and the other assumptions");
}

class Learner {
 public:
  Learner(Workspace& workspace, const ScalarProgram& program)
      : workspace_(workspace), terms_(workspace.algebra.terms()), program_(program) {}

  std::vector<OpenCheck> learn() {
    learn_assumptions(false);
    // A sample point shows that the facts can hold. Without one, each is put to the provers.
    if (!workspace_.facts.all().empty() && workspace_.prover.samples().usable() == 0) {
      workspace_.restart();
      learn_assumptions(true);
    }
    for (const Check& check : program_.checks) {
      if (check.kind == Check::Kind::Assume) continue;
      learn_divisions(check.term, check.place);
      if (check.kind == Check::Kind::Require) learn_requirement(check, false);
    }
    for (const TermId output : program_.outputs) learn_divisions(output, {});
    if (!open_.empty()) workspace_.rewriter.reconsider();
    return std::move(open_);
  }

 private:
  /// Bounds on variables go first, so that every term is analyzed under them.
  void learn_assumptions(bool prove_consistent) {
    SmallVector<std::pair<TermId, const Check*>> relations;
    boost::unordered_flat_set<TermId> split;
    for (const Check& check : program_.checks) {
      if (check.kind != Check::Kind::Assume) continue;
      SmallVector<TermId> pending{terms_.as_condition(check.term)};
      while (!pending.empty()) {
        const TermId id = pending.back();
        const Term& term = terms_[id];
        pending.pop_back();
        if (term.op == Op::And) {
          // Only a conjunction of conjunctions can be met exponentially often.
          const bool is_nested = terms_[term.args[1]].op == Op::And;
          if (!is_nested || split.insert(id).second)
            pending.insert(pending.end(), {term.args[1], term.args[0]});
        } else if (const auto bound = as_bound(terms_, term)) {
          if (!workspace_.facts.narrow(workspace_.algebra.leaf(bound->first), bound->second))
            fail_assumption(check);
        } else {
          relations.emplace_back(id, &check);
        }
      }
    }
    for (const auto& [term, check] : relations) {
      const Id condition =
          workspace_.rewriter.rewrite_below(workspace_.inserter.insert_as_written(term));
      if ((prove_consistent && is_impossible(condition)) || !workspace_.add_fact(condition))
        fail_assumption(*check);
    }
    if (!relations.empty()) workspace_.catch_up();
  }

  bool is_impossible(Id condition) {
    try {
      return workspace_.prover.decide(workspace_.algebra.negation(condition)).holds();
    } catch (const Overflow&) {
      return false;
    }
  }

  void learn_divisions(TermId term, const Place& place) {
    if (!terms_[term].may_fail) return;
    obligations_.clear();
    workspace_.definedness.add_obligations(term, obligations_);
    for (const TermId obligation : obligations_) {
      const Id written =
          workspace_.rewriter.rewrite_below(workspace_.inserter.insert_as_written(obligation));
      if (workspace_.algebra.known(written).range.low == 1) continue;
      if (workspace_.decide(obligation) != Verdict::Holds) {
        learn_requirement({Check::Kind::Require, obligation, place}, true);
      } else if (workspace_.add_fact(written)) {
        // It took a search to prove, so the analyses have something to learn from it.
        workspace_.catch_up();
      }
    }
  }

  /// An equal term with fewer operators that divides by no zero, if one is found.
  std::optional<TermId> smaller_than(TermId subject) {
    const bool has_room = size_searched_ < kLargeChecksInAll;
    const std::size_t size = size_up_to(terms_, subject, has_room ? SIZE_MAX : kSmallCheck + 1);
    if (size > kSmallCheck) size_searched_ += size;
    TermId simplified = kNoTerm;
    const std::int64_t steps = workspace_.budget.left();
    if (has_room || size <= kSmallCheck) {
      workspace_.shrink({&subject, 1}, {&simplified, 1});
    } else {
      simplified = workspace_.extract(subject);
    }
    workspace_.budget.refill(steps);
    if (size_up_to(terms_, simplified, size) < size && workspace_.is_defined(simplified))
      return simplified;
    return std::nullopt;
  }

  void learn_requirement(Check check, bool is_obligation) {
    const TermId original = terms_.as_condition(check.term);
    if (!is_obligation && workspace_.decide(original) == Verdict::Holds) return;
    // A divisor is simplified by itself, so that the check still reads `d != 0`.
    const bool is_divisor = is_obligation && terms_[original].op == Op::Ne;
    const TermId subject = is_divisor ? terms_[original].args[0] : original;
    const std::optional<TermId> simplified = smaller_than(subject);
    check.term = simplified ? terms_.as_condition(*simplified) : original;

    const Id condition = workspace_.inserter.insert(original);
    if (is_impossible(condition) || !workspace_.add_fact(condition)) {
      if (is_obligation) throw Error(check.place, "this always divides by zero");
      throw Error(check.place, check.message.empty() ? "this check always fails"
                                                     : "this check always fails: " + check.message);
    }
    workspace_.catch_up();
    open_.push_back({std::move(check), is_obligation ? original : kNoTerm});
  }

  Workspace& workspace_;
  Terms& terms_;
  const ScalarProgram& program_;
  std::vector<TermId> obligations_;
  std::vector<OpenCheck> open_;
  std::size_t size_searched_ = 0;
};

}  // namespace

std::vector<OpenCheck> learn_checks(Workspace& workspace, const ScalarProgram& program) {
  return Learner(workspace, program).learn();
}

void append_checks(Workspace& workspace, std::span<const OpenCheck> open, ScalarProgram& result) {
  if (open.empty()) return;
  std::vector<TermId> made;
  workspace.definedness.reset(workspace.algebra.terms());
  for (const TermId output : result.outputs) workspace.definedness.add_obligations(output, made);
  std::ranges::sort(made);
  for (const OpenCheck& entry : open) {
    const bool is_made =
        entry.obligation != kNoTerm && (std::ranges::binary_search(made, entry.obligation) ||
                                        std::ranges::binary_search(made, entry.check.term));
    if (!is_made) result.checks.push_back(entry.check);
  }
}

}  // namespace shapesat::rules
