// As much of the CUDA runtime as an emitted file uses, on top of the driver's double.
#pragma once

#include <cstddef>

#include "cuda_on_host.h"

using cudaError_t = int;
using cudaStream_t = void*;
enum { cudaSuccess, cudaMemcpyHostToDevice, cudaMemcpyDeviceToHost };

struct dim3 {
  explicit dim3(unsigned length) : x(length) {}
  unsigned x;
};

extern "C" {
const char* cudaGetErrorString(cudaError_t error);
cudaError_t cudaGetDevice(int* device);
cudaError_t cudaMallocAsync(void** memory, std::size_t bytes, cudaStream_t stream);
cudaError_t cudaFreeAsync(void* memory, cudaStream_t stream);
cudaError_t cudaMemcpyAsync(void* to, const void* from, std::size_t bytes, int kind,
                            cudaStream_t stream);
cudaError_t cudaStreamSynchronize(cudaStream_t stream);
cudaError_t stand_in_launch(stand_in::Kernel kernel, void** arguments, unsigned blocks,
                            unsigned threads, cudaStream_t stream);
}

template <class... Parameters>
cudaError_t cudaLaunchKernel(void (*kernel)(Parameters...), dim3 grid, dim3 block, void** arguments,
                             std::size_t /*shared_bytes*/, cudaStream_t stream) {
  return stand_in_launch(stand_in::describe(kernel), arguments, grid.x, block.x, stream);
}
