#include "frontend/lower/execute.h"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <map>
#include <mutex>
#include <tuple>
#include <utility>

#include "backend/plan/standalone.h"
#include "backend/runtime/nvrtc.h"
#include "frontend/interpret/interpreter.h"
#include "frontend/lower/lower.h"
#include "frontend/lower/work.h"
#include "frontend/tensor/elements.h"

namespace shapesat::frontend {
namespace {

using backend::Tensor;
using Clock = std::chrono::steady_clock;

/// PTX for this architecture runs on every GPU that CUDA 13 supports.
constexpr int kPortableArchitecture = 75;

double seconds_since(Clock::time_point start) {
  return std::chrono::duration<double>(Clock::now() - start).count();
}

void require_outputs(const Program& program) {
  if (program.outputs.empty()) throw rules::Error({}, "the program returns nothing");
}

/// The scalars that were given as arrays.
struct Batch {
  std::vector<Batched> variables;
  std::vector<Tensor> arrays;
};

Batch find_batch(const Program& program, const Arguments& arguments) {
  Batch batch;
  for (const Input& input : program.inputs) {
    const auto given = arguments.find(input.name);
    if (input.value.scalar == kNoTerm || given == arguments.end() || given->second.rank() == 0)
      continue;
    const Tensor& array = given->second;
    const auto refuse = [&](const std::string& why) {
      throw rules::Error(input.place, fmt::format("{} was given {}, but {}", input.name,
                                                  describe(array.dtype(), array.shape()), why));
    };
    if (!is_scalar(program))
      refuse("only a program that computes no tensor takes an array for a number");
    const bool is_truth = program.terms[input.value.scalar].is_bool;
    if (is_truth && array.dtype() != DType::Bool) refuse("it takes bools");
    if (array.rank() != 1 || is_float(array.dtype()))
      refuse("it takes an integer, or an array of them with one axis");
    if (!batch.arrays.empty() && array.size() != batch.arrays[0].size()) {
      refuse(fmt::format("the arrays before it have {} elements", batch.arrays[0].size()));
    }
    batch.variables.push_back({input.value.scalar, array.dtype(), layout_of(array)});
    batch.arrays.push_back(array);
  }
  return batch;
}

/// `arguments`, with element `k` of each array in its place, or 0 without a `k`.
Arguments pick(const Program& program, Arguments arguments, const Batch& batch,
               std::optional<std::size_t> k) {
  for (std::size_t which = 0; which < batch.arrays.size(); ++which) {
    const Tensor& array = batch.arrays[which];
    const Tensor element(array.dtype(), {});
    store(element, 0, k ? integer_at(array, *k) : 0);
    arguments[program.terms.variable_of(batch.variables[which].variable).name] = element;
  }
  return arguments;
}

std::vector<Tensor> interpret_each(const Program& program, const Arguments& arguments, Batch batch,
                                   const std::atomic<bool>* interrupt) {
  for (Tensor& array : batch.arrays) array = array.dense();
  std::vector<Tensor> results;
  results.reserve(program.outputs.size());
  for (const Output& output : program.outputs) {
    results.emplace_back(program.terms[output.value.scalar].is_bool ? DType::Bool : DType::I64,
                         batch.arrays[0].shape());
  }
  for (std::size_t k = 0; k < batch.arrays[0].size(); ++k) {
    if (interrupt != nullptr && *interrupt) throw rules::Error({}, "interrupted");
    try {
      const std::vector<Tensor> values = interpret(program, pick(program, arguments, batch, k));
      for (std::size_t which = 0; which < values.size(); ++which)
        store(results[which], k, integer_at(values[which], 0));
    } catch (const rules::Error& error) {
      throw rules::Error(error.place(), fmt::format("{}, at element {}", error.message(), k));
    }
  }
  return results;
}

/// All that binding looks at: the device, and each argument's name, type and, if it has just one on
/// the host, its element.
using Signature =
    std::vector<std::tuple<std::string, DType, backend::Shape, std::optional<std::int64_t>>>;

Signature signature_of(const Arguments& arguments, std::optional<int> gpu) {
  Signature signature{{"", DType::I64, {}, gpu}};
  for (const auto& [name, tensor] : arguments) {
    const bool is_number = tensor.size() == 1 && !tensor.gpu();
    signature.emplace_back(name, tensor.dtype(), tensor.shape(),
                           is_number ? std::optional(integer_at(tensor, 0)) : std::nullopt);
  }
  return signature;
}

/// The GPU that holds an argument.
std::optional<int> gpu_of(const Arguments& arguments) {
  const Arguments::value_type* first = nullptr;
  for (const auto& argument : arguments) {
    const auto& [name, tensor] = argument;
    if (!tensor.gpu()) continue;
    if (first == nullptr) first = &argument;
    if (first->second.gpu() == tensor.gpu()) continue;
    throw rules::Error({}, fmt::format("`{}` lies on GPU {}, but `{}` on GPU {}", first->first,
                                       first->second.gpu().value_or(0), name, *tensor.gpu()));
  }
  return first == nullptr ? std::nullopt : first->second.gpu();
}

/// Only dense arrays are sent to a GPU.
Arguments ready_for_gpu(Arguments arguments) {
  for (auto& [name, tensor] : arguments) {
    if (!tensor.gpu()) tensor = tensor.dense();
  }
  return arguments;
}

Layouts layouts_of(const Arguments& arguments) {
  Layouts layouts;
  for (const auto& [name, tensor] : arguments) {
    if (!tensor.strides().empty()) layouts.emplace(name, layout_of(tensor));
  }
  return layouts;
}

Device declared_device(const Program& program) {
  Device device;
  for (const Input& input : program.inputs) {
    if (input.value.tensor == kNoNode) continue;
    device = meet(device, program.nodes[input.value.tensor].type.device).value_or(device);
  }
  return device;
}

}  // namespace

std::string emit(const Program& program, rules::Simplifier& simplifier, EmitTarget target) {
  require_outputs(program);
  const bool for_gpu = target != EmitTarget::Cpp;
  const Device declared = declared_device(program);
  if (declared.kind == (for_gpu ? Device::Kind::Cpu : Device::Kind::Cuda)) {
    throw rules::Error(
        {}, fmt::format("the program declares its tensors on {}, which is not this target",
                        to_string(declared)));
  }
  std::vector<Batched> arrays;
  if (is_scalar(program)) {
    for (const TermId variable : scalar_variables(program)) {
      arrays.push_back({variable, program.terms[variable].is_bool ? DType::Bool : DType::I64});
    }
  }
  backend::Module module =
      is_scalar(program)
          ? lower_batch(program, arrays)
          : lower(program, for_gpu ? std::optional(declared.index.value_or(0)) : std::nullopt);
  backend::Plan plan = make_plan(std::move(module), simplifier,
                                 {for_gpu ? backend::Target::Cuda : backend::Target::Cpu, for_gpu});
  if (target == EmitTarget::Ptx)
    return backend::Nvrtc(kPortableArchitecture).ptx(kernel_source(plan));
  return standalone_source(std::move(plan));
}

std::string to_string(const RunStatistics& statistics) {
  return fmt::format(
      "device: {}\nkernels: {}\nlaunches: {}\ncompilations: {}\ncompile seconds: {:.6f}\nrun "
      "seconds: {:.6f}\n",
      statistics.device, statistics.kernels, statistics.launches, statistics.compilations,
      statistics.compile_seconds, statistics.run_seconds);
}

class Executable::State {
 public:
  State(Program program, rules::Simplifier simplifier, DeviceChoice choice)
      : program_(std::move(program)), simplifier_(std::move(simplifier)), choice_(choice) {
    require_outputs(program_);
    // The caller's flag may not live as long as this does.
    rules::Options options = simplifier_.options();
    options.interrupt = nullptr;
    options.explain = options.statistics = options.keep_egraph = false;
    simplifier_.set_options(options);
  }

