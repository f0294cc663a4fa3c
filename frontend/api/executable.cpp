#include <algorithm>
#include <tuple>

#include "frontend/api/access.h"
#include "frontend/interpret/interpreter.h"
#include "frontend/lower/execute.h"
#include "frontend/passes/optimize.h"
#include "rules/text/lexer.h"

namespace shapesat {
namespace {

using api::Access;
using api::guarded;

static_assert(static_cast<int>(DType::F64) == static_cast<int>(backend::DType::F64));
static_assert(static_cast<int>(Target::Cpp) == static_cast<int>(frontend::EmitTarget::Cpp));
static_assert(static_cast<int>(Device::Cuda) == static_cast<int>(frontend::DeviceChoice::Cuda));

/// The name, dtype and rank of each argument whose declaration leaves its dtype or rank open.
using Signature = std::vector<std::tuple<std::string, backend::DType, std::size_t>>;

Signature signature(const frontend::Program& program, const frontend::Arguments& arguments) {
  Signature open;
  for (const frontend::Input& input : program.inputs) {
    const auto argument = arguments.find(input.name);
    if (argument == arguments.end()) continue;
    const bool is_open = input.value.tensor == frontend::kNoNode
                             ? program.terms.is_function(input.value.scalar)
                             : !program.nodes[input.value.tensor].type.element ||
                                   !program.nodes[input.value.tensor].type.shape;
    if (is_open) open.emplace_back(input.name, argument->second.dtype(), argument->second.rank());
  }
  return open;
}

/// The interpreter may give back an input or a constant of the program.
backend::Tensor host_copy(const backend::Tensor& tensor) {
  backend::Tensor copy(tensor.dtype(), tensor.shape());
  std::copy_n(tensor.data(), tensor.bytes(), copy.data());
  return copy;
}

}  // namespace

Tensor api::to_public(const backend::Tensor& tensor) {
  return {static_cast<DType>(tensor.dtype()), tensor.shape(), tensor.memory(), tensor.gpu()};
}

backend::Tensor api::to_internal(const Tensor& tensor) {
  const backend::Tensor dense(static_cast<backend::DType>(tensor.dtype), tensor.shape, tensor.data,
                              tensor.gpu);
  if (dense.bytes() > 0 && dense.data() == nullptr) throw rules::Error({}, "it has no memory");
  if (dense.bytes() > 0 &&
      reinterpret_cast<std::uintptr_t>(dense.data()) % width(dense.dtype()) != 0)
    throw rules::Error({}, "its memory is not aligned to the size of its elements");
  return tensor.strides.empty() ? dense : dense.with_strides(tensor.strides);
}

struct Executable::State {
  Program source;
  std::shared_ptr<const rules::RuleSet> set;
  rules::Simplifier simplifier;
  Device device = Device::Auto;
  std::map<Signature, frontend::Executable> compiled{};
  std::map<Signature, frontend::Program> interpreted{};
  /// Without its outputs.
  frontend::RunResult last{};

  /// The optimized program, with what it leaves open taken from `arguments`.
  frontend::Program specialize(const frontend::Arguments& arguments) {
    auto [program, options] = Access::of(source);
    options.has_tables = has_functions(program);
    if (options.has_tables || !signature(program, arguments).empty()) {
      options.arguments = &arguments;
      program = read_program(program.source, simplifier, options);
    }
    api::at_return(Access::of(source).program,
                   [&, &optimized = program] { optimize(optimized, simplifier); });
    return program;
  }

  frontend::RunResult run(const frontend::Arguments& arguments, const RunOptions& options) {
    const std::atomic<bool>* interrupt = simplifier.options().interrupt;
    const Signature key = signature(Access::of(source).program, arguments);
    if (device == Device::Interpreter) {
      if (!interpreted.contains(key)) interpreted.emplace(key, specialize(arguments));
      return {
          interpret(interpreted.at(key), arguments, {}, interrupt), {}, {.device = "interpreter"}};
    }
    if (!compiled.contains(key)) {
      compiled.try_emplace(key, specialize(arguments), rules::Simplifier(set, simplifier.options()),
                           static_cast<frontend::DeviceChoice>(device));
    }
    const bool is_on_gpu = std::ranges::any_of(
        arguments, [](const auto& argument) { return argument.second.gpu().has_value(); });
    return compiled.at(key).run(arguments,
                                {options.stream, is_on_gpu, interrupt, options.allocate});
  }
};

Executable::Executable(std::unique_ptr<State> state) : state_(std::move(state)) {}
Executable::Executable(Executable&&) noexcept = default;
Executable& Executable::operator=(Executable&&) noexcept = default;
Executable::~Executable() = default;

std::vector<Tensor> Executable::run(const std::map<std::string, Tensor>& inputs,
                                    const RunOptions& options) {
  return guarded([&] {
    frontend::Arguments arguments;
    for (const auto& [name, input] : inputs) {
      try {
        arguments.emplace(rules::normalized(name), api::to_internal(input));
      } catch (const rules::Error& error) {
        throw rules::Error({}, "`" + name + "`: " + error.message());
      }
    }
    state_->last = state_->run(arguments, options);
    std::vector<Tensor> outputs;
    for (const backend::Tensor& output : std::exchange(state_->last.outputs, {})) {
      const bool is_shared = state_->last.statistics.device == "interpreter";
      const frontend::Slot& slot = Access::of(state_->source).program.outputs[outputs.size()].value;
      outputs.push_back(api::to_public(is_shared ? host_copy(output) : output));
      outputs.back().is_number = slot.scalar != rules::kNoTerm && output.rank() == 0;
    }
    return outputs;
  });
}

std::vector<std::string> Executable::notes() const { return state_->last.notes; }
std::string Executable::statistics() const { return to_string(state_->last.statistics); }

std::string Simplifier::emit(const Program& program, Target target) {
  frontend::Program read = Access::of(program).program;
  frontend::ReadOptions options = Access::of(program).options;
  options.has_tables = has_functions(read);
  if (options.has_tables)
    read = guarded([&] { return read_program(read.source, state_->simplifier, options); });
  const Program optimized =
      simplify(Access::make<Program>(std::move(read), std::move(options))).program();
  return guarded([&] {
    return frontend::emit(Access::of(optimized).program, state_->simplifier,
                          static_cast<frontend::EmitTarget>(target));
  });
}

Executable Simplifier::compile(const Program& program, Device device) {
  rules::Simplifier own(state_->set, state_->simplifier.options());
  return Executable(std::make_unique<Executable::State>(
      Executable::State{program, state_->set, std::move(own), device}));
}

}  // namespace shapesat
