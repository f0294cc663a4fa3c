// A scalar program over arrays: the simplest use of the kernel form.

#include <algorithm>
#include <set>

#include "frontend/limits.h"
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
  backend::Formula formula{scalar_variables(program), {}, {}, {}};
  for (const Batched& array : arrays) {
    const rules::Variable variable = terms.variable_of(array.variable);
    if (variable.sort != rules::Sort::Dim) continue;
    formula.signs.push_back(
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

/// `kernel` has read the `arguments`. It goes on to call `formula`, and to store its outputs.
void add_kernel(backend::Module& module, backend::Kernel kernel,
                const std::vector<ValueId>& arguments, backend::Formula formula) {
  const TermId length = kernel.loops[0].extent;
  kernel.failure = kernel.add({.operation = Operation::Call,
                               .dtype = DType::I32,
                               .operands = arguments,
                               .integer = std::ssize(module.formulas)});
  for (const TermId output : formula.outputs) {
    const DType dtype = module.terms[output].is_bool ? DType::Bool : DType::I64;
    const backend::BufferId buffer = module.add_buffer(dtype);
    const ValueId result = kernel.add({.operation = Operation::Result,
                                       .dtype = dtype,
                                       .operands = {kernel.failure},
                                       .integer = std::ssize(kernel.stores)});
    kernel.stores.push_back({buffer, result});
    module.steps.emplace_back(backend::Allocate{buffer, {length}});
    module.outputs.push_back({buffer, {length}});
  }
  module.steps.emplace_back(std::move(kernel));
  module.formulas.push_back(std::move(formula));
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
  const backend::Formula whole = formula_of(module, program, arrays);
  const backend::Loop loop{backend::fresh_variable(terms), backend::fresh_variable(terms)};
  module.parameters.push_back({"the length of the arrays", loop.extent});

  backend::Kernel reading{.loops = {loop}, .values = {}, .stores = {}};
  for (const Batched& array : arrays) {
    module.inputs.push_back({terms.variable_of(array.variable).name, module.add_buffer(array.dtype),
                             1, stride_terms(terms, array.layout)});
  }
  std::vector<ValueId> arguments;
  for (const TermId variable : whole.parameters) {
    const auto array = std::ranges::find(arrays, variable, &Batched::variable);
    if (array == arrays.end()) {
      module.parameters.push_back({terms.variable_of(variable).name, variable});
      arguments.push_back(
          reading.add({.operation = Operation::Term, .dtype = DType::I64, .term = variable}));
      continue;
    }
    const backend::Input& input = module.inputs[static_cast<std::size_t>(array - arrays.begin())];
    const ValueId element = reading.load(
        input.buffer, array->dtype,
        input.strides.empty() ? loop.index : offset_of(terms, {&loop.index, 1}, input.strides),
        terms.boolean(true));
    arguments.push_back(array->dtype == DType::I64
                            ? element
                            : reading.add({Operation::Cast, DType::I64, {element}}));
  }
  for (std::span rest(whole.outputs); !rest.empty();) {
    const std::span part = rest.first(std::min(rest.size(), kMaxOutputsPerKernel));
    add_kernel(module, reading, arguments,
               {whole.parameters, whole.signs, whole.checks, {part.begin(), part.end()}});
    rest = rest.subspan(part.size());
  }
  return module;
}

}  // namespace shapesat::frontend
