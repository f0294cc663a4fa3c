#include "rules/loops/isolation.h"

#include <algorithm>

#include "rules/limits.h"

namespace shapesat::rules {
namespace {

class Isolator {
 public:
  Isolator(Terms& terms, TermId subject, Occurrences& variable, bool is_upper)
      : terms_(terms), subject_(subject), variable_(variable), wants_upper_(is_upper) {}

  void read(TermId fact, bool is_true) {
    const Term term = terms_[fact];
    if (--steps_ < 0 || !variable_.in(fact)) return;
    if (term.op == Op::Not) return read(term.args[0], !is_true);
    if (term.op == (is_true ? Op::And : Op::Or)) {
      for (const TermId operand : term.operands()) read(operand, is_true);
    }
    if (!is_comparison(term.op) || terms_[term.args[0]].is_bool) return;
    const TermId gap = terms_.apply(Op::Sub, term.args[0], term.args[1]);
    if (term.op == Op::Eq || term.op == Op::Ne) {
      if ((term.op == Op::Eq) != is_true) return;
      for (const bool is_upper : {false, true}) isolate(gap, terms_.integer(0), is_upper);
      return;
    }
    const bool is_upper = (term.op == Op::Lt || term.op == Op::Le) == is_true;
    const bool is_strict = (term.op == Op::Lt || term.op == Op::Gt) == is_true;
    isolate(gap, terms_.integer(is_strict ? (is_upper ? -1 : 1) : 0), is_upper);
  }

  std::vector<TermId> found;

 private:
  /// `id`, which has the variable, is at most or at least `bound`.
  void isolate(TermId id, TermId bound, bool is_upper) {
    if (id == subject_ && is_upper == wants_upper_) found.push_back(bound);
    const Term term = terms_[id];
    if (id == subject_ || --steps_ < 0) return;
    if (term.op == Op::Neg) return isolate(term.args[0], negated(bound), !is_upper);
    if (arity(term.op) != 2) return;
    if (term.op == (is_upper ? Op::Max : Op::Min)) {
      for (const TermId operand : term.operands()) {
        if (variable_.in(operand)) isolate(operand, bound, is_upper);
      }
      return;
    }
    const bool is_left = variable_.in(term.args[0]);
    const TermId inner = term.args[is_left ? 0 : 1];
    TermId other = term.args[is_left ? 1 : 0];
    if (variable_.in(other)) return;
    if (term.op == Op::Add) return isolate(inner, terms_.apply(Op::Sub, bound, other), is_upper);
    if (term.op == Op::Sub)
      return isolate(inner, offset(other, is_left ? Op::Add : Op::Sub, bound), is_upper == is_left);
    if (is_shift(term.op)) other = terms_.apply(Op::ShiftLeft, terms_.integer(1), other);
    if (term.op == Op::Mul || (term.op == Op::ShiftLeft && is_left)) {
      isolate_factor(inner, other, bound, is_upper);
    } else if (is_left && (term.op == Op::Div || term.op == Op::TruncDiv || is_shift(term.op))) {
      const TermId slack = terms_.apply(Op::Sub, other, terms_.integer(1));
      const TermId multiple = terms_.apply(Op::Mul, bound, other);
      isolate(inner, is_upper ? terms_.apply(Op::Add, multiple, slack) : multiple, is_upper);
    }
  }

  void isolate_factor(TermId inner, TermId factor, TermId bound, bool is_upper) {
    if (terms_[factor].op == Op::Int && terms_[factor].value < 0) {
      factor = negated(factor);
      bound = negated(bound);
      is_upper = !is_upper;
    }
    isolate(inner,
            is_upper ? terms_.apply(Op::Div, bound, factor)
                     : negated(terms_.apply(Op::Div, negated(bound), factor)),
            is_upper);
  }

  /// `a + b` or `a - b`, as a person would write it if `b` is a literal.
  TermId offset(TermId a, Op op, TermId b) {
    const std::int64_t number = terms_[b].op == Op::Int ? terms_[b].value : 1;
    if (number == 0) return a;
    return number == -1 ? terms_.apply(op == Op::Add ? Op::Sub : Op::Add, a, terms_.integer(1))
                        : terms_.apply(op, a, b);
  }

  TermId negated(TermId id) { return terms_.apply(Op::Neg, id); }

  Terms& terms_;
  TermId subject_;
  Occurrences& variable_;
  bool wants_upper_;
  int steps_ = kMostOperatorsBounded;
};

}  // namespace

bool Occurrences::in(TermId term) {
  if (!found_.contains(term)) {
    for (const TermId id : terms_.reached({&term, 1})) {
      const bool below =
          std::ranges::any_of(terms_[id].operands(), [&](TermId part) { return found_.at(part); });
      found_.try_emplace(id, below);
    }
  }
  return found_.at(term);
}

std::vector<TermId> guess_bounds(Terms& terms, std::span<const TermId> facts, TermId subject,
                                 Occurrences& variable, bool is_upper) {
  Isolator isolator(terms, subject, variable, is_upper);
  for (const TermId fact : facts) isolator.read(fact, true);
  return std::move(isolator.found);
}

}  // namespace shapesat::rules
