// What a `Simplifier` can be asked about a program: proofs, missing facts and bounds.
#include <fmt/format.h>

#include <algorithm>

#include "frontend/api/expr_terms.h"
#include "frontend/interpret/claim.h"
#include "frontend/passes/optimize.h"
#include "frontend/read/c_expression.h"
#include "rules/term/claims.h"
#include "rules/text/lexer.h"
#include "rules/text/term_builder.h"

namespace shapesat {
namespace {

using api::Access;
using rules::TermId;

/// The user did not write the checks that stand for C's unsigned arithmetic, so they are no facts.
void prove_unsigned_checks(frontend::Program& program, rules::Simplifier& simplifier) {
  const auto is_unsigned = [](const rules::Check& check) {
    return check.message.ends_with(frontend::kWouldWrap) ||
           check.message.ends_with(frontend::kWouldNarrow);
  };
  rules::ScalarProgram others{program.checks, {}};
  std::erase_if(others.checks, is_unsigned);
  for (const rules::Check& check : program.checks) {
    if (!is_unsigned(check)) continue;
    others.outputs = {check.term};
    if (simplifier.prove(program.terms, others).verdict == rules::Verdict::Holds) continue;
    throw rules::Error(
        check.place,
        check.message + (check.message.ends_with(frontend::kWouldWrap)
                             ? ": assume that it is not, or cast the unsigned operand to `int`"
                             : ": assume that it does"));
  }
}

/// The program read again, without the operators that its outputs are not computed from: their
/// checks are no facts, and what was folded under them is folded anew.
frontend::Program question(const Program& program, rules::Simplifier& simplifier) {
  frontend::ReadOptions options = Access::of(program).options;
  options.is_question = true;
  frontend::Program copy = read_program(Access::of(program).program.source, simplifier, options);
  if (copy.outputs.empty()) throw api::no_outputs(copy);
  prove_unsigned_checks(copy, simplifier);
  if (!is_scalar(copy)) optimize(copy, simplifier);
  return copy;
}

/// The variables of `copy`, a `question`, for inputs of `whole` that the outputs may not use.
std::vector<TermId> variables_named(frontend::Program& copy, const frontend::Program& whole,
                                    std::span<const std::string> names) {
  std::vector<std::string_view> known;
  for (const frontend::Input& input : whole.inputs) known.emplace_back(input.name);
  std::vector<TermId> variables;
  for (const std::string& name : names) {
    const auto input = std::ranges::find_if(whole.inputs, [&](const frontend::Input& each) {
      const auto in_c = whole.c.inputs.find(each.name);
      return each.name == rules::normalized(name) ||
             (in_c != whole.c.inputs.end() && in_c->second.spelling == name);
    });
    if (input == whole.inputs.end())
      throw rules::Error({}, fmt::format("`{}` is no input of the program{}", name,
                                         rules::suggestion(name, known)));
    if (input->value.scalar == rules::kNoTerm || whole.terms.is_function(input->value.scalar))
      throw rules::Error(input->place,
                         fmt::format("`{}` is no integer, so no loop can run over it", name));
    const TermId variable = copy.terms.import(whole.terms, input->value.scalar);
    if (std::ranges::count(variables, variable) == 0) variables.push_back(variable);
  }
  return variables;
}

/// A program whose outputs are true if `claim` is. `over` gets the variables that it ranges over.
rules::ScalarProgram state_claim(frontend::Program& copy, const frontend::Program& whole,
                                 const Claim& claim, std::vector<TermId>& over) {
  if (!claim.fits && claim.injective.empty()) return claim_of(copy);
  if (claim.fits && !claim.injective.empty())
    throw Error("ask either whether it fits or whether it is injective");
  rules::ScalarProgram program = scalar_program(copy);
  if (!claim.fits) {
    over = variables_named(copy, whole, claim.injective);
    return injectivity_claim(copy.terms, program, over);
  }
  api::check_bits(*claim.fits);
  for (const TermId output : program.outputs)
    program.checks.push_back({rules::Check::Kind::Evaluate, output});
  program.outputs = {fits_claim(copy.terms, program.outputs, *claim.fits)};
  return program;
}

}  // namespace

Proof Simplifier::prove(const Program& program, const Claim& claim) {
  return api::blaming_return(program, [&] {
    frontend::Program copy = question(program, state_->simplifier);
    std::vector<TermId> over;
    const rules::ScalarProgram stated = state_claim(copy, Access::of(program).program, claim, over);
    if (copy.body.empty())
      return api::to_public(state_->simplifier.prove(copy.terms, stated), copy.terms,
                            roots_of(stated));
    // What steps compute follows from the inputs, so only those are shown.
    std::vector<TermId> shown;
    for (const frontend::Input& input : copy.inputs) shown.push_back(input.value.scalar);
    std::erase(shown, rules::kNoTerm);
    return api::to_public(frontend::prove(copy, state_->simplifier), copy.terms, shown);
  });
}

std::vector<Expr> Simplifier::suggest(const Program& program, const Claim& claim) {
  return api::blaming_return(program, [&] {
    frontend::Program copy = question(program, state_->simplifier);
    rules::Terms& terms = copy.terms;
    std::vector<TermId> over;
    const rules::ScalarProgram stated = state_claim(copy, Access::of(program).program, claim, over);
    std::vector<TermId> inputs;
    for (const frontend::Input& input : copy.inputs) inputs.push_back(input.value.scalar);
    for (const frontend::Probe& probe : copy.probes) {
      if (copy.nodes[probe.node].op == frontend::TensorOp::Input) inputs.push_back(probe.variable);
    }
    for (const TermId variable : over) std::erase(inputs, variable);
    TermId all = terms.boolean(true);
    for (const TermId output : stated.outputs) all = terms.apply(rules::Op::And, all, output);
    rules::Context context = state_->simplifier.context_after(terms, stated);
    return api::to_exprs(terms, suggest_facts(context, all, inputs));
  });
}

std::vector<Bounds> Simplifier::bounds(const Program& program) {
  return api::blaming_return(program, [&] {
    frontend::Program copy = question(program, state_->simplifier);
    std::vector<Bounds> bounds;
    for (const rules::Interval& range : state_->simplifier.bounds(copy.terms, claim_of(copy))) {
      bounds.push_back(api::to_public(range));
    }
    return bounds;
  });
}

std::vector<SymbolicBounds> Simplifier::bounds(const Program& program,
                                               const std::vector<std::string>& over) {
  return api::blaming_return(program, [&] {
    frontend::Program copy = question(program, state_->simplifier);
    const rules::ScalarProgram scalars = scalar_program(copy);
    const std::vector<TermId> variables = variables_named(copy, Access::of(program).program, over);
    rules::Context context = state_->simplifier.context_after(copy.terms, scalars);
    std::vector<SymbolicBounds> bounds;
    bounds.reserve(scalars.outputs.size());
    for (const TermId output : scalars.outputs)
      bounds.push_back(api::to_public(copy.terms, bounds_over(context, output, variables)));
    return bounds;
  });
}

}  // namespace shapesat
