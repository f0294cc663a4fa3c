#include "backend/runtime/runner.h"

#include <fmt/format.h>

#include <utility>

#include "backend/support/launch.h"

namespace shapesat::backend {
namespace {

/// Gathers the terms that the host evaluates.
struct HostTerms {
  std::vector<TermId> roots;

  void add(const std::vector<TermId>& more) { roots.insert(roots.end(), more.begin(), more.end()); }

  void operator()(const Allocate& step) { add(step.shape); }
  void operator()(const Product& step) { add({step.batch, step.rows, step.columns, step.depth}); }
  void operator()(const Assign& step) {
    for (const auto& [variable, value] : step.variables) add({value});
  }
  void operator()(const Launch& step) {
    add({step.items, step.work, step.reach});
    for (const Argument& argument : step.arguments) {
      if (argument.kind > Argument::Kind::Status) add({argument.id});
    }
  }
  void operator()(const auto& step) {
    if constexpr (requires { step.condition; }) add({step.condition});
  }
};

std::vector<TermId> host_terms(const Module& module) {
  HostTerms terms;
  for_each_step(module.steps, [&](const Step& step) { visit_step(terms, step); });
  for (const Output& output : module.outputs)
    terms.add(output.buffer ? output.shape : std::vector{output.scalar});
  return std::move(terms.roots);
}

Plan plan_for(Device& device, Module module, rules::Simplifier& simplifier) {
  bool has_products = false;
  for_each_step(module.steps,
                [&](const Step& step) { has_products |= std::holds_alternative<Product>(step); });
  return make_plan(std::move(module), simplifier, device.plan_options(has_products));
}

/// What the status word holds while no kernel has reported.
constexpr std::int64_t kNothingFailed = -1;

}  // namespace

class Runner::Run {
 public:
  Run(Runner& runner, RunRequest request)
      : runner_(&runner),
        module_(&runner.plan_.module),
        device_(runner.device_.get()),
        evaluator_(&runner.evaluator_),
        request_(std::move(request)),
        buffers_(module_->buffers.size()),
        inputs_(module_->buffers.size()) {
    request_.point.resize(module_->terms.variables().size());
    for (std::size_t k = 0; k < module_->inputs.size(); ++k) {
      const Input& input = module_->inputs[k];
      inputs_[input.buffer] = &request_.inputs[k];
      for (std::size_t axis = 0; axis < input.strides.size(); ++axis) {
        if (module_->terms[input.strides[axis]].op == Op::Var)
          slot(input.strides[axis]) = request_.inputs[k].strides()[axis];
      }
    }
    evaluator_->move_to(request_.point);
    device_->use_stream(request_.stream);
    runner.launches_ = 0;
  }

  std::vector<Tensor> outputs() {
    if (runner_->plan_.reports) status_ = device_->to_device(Tensor::integer(kNothingFailed));
    run(module_->steps);
    check_status();
    std::vector<Tensor> results;
    results.reserve(module_->outputs.size());
    for (const Output& output : module_->outputs) results.push_back(result(output));
    return results;
  }

  void operator()(const Require& step) {
    if (holds(step.condition, step.failure)) return;
    const std::string values =
        rules::describe(module_->terms, {&step.condition, 1}, request_.point);
    fail(step.failure, values.empty() ? "" : " (" + values + ")");
  }

  void operator()(const Assign& step) {
    std::vector<std::shared_ptr<void>> sources;
    sources.reserve(step.buffers.size());
    for (const auto& [to, from] : step.buffers) sources.push_back(memory(from));
    for (std::size_t k = 0; k < sources.size(); ++k)
      buffers_[step.buffers[k].first] = std::move(sources[k]);
    // The evaluator keeps the old values until it is moved.
    for (const auto& [variable, value] : step.variables) slot(variable) = defined(value);
    if (!step.variables.empty()) evaluator_->move_to(request_.point);
  }

  void operator()(const Allocate& step) {
    const std::size_t bytes = byte_size(module_->buffers[step.buffer], shape(step.shape));
    buffers_[step.buffer] =
        request_.allocator != nullptr ? (*request_.allocator)(bytes) : device_->allocate(bytes);
  }

  void operator()(const Upload& step) { buffers_[step.buffer] = device_->to_device(step.constant); }
  void operator()(const Release& step) { buffers_[step.buffer].reset(); }
  void operator()(const Kernel& /*none is left in a plan*/) {}

  void operator()(const Read& step) {
    check_status();
    slot(step.variable) = read(memory(step.buffer));
    evaluator_->move_to(request_.point);
  }

  void operator()(const Product& step) {
    const auto extent = [this](TermId id) { return static_cast<int>(number(id)); };
    device_->multiply({module_->buffers[step.result], step.left, step.right,
                       memory(step.left.buffer).get(), memory(step.right.buffer).get(),
                       memory(step.result).get(), extent(step.batch), extent(step.rows),
                       extent(step.columns), extent(step.depth)});
    ++runner_->launches_;
  }

  void operator()(const Branch& step) {
    run(holds(step.condition, 0) ? step.then : step.otherwise);
  }

  void operator()(const While& step) {
    while (holds(step.condition, 0)) {
      stop_if_interrupted();
      run(step.body);
    }
  }