  RunResult run(const Arguments& given, const RunOptions& options) {
    const std::scoped_lock lock(mutex_);
    const Placement placement = place(given);
    const Arguments arguments = placement.gpu ? ready_for_gpu(given) : given;
    const Batch batch = find_batch(program_, arguments);
    RunResult result;
    Variant& variant = prepare(batch, arguments, placement, result);
    result.notes = variant.notes;
    const Clock::time_point start = Clock::now();
    if (variant.runner) {
      const std::optional<int> gpu = variant.runner->gpu();
      result.outputs = run_compiled(*variant.runner, arguments, batch, options);
      result.statistics.device = gpu ? fmt::format("cuda({})", *gpu) : "cpu";
      result.statistics.kernels = variant.runner->plan().kernels;
      result.statistics.launches = variant.runner->launches();
    } else {
      result.outputs = batch.arrays.empty()
                           ? interpret(program_, arguments, {}, options.interrupt)
                           : interpret_each(program_, arguments, batch, options.interrupt);
      result.statistics.device = "interpreter";
    }
    result.statistics.run_seconds = seconds_since(start);
    return result;
  }

 private:
  struct Placement {
    std::optional<int> gpu{};
    /// Whether the CPU may not take its place.
    bool needs_gpu = false;
    /// A forked process cannot use what its parent loaded on a GPU.
    pid_t process = 0;

