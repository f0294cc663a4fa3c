// The part of the CUDA driver API that is used, declared here so that no toolkit is needed to
// build.
#pragma once

#include <sys/types.h>

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>

#include "backend/runtime/library.h"

namespace shapesat::backend {

/// Handles and device addresses are all `void*`, which 64-bit systems pass as they do a
/// `CUdeviceptr`.
struct Driver {
  /// `CUdevice_attribute`.
  static constexpr int kMaxGridX = 5;
  static constexpr int kCapabilityMajor = 75;
  static constexpr int kCapabilityMinor = 76;
  static constexpr int kHasMemoryPools = 115;
  /// `CUmemPool_attribute`.
  static constexpr int kReleaseThreshold = 4;
  /// `CUresult`.
  static constexpr int kOutOfMemory = 2;
  static constexpr int kNotReady = 600;
  /// `CUevent_flags`.
  static constexpr unsigned kWithoutTiming = 2;

  /// `CUmemPoolProps`, for pinned memory on one device.
  struct PoolProperties {
    int allocation_type = 1;
    int handle_types = 0;
    int location_type = 1;
    int device = 0;
    std::array<std::uint64_t, 9> reserved{};
  };

  /// Loads the driver once for the process. Throws `Unavailable`.
  [[nodiscard]] static const Driver& get();

  /// Throws `rules::Error`, naming the function, unless `status` is success.
  void check(int status, const char* function) const;
  template <class... Parameters, class... Arguments>
  void call(const Function<Parameters...>& function, Arguments... arguments) const {
    check(function(arguments...), function.name());
  }

  Library library;
  Function<int, const char**> error_string{library, "cuGetErrorString"};
  Function<unsigned> init{library, "cuInit"};
  Function<int*> version{library, "cuDriverGetVersion"};
  Function<int*> device_count{library, "cuDeviceGetCount"};
  Function<int*, int> device{library, "cuDeviceGet"};
  Function<int*, int, int> attribute{library, "cuDeviceGetAttribute"};
  Function<void**, int> retain_context{library, "cuDevicePrimaryCtxRetain"};
  Function<void*> push_context{library, "cuCtxPushCurrent_v2"};
  Function<void**> pop_context{library, "cuCtxPopCurrent_v2"};
  Function<void**, const void*> load_module{library, "cuModuleLoadData"};
  Function<void*> unload_module{library, "cuModuleUnload"};
  Function<void**, void*, const char*> get_function{library, "cuModuleGetFunction"};
  Function<void*, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, void*,
           void**, void**>
      launch{library, "cuLaunchKernel"};
  Function<void**, const PoolProperties*> create_pool{library, "cuMemPoolCreate"};
  Function<void*, int, void*> set_pool_attribute{library, "cuMemPoolSetAttribute"};
  Function<void**, std::size_t, void*, void*> allocate_async{library, "cuMemAllocFromPoolAsync"};
  Function<void*, void*> free_async{library, "cuMemFreeAsync"};
  Function<void**, std::size_t> allocate{library, "cuMemAlloc_v2"};
  Function<void*> free{library, "cuMemFree_v2"};
  Function<void*, const void*, std::size_t, void*> upload{library, "cuMemcpyHtoDAsync_v2"};
  Function<void*, const void*, std::size_t, void*> download{library, "cuMemcpyDtoHAsync_v2"};
  Function<void*> synchronize{library, "cuStreamSynchronize"};
  Function<> synchronize_context{library, "cuCtxSynchronize"};
  Function<void**, unsigned> create_event{library, "cuEventCreate"};
  Function<void*> destroy_event{library, "cuEventDestroy_v2"};
  Function<void*, void*> record_event{library, "cuEventRecord"};
  Function<void*> query_event{library, "cuEventQuery"};
  Function<void*> synchronize_event{library, "cuEventSynchronize"};
  Function<void*, void*, unsigned> wait_for_event{library, "cuStreamWaitEvent"};
  /// From CUDA 12.5 on.
  std::optional<Function<void*, void*>> record_context{};
};

/// One GPU's primary context, which the CUDA runtime and its users share. It is kept for the life
/// of the process, since results may be too.
struct Gpu {
  /// Throws `Unavailable`.
  [[nodiscard]] static const Gpu& get(int ordinal);

  /// CUDA cannot be used in a process that was forked after it had started.
  [[nodiscard]] bool is_inherited() const;

  const Driver* driver = nullptr;
  pid_t process = 0;
  void* context = nullptr;
  /// Null if the GPU has no stream-ordered allocator.
  void* pool = nullptr;
  int architecture = 0;
  int max_blocks = 0;
  /// The newest CUDA Toolkit whose code the driver can load.
  int toolkit = 0;
};

/// Makes a GPU's context current for a while, and then restores the caller's.
class CurrentContext {
 public:
  explicit CurrentContext(const Gpu& gpu);
  CurrentContext(const CurrentContext&) = delete;
  CurrentContext& operator=(const CurrentContext&) = delete;
  ~CurrentContext();

 private:
  const Driver* driver_;
};

/// Runs `release` with the context current. A failure here has no one to be told to.
template <class Release>
void release_in(const Gpu& gpu, const Release& release) noexcept {
  if (gpu.is_inherited() || gpu.driver->push_context(gpu.context) != 0) return;
  release(*gpu.driver);
  void* popped = nullptr;
  gpu.driver->pop_context(&popped);
}

}  // namespace shapesat::backend
