#include "rules/z3/admission.h"

#include <vector>

namespace shapesat::rules {
namespace {

/// `a and b`, without the trivial parts.
TermId both(Terms& terms, TermId a, TermId b) {
  const TermId always = terms.boolean(true);
  if (a == always || a == b) return b;
  return b == always ? a : terms.apply(Op::And, a, b);
}

/// For each term that `roots` reach, the condition that evaluating it does not divide by zero.
/// It is worked out apart from the simplifier's own, which `verify` is there to check.
std::vector<TermId> defined_where(Terms& terms, std::span<const TermId> roots) {
  const TermId always = terms.boolean(true);
  std::vector<TermId> defined(terms.count(), always);
  for (const TermId id : terms.reached(roots)) {
    const Term term = terms[id];
    if (!term.may_fail) continue;
    const auto [a, b, c] = term.args;
    TermId rest = defined[term.operands().back()];
    if (term.op == Op::If && defined[b] != rest) rest = terms.apply(Op::If, a, defined[b], rest);
    if (term.op == Op::And && rest != always) rest = terms.apply(Op::If, a, rest, always);
    if (term.op == Op::Or && rest != always) rest = terms.apply(Op::Or, a, rest);
    if (const TermId own = terms.success_condition(id); own != kNoTerm)
      rest = both(terms, rest, own);
    defined[id] = both(terms, defined[a], rest);
  }
  return defined;
}

}  // namespace

Admission admission_of(Terms& terms, const ScalarProgram& program) {
  const std::vector<TermId> defined = defined_where(terms, roots_of(program));
  Admission admission{terms.boolean(true), terms.boolean(true)};
  for (const Check& check : program.checks) {
    TermId& all = check.kind == Check::Kind::Assume ? admission.assumed : admission.accepted;
    all = both(terms, all, defined[check.term]);
    if (check.kind != Check::Kind::Evaluate) all = both(terms, all, terms.as_condition(check.term));
  }
  for (const TermId output : program.outputs) {
    admission.accepted = both(terms, admission.accepted, defined[output]);
  }
  return admission;
}

}  // namespace shapesat::rules
