#include "backend/runtime/blas.h"

#include <fmt/format.h>

#include <array>

namespace shapesat::backend {

Blas::Blas(const Gpu& gpu) : gpu_(&gpu), library_(Library::open_toolkit("cublas", gpu.toolkit)) {}

Blas::~Blas() {
  if (handle_ != nullptr) release_in(*gpu_, [this](const Driver&) { destroy_(handle_); });
}

template <class... Parameters, class... Arguments>
void Blas::call(const Function<Parameters...>& function, Arguments... arguments) const {
  const int status = function(arguments...);
  if (status == 0) return;
  const auto describe =
      reinterpret_cast<const char* (*)(int)>(library_.address("cublasGetStatusString"));
  throw rules::Error({}, fmt::format("{} failed: {}", function.name(), describe(status)));
}

/// cuBLAS is column-major, so it is asked for the transposed product, right times left.
void Blas::multiply(const ProductCall& product, void* stream) {
  const CurrentContext current(*gpu_);
  if (handle_ == nullptr) call(create_, &handle_);
  call(set_math_, handle_, kNoReducedPrecision);
  call(set_stream_, handle_, stream);
  const bool wide = product.dtype == DType::F64;
  const std::array<float, 2> floats{1, 0};
  const std::array<double, 2> doubles{1, 0};
  const auto factor = [&](std::size_t k) {
    return wide ? static_cast<const void*>(&doubles[k]) : &floats[k];
  };
  constexpr std::array kTypes{kHalf, kBrainFloat, kFloat, kDouble};
  const int type =
      kTypes[static_cast<std::size_t>(product.dtype) - static_cast<std::size_t>(DType::F16)];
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

}  // namespace shapesat::backend
