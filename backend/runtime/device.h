// Where a plan's kernels run and its buffers live.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>

#include "backend/plan/planner.h"

namespace shapesat::backend {

/// This machine lacks something that a device needs. The message says what.
class Unavailable : public rules::Error {
 public:
  explicit Unavailable(std::string missing) : Error({}, std::move(missing)) {}
};

/// A `Launch` with its numbers worked out.
struct KernelCall {
  std::size_t number = 0;
  std::int64_t items = 0;
  std::int64_t work = 0;
  std::int64_t reach = 0;
  /// The address of each argument.
  std::span<void* const> arguments;
  /// Once this is set, a device may leave the rest of the work undone.
  const std::atomic<bool>* interrupt = nullptr;
};

/// A `Product` of floats whose extents are positive and fit an `int`.
struct ProductCall {
  DType dtype = DType::F32;
  Product::Operand left_layout;
  Product::Operand right_layout;
  const void* left = nullptr;
  const void* right = nullptr;
  void* result = nullptr;
  int batch = 0;
  int rows = 0;
  int columns = 0;
  int depth = 0;
};

/// Holds the kernels of one plan. Work may be queued: only `to_host` sees it finished.
/// Every failure is a `rules::Error`.
class Device {
 public:
  Device() = default;
  Device(const Device&) = delete;
  Device& operator=(const Device&) = delete;
  virtual ~Device() = default;

  /// Which GPU this is, if it is one.
  [[nodiscard]] virtual std::optional<int> gpu() const = 0;
  /// What a plan for this device must be made with.
  [[nodiscard]] virtual PlanOptions plan_options(bool has_products) = 0;
  /// Returns whether that took a compiler, and not just the cache. Throws `Unavailable`.
  virtual bool load(const Plan& plan) = 0;

  virtual void use_stream(void* /*stream*/) {}
  /// The memory may outlive the device.
  [[nodiscard]] virtual std::shared_ptr<void> allocate(std::size_t bytes) = 0;
  /// The caller gets this memory, and may use it on any stream.
  virtual void hand_over(const std::shared_ptr<void>& /*memory*/) {}
  /// Copies the tensor, which must then be dense, unless it is here already. The caller may change
  /// it afterwards.
  [[nodiscard]] virtual std::shared_ptr<void> to_device(const Tensor& tensor) = 0;
  [[nodiscard]] virtual Tensor to_host(const Tensor& tensor) = 0;
  virtual void launch(const KernelCall& call) = 0;
  /// Called only if `plan_options` asked for `blas`.
  virtual void multiply(const ProductCall& /*call*/) {}
};

[[nodiscard]] std::unique_ptr<Device> open_cpu();
/// Throws `Unavailable` without a driver, that GPU, or NVRTC.
[[nodiscard]] std::unique_ptr<Device> open_gpu(int ordinal);

}  // namespace shapesat::backend