    friend auto operator<=>(const Placement&, const Placement&) = default;
  };

  /// The program as compiled for one choice of arrays, their layouts, and one placement.
  struct Variant {
    /// Null for the interpreter.
    std::unique_ptr<backend::Runner> runner;
    std::vector<std::string> notes;
  };

  Placement place(const Arguments& arguments) {
    const std::optional<int> holder = gpu_of(arguments);
    if (holder && choice_ == DeviceChoice::Cpu) {
      const auto on_gpu = std::ranges::find_if(
          arguments, [](const auto& argument) { return argument.second.gpu().has_value(); });
      throw rules::Error(
          {}, fmt::format("`{}` lies on a GPU, but the CPU was asked for", on_gpu->first));
    }
    const Device declared = declared_device(program_);
    const bool chooses = choice_ == DeviceChoice::Auto;
    if (choice_ == DeviceChoice::Cuda || holder ||
        (chooses && declared.kind == Device::Kind::Cuda)) {
      if (holder && declared.index.value_or(*holder) != holder) {
        throw rules::Error({}, fmt::format("the program declares {}, but its inputs lie on GPU {}",
                                           to_string(declared), *holder));
      }
      return {declared.index.value_or(holder.value_or(0)), true, getpid()};
    }
    // What a program learns about its device must not change with the sizes.
    const bool asks = std::ranges::count(program_.probes, Probe::Kind::OnGpu, &Probe::kind) > 0;
    if (!chooses || asks || declared.kind == Device::Kind::Cpu || is_scalar(program_)) return {};
    if (Signature signature = signature_of(arguments, {}); signature != weighed_signature_) {
      is_heavy_ = repays_transfer(program_, arguments,
                                  bind(arguments, find_batch(program_, arguments), {}));
      weighed_signature_ = std::move(signature);
    }
    return is_heavy_ ? Placement{0, false, getpid()} : Placement{};
  }

  Variant& prepare(const Batch& batch, const Arguments& arguments, Placement placement,
                   RunResult& result) {
    const std::tuple key{batch.variables, layouts_of(arguments), placement};
    if (const auto found = variants_.find(key); found != variants_.end()) return found->second;
    const Clock::time_point start = Clock::now();
    Variant variant = compile(batch, arguments, placement);
    result.statistics.compile_seconds = seconds_since(start);
    result.statistics.compilations = variant.runner && variant.runner->compiled() ? 1 : 0;
    return variants_.emplace(key, std::move(variant)).first->second;
  }

