// NVRTC, which hands the source to the host's compiler, and cuBLAS.

#include <dlfcn.h>
#include <unistd.h>

#include <algorithm>
#include <bit>
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <sstream>
#include <string>

#include "tests/gpu/stand_in/include/cublas_v2.h"
#include "tests/gpu/stand_in/stand_in.h"

using namespace stand_in;

struct Blas {
  void* stream = nullptr;
};

namespace {

namespace fs = std::filesystem;

#ifdef __aarch64__
using Half = __fp16;
#else
using Half = _Float16;
#endif

constexpr int kCompilationFailed = 6;

struct Program {
  std::string source;
  std::string log{};
  std::string image{};
};

std::string contents(const fs::path& path) {
  std::ostringstream bytes;
  bytes << std::ifstream(path, std::ios::binary).rdbuf();
  return bytes.str();
}

/// The source as it is, and then a function that describes each kernel.
std::string with_descriptions(const std::string& source) {
  const std::string marker = "\nKERNEL void ";
  std::string result = source;
  for (std::size_t at = source.find(marker); at != std::string::npos;
       at = source.find(marker, at)) {
    at += marker.size();
    const std::string name = source.substr(at, source.find('(', at) - at);
    result +=
        "extern \"C\" auto describe_" + name + "() { return stand_in::describe(" + name + "); }\n";
  }
  return result;
}

template <class T>
int answer(const char* function, T* result, T value) {
  if (fails(function)) return kInjected;
  *result = value;
  return 0;
}

int copy_out(const char* function, const std::string& bytes, char* to) {
  if (fails(function)) return kInjected;
  bytes.copy(to, bytes.size());
  return 0;
}

cublasStatus_t status_of(const char* function) {
  expect_context();
  return static_cast<cublasStatus_t>(fails(function) ? kInjected : 0);
}

/// A column-major operand of a product.
struct Matrices {
  const void* data;
  int type;
  bool transposed;
  long long leading;
  long long stride;

  [[nodiscard]] long long place(long long batch, long long row, long long column) const {
    return batch * stride + (transposed ? row * leading + column : column * leading + row);
  }

  void check(int batch, int rows, int columns) const {
    expect(leading >= (transposed ? columns : rows), "a leading dimension covers a column");
    const std::size_t width = type == CUDA_R_64F ? 8 : type == CUDA_R_32F ? 4 : 2;
    expect_device_memory(
        data, static_cast<std::size_t>(place(batch - 1, rows - 1, columns - 1) + 1) * width);
  }

  [[nodiscard]] double get(long long at) const {
    if (type == CUDA_R_16F) return static_cast<double>(static_cast<const Half*>(data)[at]);
    if (type == CUDA_R_16BF)
      return std::bit_cast<float>(std::uint32_t{static_cast<const std::uint16_t*>(data)[at]}
                                  << 16U);
    return type == CUDA_R_32F ? static_cast<const float*>(data)[at]
                              : static_cast<const double*>(data)[at];
  }
};

void set(void* data, int type, long long at, double value) {
  if (type == CUDA_R_16F) static_cast<Half*>(data)[at] = static_cast<Half>(value);
  if (type == CUDA_R_16BF) {
    const auto bits = std::bit_cast<std::uint32_t>(static_cast<float>(value));
    static_cast<std::uint16_t*>(data)[at] = static_cast<std::uint16_t>((bits + 0x8000) >> 16U);
  }
  if (type == CUDA_R_32F) static_cast<float*>(data)[at] = static_cast<float>(value);
  if (type == CUDA_R_64F) static_cast<double*>(data)[at] = value;
}

}  // namespace

