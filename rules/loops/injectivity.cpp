#include "rules/loops/questions.h"
#include "rules/term/claims.h"

namespace shapesat::rules {

Context::Proof prove_injective(Context& context, std::span<const TermId> outputs,
                               std::span<const TermId> over) {
  Terms& terms = context.terms();
  TermId all = terms.integer(0);
  for (const TermId variable : over) all = terms.apply(Op::Add, all, variable);
  ScalarProgram program{{}, {outputs.begin(), outputs.end()}};
  for (const TermId fact : context.facts_about(all))
    program.checks.push_back({Check::Kind::Assume, fact});
  const ScalarProgram claim = injectivity_claim(terms, program, over);
  const Context::Scope scope(context);
  for (const Check& twin : std::span(claim.checks).subspan(program.checks.size()))
    context.assume(twin.term);
  return context.prove(claim.outputs[0]);
}

}  // namespace shapesat::rules
