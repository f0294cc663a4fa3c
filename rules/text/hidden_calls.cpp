#include "rules/text/hidden_calls.h"

#include <algorithm>
#include <vector>

namespace shapesat::rules {
namespace {

bool calls(const Terms& terms, const ScalarProgram& program, Op op) {
  return std::ranges::any_of(terms.reached(roots_of(program)),
                             [&](TermId id) { return terms[id].op == op; });
}

void replace_calls(Terms& terms, ScalarProgram& program, Op op) {
  std::vector<TermId> roots = roots_of(program);
  transform(terms, roots,
            [&](TermId, TermId id) { return terms[id].op == op ? as_conditional(terms, id) : id; });
  set_roots(program, roots);
}

}  // namespace

TermId as_conditional(Terms& terms, TermId id) {
  const Term call = terms[id];
  const TermId a = call.args[0];
  if (call.op == Op::Abs) {
    const TermId is_negative = terms.apply(Op::Lt, a, terms.integer(0));
    return terms.apply(Op::If, is_negative, terms.apply(Op::Neg, a), a);
  }
  const TermId b = call.args[1];
  return terms.apply(Op::If, terms.apply(call.op == Op::Min ? Op::Lt : Op::Gt, a, b), a, b);
}

void avoid_hidden_calls(Terms& terms, const ScalarProgram& input, ScalarProgram& result) {
  for (const Op op : {Op::Min, Op::Max, Op::Abs}) {
    if (!terms.find_variable(symbol(op)) || calls(terms, input, op)) continue;
    replace_calls(terms, result, op);
    if (terms.size(result.outputs) > terms.size(input.outputs)) result = input;
  }
}

}  // namespace shapesat::rules
