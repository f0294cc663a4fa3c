// As much of cuBLAS as shapesat uses.
#pragma once

enum cublasStatus_t : int { CUBLAS_STATUS_SUCCESS };
using cublasHandle_t = struct Blas*;
using cudaDataType = int;
enum { CUDA_R_32F, CUDA_R_64F, CUDA_R_16F, CUDA_R_16BF = 14 };
enum { CUBLAS_OP_N, CUBLAS_OP_T };
enum { CUBLAS_COMPUTE_32F = 68, CUBLAS_COMPUTE_64F = 70 };
enum { CUBLAS_GEMM_DEFAULT = -1, CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION = 16 };

#define cublasCreate cublasCreate_v2
#define cublasSetStream cublasSetStream_v2

extern "C" {
const char* cublasGetStatusString(cublasStatus_t status);
cublasStatus_t cublasCreate(cublasHandle_t* handle);
cublasStatus_t cublasSetStream(cublasHandle_t handle, void* stream);
cublasStatus_t cublasSetMathMode(cublasHandle_t handle, int mode);
cublasStatus_t cublasGemmStridedBatchedEx(cublasHandle_t handle, int transpose_a, int transpose_b,
                                          int m, int n, int k, const void* alpha, const void* a,
                                          int a_type, int lda, long long stride_a, const void* b,
                                          int b_type, int ldb, long long stride_b, const void* beta,
                                          void* c, int c_type, int ldc, long long stride_c,
                                          int batch, int compute_type, int algorithm);
}
