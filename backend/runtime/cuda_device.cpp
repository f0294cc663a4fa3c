// Runs kernels on a GPU through the driver API, and matrix products through cuBLAS.

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <mutex>

#include "backend/runtime/device.h"
#include "backend/runtime/driver.h"
#include "backend/runtime/nvrtc.h"
#include "backend/support/launch.h"

namespace shapesat::backend {
namespace {

constexpr unsigned kThreads = 256;

/// A cuBLAS handle. Its GPU's context must be current whenever it is used or made.
class Blas {
 public:
  Blas(const Gpu& gpu, Library library) : gpu_(&gpu), library_(std::move(library)) {}
  Blas(const Blas&) = delete;
  Blas& operator=(const Blas&) = delete;
  ~Blas() {
    if (handle_ != nullptr) release_in(*gpu_, [this](const Driver&) { destroy_(handle_); });
  }

  /// cuBLAS is column-major, so it is asked for the transposed product, right times left.
  void multiply(const ProductCall& product, void* stream) {
    if (handle_ == nullptr) call(create_, &handle_);
    call(set_math_, handle_, kNoReducedPrecision);
    call(set_stream_, handle_, stream);
    const bool wide = product.dtype == DType::F64;
    const std::array<float, 2> floats{1, 0};
    const std::array<double, 2> doubles{1, 0};
    const auto factor = [&](std::size_t k) {
      return wide ? static_cast<const void*>(&doubles[k]) : &floats[k];
    };
    const int type = product.dtype == DType::F16 ? kHalf : static_cast<int>(wide);
    const long long rows = product.rows;
    const long long columns = product.columns;
    const Product::Operand& left = product.left_layout;
    const Product::Operand& right = product.right_layout;
    call(gemm_, handle_, static_cast<int>(right.transposed), static_cast<int>(left.transposed),
         product.columns, product.rows, product.depth, factor(0), product.right, type,
         right.transposed ? product.depth : product.columns,
         right.batched ? columns * product.depth : 0, product.left, type,
         left.transposed ? product.rows : product.depth, left.batched ? rows * product.depth : 0,
         factor(1), product.result, type, product.columns, rows * columns, product.batch,
         wide ? kComputeDouble : kComputeFloat, kDefaultAlgorithm);
  }

 private:
  /// From `cudaDataType`, where a float is 0 and a double 1; `cublasComputeType_t`;
  /// `cublasGemmAlgo_t`; and `cublasMath_t`.
  static constexpr int kHalf = 2;
  static constexpr int kComputeFloat = 68;
  static constexpr int kComputeDouble = 70;
  static constexpr int kDefaultAlgorithm = -1;
  static constexpr int kNoReducedPrecision = 16;

  template <class... Parameters, class... Arguments>
  void call(const Function<Parameters...>& function, Arguments... arguments) const {
    const int status = function(arguments...);
    if (status == 0) return;
    const auto describe =
        reinterpret_cast<const char* (*)(int)>(library_.address("cublasGetStatusString"));
    throw rules::Error({}, fmt::format("{} failed: {}", function.name(), describe(status)));
  }

  const Gpu* gpu_;
  Library library_;
  void* handle_ = nullptr;
  Function<void**> create_{library_, "cublasCreate_v2"};
  Function<void*> destroy_{library_, "cublasDestroy_v2"};
  Function<void*, void*> set_stream_{library_, "cublasSetStream_v2"};
  Function<void*, int> set_math_{library_, "cublasSetMathMode"};
  Function<void*, int, int, int, int, int, const void*, const void*, int, int, long long,
           const void*, int, int, long long, const void*, void*, int, int, long long, int, int, int>
      gemm_{library_, "cublasGemmStridedBatchedEx"};
};

class CudaDevice final : public Device {
 public:
  explicit CudaDevice(int ordinal)
      : ordinal_(ordinal), gpu_(&Gpu::get(ordinal)), driver_(gpu_->driver), nvrtc_(gpu_->toolkit) {}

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
      if (has_products)
        blas_ = std::make_unique<Blas>(*gpu_, Library::open_toolkit("cublas", gpu_->toolkit));
    } catch (const Unavailable&) {
      return {Target::Cuda, false};
    }
    return {Target::Cuda, has_products};
  }

  bool load(const Plan& plan) override {
    if (plan.kernels == 0) return false;
    const Nvrtc::Image image = nvrtc_.image(kernel_source(plan), gpu_->architecture);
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
    return {memory, [gpu = gpu_, stream = stream_](void* done) {
              release_in(*gpu, [&](const Driver& driver) {
                if (gpu->pool == nullptr) driver.synchronize(stream);
                return gpu->pool != nullptr ? driver.free_async(done, stream) : driver.free(done);
              });
            }};
  }

  std::shared_ptr<void> to_device(const Tensor& tensor) override {
    if (tensor.gpu()) return tensor.memory();
    std::shared_ptr<void> memory = allocate(tensor.bytes());
    if (!memory) return memory;
    const CurrentContext current(*gpu_);
    driver_->call(driver_->upload, memory.get(), tensor.data(), tensor.bytes(), stream_);
    return memory;
  }

  Tensor to_host(const Tensor& tensor) override {
    Tensor copy(tensor.dtype(), tensor.shape());
    const CurrentContext current(*gpu_);
    if (copy.bytes() > 0)
      driver_->call(driver_->download, copy.data(), tensor.data(), copy.bytes(), stream_);
    wait();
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

  void multiply(const ProductCall& call) override {
    const CurrentContext current(*gpu_);
    blas_->multiply(call, stream_);
  }

  void wait() override {
    const CurrentContext current(*gpu_);
    driver_->call(driver_->synchronize, stream_);
  }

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
