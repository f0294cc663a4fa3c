// Matrix products through cuBLAS, which is loaded at run time.
#pragma once

#include "backend/runtime/device.h"
#include "backend/runtime/driver.h"

namespace shapesat::backend {

class Blas {
 public:
  /// `cudaDataType`.
  static constexpr int kFloat = 0;
  static constexpr int kDouble = 1;
  static constexpr int kHalf = 2;
  static constexpr int kBrainFloat = 14;
  /// `cublasComputeType_t`.
  static constexpr int kComputeFloat = 68;
  static constexpr int kComputeDouble = 70;
  /// `cublasGemmAlgo_t`.
  static constexpr int kDefaultAlgorithm = -1;
  /// `cublasMath_t`.
  static constexpr int kNoReducedPrecision = 16;

  /// Throws `Unavailable`.
  explicit Blas(const Gpu& gpu);
  Blas(const Blas&) = delete;
  Blas& operator=(const Blas&) = delete;
  ~Blas();

  void multiply(const ProductCall& product, void* stream);

 private:
  template <class... Parameters, class... Arguments>
  void call(const Function<Parameters...>& function, Arguments... arguments) const;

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

}  // namespace shapesat::backend
