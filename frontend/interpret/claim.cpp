#include "frontend/interpret/claim.h"

#include <algorithm>
#include <random>

#include "frontend/interpret/interpreter.h"
#include "frontend/limits.h"
#include "frontend/tensor/elements.h"

namespace shapesat::frontend {
namespace {

bool computes_tensors(const Program& program) {
  bool found = false;
  for_each_step(program.body,
                [&](const Step& step) { found |= std::holds_alternative<NodeId>(step.action); });
  return found;
}

/// Whether the program accepts the scalar inputs of `point`, and gives an output that is false.
bool refutes(const Program& program, const rules::Point& point) {
  Arguments arguments;
  for (const Input& input : program.inputs) {
    if (input.value.scalar == kNoTerm) continue;
    const rules::Term& variable = program.terms[input.value.scalar];
    backend::Tensor value(variable.is_bool ? DType::Bool : DType::I64, {});
    store(value, 0, point[static_cast<std::size_t>(variable.value)]);
    arguments.emplace(input.name, std::move(value));
  }
  try {
    return std::ranges::any_of(
        interpret(program, arguments, {}, nullptr, kPassesPerCounterexample),
        [](const backend::Tensor& output) { return integer_at(output, 0) == 0; });
  } catch (const rules::Error&) {
    return false;
  }
}

}  // namespace

rules::ScalarProgram claim_of(const Program& program) {
  rules::ScalarProgram claim{.checks = program.checks, .outputs = {}};
  for (const Output& output : program.outputs) {
    if (output.value.scalar == kNoTerm) {
      throw rules::Error(program.returns_at, "only integer and bool outputs will do here");
    }
    claim.outputs.push_back(output.value.scalar);
  }
  return claim;
}

rules::Decision prove(Program& program, rules::Simplifier& simplifier) {
  rules::Decision decision = simplifier.prove(program.terms, claim_of(program));
  if (program.body.empty() || decision.verdict == rules::Verdict::Holds) return decision;
  if (computes_tensors(program) || has_functions(program)) return {};
  const std::span<const rules::Variable> variables = program.terms.variables();
  rules::Point point = std::move(decision.counterexample);
  point.resize(variables.size());
  std::minstd_rand random;
  for (int run = 0; run < kCounterexampleRuns; ++run) {
    if (refutes(program, point)) return {rules::Verdict::Fails, point};
    // Small values come first, and every other run has them all equal.
    const auto reach = static_cast<std::uint32_t>(1 + run / 2);
    for (std::size_t i = 0; i < point.size(); ++i) {
      point[i] = run % 2 == 0 ? reach - 1 : static_cast<std::int64_t>(random() % (reach + 1));
      if (variables[i].sort == rules::Sort::Bool) point[i] %= 2;
      if (variables[i].sort == rules::Sort::Int && run % 2 != 0 && random() % 3 == 0)
        point[i] *= -1;
    }
  }
  return {};
}

}  // namespace shapesat::frontend
