// Carries out a plan's host steps, and hands its kernels to a device.
#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "backend/runtime/device.h"
#include "rules/term/evaluate.h"

namespace shapesat::backend {

/// Gives so many bytes, aligned to 16.
using Allocator = std::function<std::shared_ptr<void>(std::size_t)>;

struct RunRequest {
  /// Holds the values of the module's parameters.
  rules::Point point;
  /// One for each of the module's inputs, on the host or on the device. Only those that a kernel
  /// reads are looked at. Each has strides if its `Input` has.
  std::vector<Tensor> inputs{};
  void* stream = nullptr;
  /// Otherwise the outputs are copied to the host.
  bool keep_on_device = false;
  const std::atomic<bool>* interrupt = nullptr;
  /// Takes the place of the device's own allocator.
  const Allocator* allocator = nullptr;
};

/// Sizes are worked out on the host, exactly. It serves one run at a time.
class Runner {
 public:
  /// Plans `module` for `device`, and compiles it or finds it in the cache. Throws `Unavailable`.
  Runner(Module module, rules::Simplifier& simplifier, std::unique_ptr<Device> device);

  [[nodiscard]] const Plan& plan() const { return plan_; }
  [[nodiscard]] std::optional<int> gpu() const { return device_->gpu(); }
  /// Whether it had to start a compiler.
  [[nodiscard]] bool compiled() const { return compiled_; }
  /// By the last run.
  [[nodiscard]] std::size_t launches() const { return launches_; }

  /// Throws `rules::Error`, and then holds on to nothing.
  [[nodiscard]] std::vector<Tensor> run(RunRequest request);

 private:
  class Run;

  std::unique_ptr<Device> device_;
  Plan plan_;
  rules::Evaluator evaluator_;
  bool compiled_;
  std::size_t launches_ = 0;
};

}  // namespace shapesat::backend