  void operator()(const Launch& step) {
    const std::int64_t reach = number(step.reach);
    std::vector<Word> words;
    std::vector<void*> addresses;
    words.reserve(step.arguments.size());
    addresses.reserve(step.arguments.size());
    for (const Argument& argument : step.arguments)
      addresses.push_back(&words.emplace_back(word(argument)));
    device_->launch(
        {step.number, number(step.items), number(step.work), reach, addresses, request_.interrupt});
    stop_if_interrupted();
    ++runner_->launches_;
  }

 private:
  union Word {
    void* address;
    std::int64_t integer;
    support::Divisor divisor;
  };

  void run(const Block& block) {
    for (const Step& step : block) visit_step(*this, step);
  }

  void stop_if_interrupted() const {
    if (request_.interrupt != nullptr && *request_.interrupt) throw rules::Error({}, "interrupted");
  }

  [[noreturn]] void fail(FailureId id, const std::string& detail = "") const {
    const Failure& failure = module_->failures[id];
    throw rules::Error(failure.place, failure.message + detail);
  }

  std::int64_t& slot(TermId variable) {
    return request_.point[static_cast<std::size_t>(module_->terms[variable].value)];
  }

  /// For what the plan made up itself, where a division by zero cannot matter.
  [[nodiscard]] std::int64_t number(TermId id) const {
    const std::optional<rules::Value> value = evaluator_->value(id);
    if (!value || !value->fits_int64()) fail(kOverflow);
    return value->small;
  }

  /// For the program's own terms. `near` gives the error a place.
  [[nodiscard]] std::int64_t defined(TermId id, FailureId near = 0) const {
    const TermId failed = evaluator_->failed_operator(id);
    if (failed == kNoTerm) return number(id);
    throw rules::Error(module_->failures[near].place,
                       std::string(failure_of(module_->terms[failed].op)));
  }

  [[nodiscard]] bool holds(TermId condition, FailureId near) const {
    return defined(condition, near) != 0;
  }

  [[nodiscard]] Shape shape(const std::vector<TermId>& extents) const {
    Shape result;
    result.reserve(extents.size());
    for (const TermId extent : extents) result.push_back(number(extent));
    return result;
  }

  /// An input goes to the device when it is first needed.
  const std::shared_ptr<void>& memory(BufferId id) {
    if (const Tensor* input = std::exchange(inputs_[id], nullptr)) {
      buffers_[id] = device_->to_device(*input);
    }
    return buffers_[id];
  }

  Word word(const Argument& argument) {
    switch (argument.kind) {
      case Argument::Kind::Source:
      case Argument::Kind::Destination:
        return {.address = memory(argument.id).get()};
      case Argument::Kind::Status:
        return {.address = status_.get()};
      case Argument::Kind::Integer:
        return {.integer = number(argument.id)};
      case Argument::Kind::Divisor:
        return {.divisor = support::make_divisor(number(argument.id))};
      case Argument::Kind::Index:
        break;
    }
    // The reach did fit, so a number that does not is only ever multiplied by 0.
    const std::optional<rules::Value> value = evaluator_->value(argument.id);
    return {.integer = value && value->fits_int64() ? value->small : 0};
  }

  std::int64_t read(const std::shared_ptr<void>& word) {
    return device_->to_host({DType::I64, {}, word, device_->gpu()}).elements<std::int64_t>()[0];
  }

  void check_status() {
    const std::int64_t key = status_ ? read(status_) : kNothingFailed;
    if (key == kNothingFailed) return;
    const auto bits = static_cast<std::uint64_t>(key);
    fail(static_cast<FailureId>(bits % (1U << kFailureBits)),
         fmt::format(", at element {}", bits >> kFailureBits));
  }

  Tensor result(const Output& output) {
    if (output.buffer) {
      Tensor tensor(module_->buffers[*output.buffer], shape(output.shape),
                    std::move(buffers_[*output.buffer]), device_->gpu());
      if (!request_.keep_on_device) return device_->to_host(tensor);
      device_->hand_over(tensor.memory());
      return tensor;
    }
    const std::int64_t value = defined(output.scalar);
    if (!module_->terms[output.scalar].is_bool) return Tensor::integer(value);
    Tensor truth(DType::Bool, {});
    truth.elements<std::uint8_t>()[0] = static_cast<std::uint8_t>(value);
    return truth;
  }

  Runner* runner_;
  const Module* module_;
  Device* device_;
  rules::Evaluator* evaluator_;
  RunRequest request_;
  std::vector<std::shared_ptr<void>> buffers_;
  /// By buffer: the inputs that have not gone to the device yet.
  std::vector<const Tensor*> inputs_;
  std::shared_ptr<void> status_;
};

Runner::Runner(Module module, rules::Simplifier& simplifier, std::unique_ptr<Device> device)
    : device_(std::move(device)),
      plan_(plan_for(*device_, std::move(module), simplifier)),
      evaluator_(plan_.module.terms, host_terms(plan_.module)),
      compiled_(device_->load(plan_)) {}

std::vector<Tensor> Runner::run(RunRequest request) {
  return Run(*this, std::move(request)).outputs();
}

}  // namespace shapesat::backend