  Variant compile(const Batch& batch, const Arguments& arguments, Placement placement) {
    const bool needs_gpu = placement.needs_gpu;
    const auto runner_on = [&](std::unique_ptr<backend::Device> device) {
      // Wrong arguments are refused before any time goes into compiling.
      static_cast<void>(bind(arguments, batch, device->gpu()));
      backend::Module module = batch.arrays.empty()
                                   ? lower(program_, device->gpu(), layouts_of(arguments))
                                   : lower_batch(program_, batch.variables);
      return std::make_unique<backend::Runner>(std::move(module), simplifier_, std::move(device));
    };

    Variant variant;
    try {
      try {
        if (placement.gpu) return {runner_on(backend::open_gpu(*placement.gpu)), {}};
      } catch (const backend::Unavailable& missing) {
        if (needs_gpu) throw rules::Error({}, "cannot run on CUDA: " + missing.message());
        variant.notes.push_back("running on the CPU: " + missing.message());
      }
      variant.runner = runner_on(backend::open_cpu());
    } catch (const backend::Unavailable& missing) {
      variant.notes.push_back("using the slow interpreter: " + missing.message());
    } catch (const NotCompilable& reason) {
      if (needs_gpu) throw rules::Error(reason.place(), "cannot run on CUDA: " + reason.message());
      const std::string place = to_string(reason.place());
      variant.notes.push_back("using the slow interpreter: " + place + (place.empty() ? "" : ": ") +
                              reason.message());
    }
    return variant;
  }

  /// Solving for the dims can take longer than a kernel does, so the last answer is kept.
  rules::Point bind(const Arguments& arguments, const Batch& batch, std::optional<int> gpu) {
    Signature signature = signature_of(arguments, gpu);
    if (signature != last_signature_) {
      last_point_ = solve(arguments, batch, gpu);
      last_signature_ = std::move(signature);
    }
    return last_point_;
  }

  rules::Point solve(const Arguments& arguments, const Batch& batch, std::optional<int> gpu) {
    if (batch.arrays.empty()) return bind_inputs(program_, arguments, gpu);
    // The kernel makes the checks, for each element.
    if (!unchecked_) {
      unchecked_ = program_;
      for (rules::Check& check : unchecked_->checks) check.kind = rules::Check::Kind::Require;
    }
    return bind_inputs(*unchecked_, pick(program_, arguments, batch, std::nullopt), gpu);
  }

  std::vector<Tensor> run_compiled(backend::Runner& runner, const Arguments& arguments,
                                   const Batch& batch, const RunOptions& options) {
    const backend::Module& module = runner.plan().module;
    backend::RunRequest request{bind(arguments, batch, runner.gpu()), batch.arrays, options.stream,
                                options.keep_on_gpu, options.interrupt};
    if (options.allocator && runner.gpu() == gpu_of(arguments))
      request.allocator = &options.allocator;
    if (!batch.arrays.empty()) {
      request.point.resize(module.terms.variables().size());
      request.point[static_cast<std::size_t>(module.terms[module.parameters[0].variable].value)] =
          batch.arrays[0].shape()[0];
      return runner.run(std::move(request));
    }
    for (const backend::Input& input : module.inputs) {
      const auto given = arguments.find(input.name);
      request.inputs.push_back(given == arguments.end() ? Tensor() : given->second);
    }
    try {
      return runner.run(request);
    } catch (const rules::Error&) {
      // If one of the program's own checks failed, this gives the interpreter's fuller message.
      enforce(program_, program_.checks, request.point);
      throw;
    }
  }

  std::mutex mutex_;
  Program program_;
  std::optional<Program> unchecked_;
  Signature last_signature_;
  rules::Point last_point_;
  Signature weighed_signature_;
  bool is_heavy_ = false;
  rules::Simplifier simplifier_;
  DeviceChoice choice_;
  std::map<std::tuple<std::vector<Batched>, Layouts, Placement>, Variant> variants_;
};

Executable::Executable(Program program, rules::Simplifier simplifier, DeviceChoice choice)
    : state_(std::make_unique<State>(std::move(program), std::move(simplifier), choice)) {}

Executable::Executable(Executable&&) noexcept = default;
Executable& Executable::operator=(Executable&&) noexcept = default;
Executable::~Executable() = default;

RunResult Executable::run(const Arguments& arguments, const RunOptions& options) {
  return state_->run(arguments, options);
}

}  // namespace shapesat::frontend
