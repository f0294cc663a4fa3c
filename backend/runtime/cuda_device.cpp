// Runs kernels on a GPU through the driver API, and matrix products through cuBLAS.

#include <fmt/format.h>

#include <algorithm>
#include <vector>

#include "backend/runtime/blas.h"
#include "backend/runtime/event.h"
#include "backend/runtime/nvrtc.h"
#include "backend/support/launch.h"

namespace shapesat::backend {
namespace {

constexpr unsigned kThreads = 256;
/// Up to this size, a copy on the host costs less than a wait for the stream.
constexpr std::size_t kMostBytesStaged = std::size_t{1} << 16U;

struct Free {
  const Gpu* gpu;
  void* stream;
  bool is_handed_over = false;

  void operator()(void* memory) const noexcept {
    if (is_handed_over || gpu->pool == nullptr) return free_after_all_streams(*gpu, memory);
    release_in(*gpu, [&](const Driver& driver) { driver.free_async(memory, stream); });
  }
};

class CudaDevice final : public Device {
 public:
  explicit CudaDevice(int ordinal)
      : ordinal_(ordinal),
        gpu_(&Gpu::get(ordinal)),
        driver_(gpu_->driver),
        nvrtc_(gpu_->architecture, gpu_->toolkit) {}

  ~CudaDevice() override {
    if (module_ == nullptr) return;
    release_in(*gpu_, [this](const Driver& driver) {
      // Its kernels may still be queued, on a stream that is gone by now.
      if (pending_) driver.synchronize_context();
      driver.unload_module(module_);
    });
  }

  [[nodiscard]] std::optional<int> gpu() const override { return ordinal_; }

  PlanOptions plan_options(bool has_products) override {
    try {
      if (has_products) blas_ = std::make_unique<Blas>(*gpu_);
    } catch (const Unavailable&) {
      // The plan's own kernels multiply too, though slowly.
      return {Target::Cuda, false};
    }
    return {Target::Cuda, has_products};
  }

  bool load(const Plan& plan) override {
    if (plan.kernels == 0) return false;
    const Nvrtc::Image image = nvrtc_.image(kernel_source(plan));
    const CurrentContext current(*gpu_);
    driver_->call(driver_->load_module, &module_, image.bytes.c_str());
    kernels_.resize(plan.kernels);
    for (std::size_t number = 0; number < plan.kernels; ++number) {
      driver_->call(driver_->get_function, &kernels_[number].narrow, module_,
                    fmt::format("kernel_{}_32", number).c_str());
      driver_->call(driver_->get_function, &kernels_[number].wide, module_,
                    fmt::format("kernel_{}_64", number).c_str());
    }
    return image.compiled;
  }

  void use_stream(void* stream) override { stream_ = stream; }

  std::shared_ptr<void> allocate(std::size_t bytes) override {
    if (bytes == 0) return nullptr;
    const CurrentContext current(*gpu_);
    void* memory = nullptr;
    const bool pooled = gpu_->pool != nullptr;
    const int status = pooled ? driver_->allocate_async(&memory, bytes, gpu_->pool, stream_)
                              : driver_->allocate(&memory, bytes);
    if (status == Driver::kOutOfMemory) {
      throw rules::Error(
          {}, fmt::format("out of memory: cannot allocate {} bytes on GPU {}", bytes, ordinal_));
    }
    driver_->check(status, pooled ? driver_->allocate_async.name() : driver_->allocate.name());
    return {memory, Free{gpu_, stream_}};
  }

  void hand_over(const std::shared_ptr<void>& memory) override {
    if (auto* free = std::get_deleter<Free>(memory)) free->is_handed_over = true;
  }

  std::shared_ptr<void> to_device(const Tensor& tensor) override {
    if (tensor.gpu()) return tensor.memory();
    std::shared_ptr<void> memory = allocate(tensor.bytes());
    if (!memory) return memory;
    const CurrentContext current(*gpu_);
    // The driver reads pinned memory later, and any other before it returns.
    const bool is_small = tensor.bytes() <= kMostBytesStaged;
    const std::vector<std::byte> staged(tensor.data(),
                                        tensor.data() + (is_small ? tensor.bytes() : 0));
    driver_->call(driver_->upload, memory.get(), is_small ? staged.data() : tensor.data(),
                  tensor.bytes(), stream_);
    if (!is_small) driver_->call(driver_->synchronize, stream_);
    return memory;
  }

  Tensor to_host(const Tensor& tensor) override {
    Tensor copy(tensor.dtype(), tensor.shape());
    const CurrentContext current(*gpu_);
    if (copy.bytes() > 0)
      driver_->call(driver_->download, copy.data(), tensor.data(), copy.bytes(), stream_);
    driver_->call(driver_->synchronize, stream_);
    return copy;
  }

  void launch(const KernelCall& call) override {
    const Variants& kernel = kernels_[call.number];
    // The wide variant loops, so it also takes more blocks than one grid holds.
    const bool narrow = support::is_narrow(call.reach) && call.items <= gpu_->max_blocks;
    const auto grid = static_cast<unsigned>(std::min<std::int64_t>(call.items, gpu_->max_blocks));
    std::int64_t blocks = call.items;
    std::vector<void*> arguments{&blocks};
    arguments.insert(arguments.end(), call.arguments.begin(), call.arguments.end());
    const CurrentContext current(*gpu_);
    driver_->call(driver_->launch, narrow ? kernel.narrow : kernel.wide, grid, 1U, 1U, kThreads, 1U,
                  1U, 0U, stream_, arguments.data(), nullptr);
    pending_ = true;
  }

  void multiply(const ProductCall& call) override { blas_->multiply(call, stream_); }

 private:
  struct Variants {
    void* narrow = nullptr;
    void* wide = nullptr;
  };

  int ordinal_;
  const Gpu* gpu_;
  const Driver* driver_;
  Nvrtc nvrtc_;
  std::unique_ptr<Blas> blas_;
  void* module_ = nullptr;
  std::vector<Variants> kernels_;
  void* stream_ = nullptr;
  bool pending_ = false;
};

}  // namespace

std::unique_ptr<Device> open_gpu(int ordinal) { return std::make_unique<CudaDevice>(ordinal); }

}  // namespace shapesat::backend