extern "C" {

const char* nvrtcGetErrorString(int /*error*/) { return "the stand-in refuses"; }

/// No real version is 0, so the real one never takes these images from a cache.
int nvrtcVersion(int* major, int* minor) {
  *major = 0;
  return answer(__func__, minor, static_cast<int>(std::getenv("STAND_IN_FLAGS") != nullptr));
}

int nvrtcGetNumSupportedArchs(int* count) { return answer(__func__, count, 2); }
int nvrtcGetSupportedArchs(int* architectures) {
  architectures[0] = 75;
  return answer(__func__, &architectures[1], 90);
}

int nvrtcCreateProgram(Program** program, const char* source, const char* /*name*/, int headers,
                       const char* const* /*texts*/, const char* const* /*names*/) {
  expect(headers == 0, "kernels include nothing");
  if (fails(__func__)) return kInjected;
  *program = new Program{source};
  return 0;
}

int nvrtcDestroyProgram(Program** program) {
  delete *program;
  return 0;
}

int nvrtcCompileProgram(Program* program, int count, const char* const* options) {
  if (fails(__func__)) return kInjected;
  const std::string target = count > 0 ? options[0] : "";
  expect(target.ends_with("_75") || target.ends_with("_90"),
         "the architecture must be a supported one");
  Dl_info self{};
  dladdr(reinterpret_cast<void*>(&nvrtcCompileProgram), &self);
  std::string folder = fs::temp_directory_path() / "stand-in-XXXXXX";
  expect(mkdtemp(folder.data()) != nullptr, "there must be a temporary folder");
  std::ofstream(folder + "/kernels.cpp") << with_descriptions(program->source);
  const std::string command =
      "cd '" + folder +
      "' && env -u LD_PRELOAD c++ -std=c++20 -shared -fPIC -pipe -ffp-contract=off -w "
      "$STAND_IN_FLAGS -include '" STAND_IN_INCLUDE "/cuda_on_host.h' kernels.cpp '" +
      fs::absolute(self.dli_fname).string() + "' -o kernels.so >log 2>&1";
  const bool built = std::system(command.c_str()) == 0;
  const std::string library = contents(folder + "/kernels.so");
  program->image = std::to_string(library.size()) + '\n' + library;
  program->log = contents(folder + "/log");
  fs::remove_all(folder);
  return built ? 0 : kCompilationFailed;
}

int nvrtcGetProgramLogSize(Program* program, std::size_t* size) {
  return answer(__func__, size, program->log.size());
}
int nvrtcGetProgramLog(Program* program, char* to) { return copy_out(__func__, program->log, to); }
int nvrtcGetCUBINSize(Program* program, std::size_t* size) {
  return answer(__func__, size, program->image.size());
}
int nvrtcGetCUBIN(Program* program, char* to) { return copy_out(__func__, program->image, to); }
int nvrtcGetPTXSize(Program* program, std::size_t* size) {
  return answer(__func__, size, program->image.size());
}
int nvrtcGetPTX(Program* program, char* to) { return copy_out(__func__, program->image, to); }

const char* cublasGetStatusString(cublasStatus_t /*status*/) { return "the stand-in refuses"; }

cublasStatus_t cublasCreate(cublasHandle_t* handle) {
  const cublasStatus_t status = status_of(__func__);
  if (status == CUBLAS_STATUS_SUCCESS) *handle = new Blas;
  return status;
}

cublasStatus_t cublasDestroy_v2(cublasHandle_t handle) {
  delete handle;
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasSetStream(cublasHandle_t handle, void* stream) {
  handle->stream = stream;
  return status_of(__func__);
}

cublasStatus_t cublasSetMathMode(cublasHandle_t /*handle*/, int /*mode*/) {
  return status_of(__func__);
}

cublasStatus_t cublasGemmStridedBatchedEx(cublasHandle_t handle, int transpose_a, int transpose_b,
                                          int m, int n, int k, const void* alpha, const void* a,
                                          int a_type, int lda, long long stride_a, const void* b,
                                          int b_type, int ldb, long long stride_b, const void* beta,
                                          void* c, int c_type, int ldc, long long stride_c,
                                          int batch, int compute_type, int /*algorithm*/) {
  if (const cublasStatus_t status = status_of(__func__)) return status;
  expect(m > 0 && n > 0 && k > 0 && batch > 0, "the stand-in multiplies nothing empty");
  expect(a_type == c_type && b_type == c_type &&
             compute_type == (c_type == CUDA_R_64F ? CUBLAS_COMPUTE_64F : CUBLAS_COMPUTE_32F),
         "the types must be a supported combination");
  const int factor_type = c_type == CUDA_R_64F ? CUDA_R_64F : CUDA_R_32F;
  const double scale = Matrices{alpha, factor_type, false, 1, 0}.get(0);
  expect(Matrices{beta, factor_type, false, 1, 0}.get(0) == 0,
         "a result that is not initialized needs a beta of 0");
  const Matrices left{a, a_type, transpose_a == CUBLAS_OP_T, lda, stride_a};
  const Matrices right{b, b_type, transpose_b == CUBLAS_OP_T, ldb, stride_b};
  const Matrices result{c, c_type, false, ldc, stride_c};
  left.check(batch, m, k);
  right.check(batch, k, n);
  result.check(batch, m, n);
  enqueue(handle->stream, [=] {
    for (long long at = 0; at < 1LL * batch * m * n; ++at) {
      const long long which = at / m / n;
      const long long row = at % m;
      const long long column = at / m % n;
      double sum = 0;
      for (int step = 0; step < k; ++step)
        sum += left.get(left.place(which, row, step)) * right.get(right.place(which, step, column));
      set(c, c_type, result.place(which, row, column), scale * sum);
    }
  });
  return CUBLAS_STATUS_SUCCESS;
}
}
