// One library that stands in for the CUDA driver, runtime, NVRTC and cuBLAS, and runs on the host.
// It enforces their documented limits, and ends the process when a caller breaks one.
//
//   STAND_IN_LOG         a file that gets the name of each call
//   STAND_IN_FAIL_AT     the number of the call that fails, counted from 1
//   STAND_IN_MAX_BLOCKS  the largest grid
//   STAND_IN_MEMORY      the bytes of device memory
//   STAND_IN_POOLS       0 for a GPU without a stream-ordered allocator
//   STAND_IN_CAPABILITY  90 for compute capability 9.0
//   STAND_IN_FLAGS       more options for the compiler of the kernels
#pragma once

#include <cstddef>
#include <functional>

#include "tests/gpu/stand_in/include/cuda_on_host.h"

namespace stand_in {

/// `CUDA_ERROR_UNKNOWN`.
inline constexpr int kInjected = 999;

/// Ends the process unless `condition` is true.
void expect(bool condition, const char* rule);
[[nodiscard]] long long setting(const char* variable, long long otherwise);
/// Logs a call that can fail, and says whether it is the one to.
[[nodiscard]] bool fails(const char* function);

void expect_context();
void expect_device_memory(const void* start, std::size_t bytes);
/// Work runs only when its stream is waited for, so that a missing wait shows.
void enqueue(void* stream, std::function<void()> work);

/// Runs each block's threads in turn, up to each barrier or shuffle.
void run_grid(const std::function<void()>& call, unsigned blocks, unsigned threads);

}  // namespace stand_in
