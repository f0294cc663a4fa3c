// A scalar program over arrays: the simplest use of the kernel form.

#include <algorithm>
#include <set>

#include "frontend/lower/lower.h"

namespace shapesat::frontend {
namespace {

using backend::Operation;
using backend::ValueId;

/// Where folding was turned off, a program still asks for extents that it knows. This puts them in,
/// and folds nothing, so no division is lost.
class ProbeResolver {
 public:
  ProbeResolver(rules::Terms& terms, const Program& program) : terms_(&terms) {
    for (const Probe& probe : program.probes) {
      if (probe.known == kNoTerm) continue;
      const TermId value = (*this)(probe.known);
      known_.resize(terms.variables().size(), kNoTerm);
      known_[static_cast<std::size_t>(terms[probe.variable].value)] = value;
    }
  }

  TermId operator()(TermId id) const {
    return known_.empty() ? id : terms_->import(*terms_, id, known_);
  }

 private:
  rules::Terms* terms_;
  std::vector<TermId> known_;
};

backend::Formula formula_of(backend::Module& module, const Program& program,
                            std::span<const Batched> arrays) {
  rules::Terms& terms = module.terms;
  backend::Formula formula{scalar_variables(program), {}, {}};
  for (const Batched& array : arrays) {
    const rules::Variable variable = terms.variable_of(array.variable);
    if (variable.sort != rules::Sort::Dim) continue;
    formula.checks.push_back(
        {terms.apply(rules::Op::Ge, array.variable, terms.integer(0)),
         module.add_failure({variable.name + " is a dim, so it cannot be negative"})});
  }
  const ProbeResolver resolve(terms, program);
  for (const backend::Require& check : lower_checks(module, program)) {
    formula.checks.push_back({resolve(check.condition), check.failure});
  }
  for (const Output& output : program.outputs)
    formula.outputs.push_back(resolve(output.value.scalar));
  return formula;
}

}  // namespace

std::vector<TermId> scalar_variables(const Program& program) {
  rules::Terms terms = program.terms;
  const ProbeResolver resolve(terms, program);
  std::vector<TermId> roots;
  for (const rules::Check& check : program.checks) roots.push_back(resolve(check.term));
  for (const Output& output : program.outputs) roots.push_back(resolve(output.value.scalar));
  std::vector<TermId> variables;
  for (const Input& input : program.inputs) {
    if (input.value.scalar != kNoTerm) variables.push_back(input.value.scalar);
  }
  const std::set<TermId> declared(variables.begin(), variables.end());
  for (const TermId id : terms.reached(roots)) {
    if (terms[id].op == rules::Op::Var && !declared.contains(id)) variables.push_back(id);
  }
  return variables;
}

backend::Module lower_batch(const Program& program, std::span<const Batched> arrays) {
  backend::Module module;
  rules::Terms& terms = module.terms = program.terms;
  module.formula = formula_of(module, program, arrays);
  const backend::Loop loop{backend::fresh_variable(terms), backend::fresh_variable(terms)};
  module.parameters.push_back({"the length of the arrays", loop.extent});

  backend::Kernel kernel{.loops = {loop}, .values = {}, .stores = {}};
  for (const Batched& array : arrays) {
    module.inputs.push_back(
        {terms.variable_of(array.variable).name, module.add_buffer(array.dtype), 1});
  }
  std::vector<ValueId> arguments;
  for (const TermId variable : module.formula.parameters) {
    const auto array = std::ranges::find(arrays, variable, &Batched::variable);
    if (array == arrays.end()) {
      module.parameters.push_back({terms.variable_of(variable).name, variable});
      arguments.push_back(
          kernel.add({.operation = Operation::Term, .dtype = DType::I64, .term = variable}));
      continue;
    }
    const backend::BufferId buffer =
        module.inputs[static_cast<std::size_t>(array - arrays.begin())].buffer;
    const ValueId element = kernel.add({.operation = Operation::Load,
                                        .dtype = array->dtype,
                                        .term = loop.index,
                                        .guard = terms.boolean(true),
                                        .buffer = buffer});
    arguments.push_back(array->dtype == DType::I64
                            ? element
                            : kernel.add({Operation::Cast, DType::I64, {element}}));
  }
  kernel.failure = kernel.add({Operation::Call, DType::I32, arguments});
  for (const TermId output : module.formula.outputs) {
    const DType dtype = terms[output].is_bool ? DType::Bool : DType::I64;
    const backend::BufferId buffer = module.add_buffer(dtype);
    kernel.stores.push_back({buffer, kernel.add({.operation = Operation::Result,
                                                 .dtype = dtype,
                                                 .operands = {kernel.failure},
                                                 .integer = std::ssize(module.outputs)})});
    module.steps.emplace_back(backend::Allocate{buffer, {loop.extent}});
    module.outputs.push_back({buffer, {loop.extent}});
  }
  module.steps.emplace_back(std::move(kernel));
  return module;
}

}  // namespace shapesat::frontend
