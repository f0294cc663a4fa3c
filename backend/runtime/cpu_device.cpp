// Runs compiled kernels on the host's threads.

#include <sched.h>

#include <map>
#include <mutex>

#include "backend/runtime/device.h"
#include "backend/runtime/host_compiler.h"
#include "backend/support/launch.h"

namespace shapesat::backend {
namespace {

/// Keeps large blocks for the next run, since fresh pages cost more than most kernels do. A request
/// that none of them suits frees them all, so it never holds more than was once in use together.
class BlockPool : public std::enable_shared_from_this<BlockPool> {
 public:
  std::shared_ptr<void> allocate(std::size_t bytes) {
    if (bytes < kSmallest) return allocate_host(bytes);
    Block block = take(bytes);
    void* memory = block.second.get();
    return {memory, [pool = weak_from_this(), block = std::move(block)](void*) mutable {
              if (const auto alive = pool.lock()) alive->give(std::move(block));
            }};
  }

 private:
  using Block = std::pair<std::size_t, std::shared_ptr<void>>;
  /// `malloc` keeps smaller blocks by itself.
  static constexpr std::size_t kSmallest = std::size_t{1} << 17U;

  Block take(std::size_t bytes) {
    const std::scoped_lock lock(mutex_);
    const auto found = spare_.lower_bound(bytes);
    if (found == spare_.end() || found->first > bytes + bytes / 4) {
      spare_.clear();
      return {bytes, allocate_host(bytes)};
    }
    Block block = *found;
    spare_.erase(found);
    return block;
  }

  void give(Block block) {
    const std::scoped_lock lock(mutex_);
    spare_.insert(std::move(block));
  }

  std::mutex mutex_;
  std::multimap<std::size_t, std::shared_ptr<void>> spare_;
};

long long usable_cores() {
  cpu_set_t allowed;
  if (sched_getaffinity(0, sizeof allowed, &allowed) == 0) return CPU_COUNT(&allowed);
  return std::thread::hardware_concurrency();
}

class CpuDevice final : public Device {
 public:
  [[nodiscard]] std::optional<int> gpu() const override { return std::nullopt; }
  PlanOptions plan_options(bool /*has_products*/) override { return {Target::Cpu}; }

  bool load(const Plan& plan) override {
    if (plan.kernels == 0) return false;
    const HostCode code = compile_for_host(kernel_source(plan));
    library_ = code.library;
    for (std::size_t number = 0; number < plan.kernels; ++number) {
      kernels_.push_back(
          reinterpret_cast<Entry>(code.library.address("call_" + std::to_string(number))));
    }
    return code.compiled;
  }

  std::shared_ptr<void> allocate(std::size_t bytes) override { return pool_->allocate(bytes); }
  std::shared_ptr<void> to_device(const Tensor& tensor) override { return tensor.memory(); }
  Tensor to_host(const Tensor& tensor) override { return tensor; }

  void launch(const KernelCall& call) override {
    const Entry kernel = kernels_[call.number];
    support::parallel_for(call.items, call.work, cores_, [&](long long first, long long last) {
      if (call.interrupt == nullptr || !*call.interrupt) kernel(first, last, call.arguments.data());
    });
  }

 private:
  using Entry = void (*)(long long first, long long last, void* const* arguments);

  long long cores_ = usable_cores();
  std::optional<Library> library_;
  std::vector<Entry> kernels_;
  std::shared_ptr<BlockPool> pool_ = std::make_shared<BlockPool>();
};

}  // namespace

std::unique_ptr<Device> open_cpu() { return std::make_unique<CpuDevice>(); }

}  // namespace shapesat::backend
