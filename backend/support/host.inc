// The host side of a self-contained file.

//:
// What the entry point returns when it stops.
struct Stop { const char* message; };
using Buffer = std::shared_ptr<void>;

//: exactly
inline i64 exactly(Checked number) {
  if (number.failure == 0) return number.value;
  throw Stop{number.failure == 1 ? "a size or index overflows int64" : "division by zero"};
}

//: byte_size
inline std::size_t byte_size(i64 width, std::initializer_list<i64> shape) {
  bool empty = false;
  for (const i64 extent : shape) {
    if (extent < 0) throw Stop{"an extent is negative"};
    empty = empty || extent == 0;
    width = exactly(checked_mul(width, greatest<i64>(extent, 1)));
  }
  return empty ? 0 : std::size_t(width);
}

//: borrow
inline Buffer borrow(const void* memory) { return Buffer(const_cast<void*>(memory), [](void*) {}); }

//: Cpu
struct Cpu {
  struct Free {
    bool kept = false;
    void operator()(void* memory) const { if (!kept) std::free(memory); }
  };

  Buffer allocate(std::size_t bytes) const {
    void* memory = std::malloc(bytes > 0 ? bytes : 1);
    if (memory == nullptr) throw Stop{"out of memory"};
    return Buffer(memory, Free{});
  }
  Buffer upload(const void* data, std::size_t bytes) const {
    Buffer buffer = allocate(bytes);
    std::memcpy(buffer.get(), data, bytes);
    return buffer;
  }
  i64 read(const Buffer& buffer) const { return *static_cast<const i64*>(buffer.get()); }
  void* hand_over(const Buffer& buffer) const {
    std::get_deleter<Free>(buffer)->kept = true;
    return buffer.get();
  }
};

//: Gpu
inline void check(cudaError_t error) {
  if (error != cudaSuccess) throw Stop{cudaGetErrorString(error)};
}

struct Gpu {
  struct Free {
    cudaStream_t stream;
    bool kept = false;
    void operator()(void* memory) const { if (!kept) cudaFreeAsync(memory, stream); }
  };

  cudaStream_t stream;

  Buffer allocate(std::size_t bytes) const {
    void* memory = nullptr;
    check(cudaMallocAsync(&memory, bytes > 0 ? bytes : 1, stream));
    return Buffer(memory, Free{stream});
  }
  Buffer upload(const void* data, std::size_t bytes) const {
    Buffer buffer = allocate(bytes);
    check(cudaMemcpyAsync(buffer.get(), data, bytes, cudaMemcpyHostToDevice, stream));
    return buffer;
  }
  i64 read(const Buffer& buffer) const {
    i64 value = 0;
    check(cudaMemcpyAsync(&value, buffer.get(), sizeof value, cudaMemcpyDeviceToHost, stream));
    check(cudaStreamSynchronize(stream));
    return value;
  }
  void* hand_over(const Buffer& buffer) const {
    std::get_deleter<Free>(buffer)->kept = true;
    return buffer.get();
  }
  template <class... Arguments>
  void launch(void (*kernel)(i64, Arguments...), i64 blocks, std::decay_t<Arguments>... arguments) const {
    void* addresses[] = {&blocks, &arguments...};
    const dim3 grid(u32(least<i64>(blocks, 0x7fffffff)));
    check(cudaLaunchKernel(kernel, grid, dim3(256), addresses, 0, stream));
  }
};

//: multiply
inline void check(cublasStatus_t status) {
  if (status != CUBLAS_STATUS_SUCCESS) throw Stop{cublasGetStatusString(status)};
}

struct Matrices { const Buffer& buffer; bool transposed; bool batched; };

// cuBLAS is column-major, so it is asked for the transposed product, right times left.
template <class Factor>
void multiply(cudaStream_t stream, cudaDataType type, Matrices left, Matrices right,
              const Buffer& result, i64 batch, i64 rows, i64 columns, i64 depth) {
  static thread_local std::map<int, cublasHandle_t> handles;
  int device = 0;
  check(cudaGetDevice(&device));
  cublasHandle_t& handle = handles[device];
  if (handle == nullptr) check(cublasCreate(&handle));
  check(cublasSetStream(handle, stream));
  check(cublasSetMathMode(handle, CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION));
  const Factor one = 1;
  const Factor zero = 0;
  check(cublasGemmStridedBatchedEx(
      handle, right.transposed ? CUBLAS_OP_T : CUBLAS_OP_N, left.transposed ? CUBLAS_OP_T : CUBLAS_OP_N,
      int(columns), int(rows), int(depth), &one,
      right.buffer.get(), type, int(right.transposed ? depth : columns), right.batched ? depth * columns : 0,
      left.buffer.get(), type, int(left.transposed ? rows : depth), left.batched ? rows * depth : 0,
      &zero, result.get(), type, int(columns), rows * columns, int(batch),
      type == CUDA_R_64F ? CUBLAS_COMPUTE_64F : CUBLAS_COMPUTE_32F, CUBLAS_GEMM_DEFAULT));
}
