// Holds the hand-declared CUDA constants and signatures against the toolkit's headers.
// tests/e2e/test_toolkit.py compiles it.

#include <cublas_v2.h>
#include <cuda.h>
#include <nvrtc.h>

#include <cstddef>
#include <type_traits>

#include "backend/runtime/blas.h"
#include "backend/runtime/driver.h"

using shapesat::backend::Blas;
using shapesat::backend::Driver;
using shapesat::backend::Function;

template <class A, class B>
constexpr bool kPassedAlike = sizeof(A) == sizeof(B) && !std::is_floating_point_v<A> &&
                              !std::is_floating_point_v<B> && !std::is_class_v<B>;

template <class Declared, class Real>
constexpr bool kMatches = false;
template <class... Declared, class Status, class... Real>
  requires(sizeof...(Declared) == sizeof...(Real))
constexpr bool kMatches<Function<Declared...>, Status(Real...)> =
    sizeof(Status) == sizeof(int) && (kPassedAlike<Declared, Real> && ...);

#define SAME(member, real) static_assert(kMatches<decltype(Driver::member), decltype(real)>)
SAME(error_string, cuGetErrorString);
SAME(init, cuInit);
SAME(version, cuDriverGetVersion);
SAME(device_count, cuDeviceGetCount);
SAME(device, cuDeviceGet);
SAME(attribute, cuDeviceGetAttribute);
SAME(retain_context, cuDevicePrimaryCtxRetain);
SAME(push_context, cuCtxPushCurrent_v2);
SAME(pop_context, cuCtxPopCurrent_v2);
SAME(load_module, cuModuleLoadData);
SAME(unload_module, cuModuleUnload);
SAME(get_function, cuModuleGetFunction);
SAME(launch, cuLaunchKernel);
SAME(create_pool, cuMemPoolCreate);
SAME(set_pool_attribute, cuMemPoolSetAttribute);
SAME(allocate_async, cuMemAllocFromPoolAsync);
SAME(free_async, cuMemFreeAsync);
SAME(allocate, cuMemAlloc_v2);
SAME(free, cuMemFree_v2);
SAME(upload, cuMemcpyHtoDAsync_v2);
SAME(download, cuMemcpyDtoHAsync_v2);
SAME(synchronize, cuStreamSynchronize);
SAME(synchronize_context, cuCtxSynchronize);
SAME(create_event, cuEventCreate);
SAME(destroy_event, cuEventDestroy_v2);
SAME(record_event, cuEventRecord);
SAME(query_event, cuEventQuery);
SAME(synchronize_event, cuEventSynchronize);
SAME(wait_for_event, cuStreamWaitEvent);
#if CUDA_VERSION >= 12050
static_assert(kMatches<decltype(Driver::record_context)::value_type, decltype(cuCtxRecordEvent)>);
#endif

static_assert(Driver::kMaxGridX == CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X);
static_assert(Driver::kCapabilityMajor == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR);
static_assert(Driver::kCapabilityMinor == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR);
static_assert(Driver::kHasMemoryPools == CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED);
static_assert(Driver::kReleaseThreshold == CU_MEMPOOL_ATTR_RELEASE_THRESHOLD);
static_assert(Driver::kOutOfMemory == CUDA_ERROR_OUT_OF_MEMORY);
static_assert(Driver::kNotReady == CUDA_ERROR_NOT_READY);
static_assert(Driver::kWithoutTiming == CU_EVENT_DISABLE_TIMING);

using Pool = Driver::PoolProperties;
static_assert(sizeof(Pool) == sizeof(CUmemPoolProps));
static_assert(offsetof(Pool, handle_types) == offsetof(CUmemPoolProps, handleTypes));
static_assert(offsetof(Pool, location_type) == offsetof(CUmemPoolProps, location.type));
static_assert(offsetof(Pool, device) == offsetof(CUmemPoolProps, location.id));
static_assert(Pool{}.allocation_type == CU_MEM_ALLOCATION_TYPE_PINNED);
static_assert(Pool{}.location_type == CU_MEM_LOCATION_TYPE_DEVICE);

static_assert(Blas::kFloat == CUDA_R_32F && Blas::kDouble == CUDA_R_64F);
static_assert(Blas::kHalf == CUDA_R_16F && Blas::kBrainFloat == CUDA_R_16BF);
static_assert(Blas::kComputeFloat == CUBLAS_COMPUTE_32F);
static_assert(Blas::kComputeDouble == CUBLAS_COMPUTE_64F);
static_assert(Blas::kDefaultAlgorithm == CUBLAS_GEMM_DEFAULT);
static_assert(Blas::kNoReducedPrecision == CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION);
static_assert(CUBLAS_OP_N == 0 && CUBLAS_OP_T == 1);
static_assert(NVRTC_ERROR_COMPILATION == 6);
