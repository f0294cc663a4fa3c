// Lets a host compiler build CUDA kernels unchanged. The library beside it runs their threads.
// Like the kernels, it includes no header.
#pragma once

#define __global__
#define __device__
#define __host__
#define __forceinline__ inline
#define __launch_bounds__(threads)
// Blocks run one after the other.
#define __shared__ static

namespace stand_in {

struct Coordinate {
  unsigned x = 0;
};

/// What it takes to call a kernel whose type is not known.
struct Kernel {
  void (*call)(void (*function)(), void** arguments);
  void (*function)();
  /// Of each parameter, and then 0.
  const unsigned long* sizes;
};

void barrier();
unsigned long long shuffle_xor(unsigned mask, unsigned long long bits, int distance);

template <class... Parameters>
struct Caller {
  static constexpr unsigned long kSizes[] = {sizeof(Parameters)..., 0};

  __attribute__((no_sanitize("address", "undefined"))) Caller(void (*function)(),
                                                              Parameters... arguments) {
    reinterpret_cast<void (*)(Parameters...)>(function)(arguments...);
  }
  /// Braces evaluate the arguments in order.
  __attribute__((no_sanitize("address", "undefined"))) static void call(void (*function)(),
                                                                        void** at) {
    Caller{function, *static_cast<Parameters*>(*at++)...};
  }
};

template <class... Parameters>
Kernel describe(void (*function)(Parameters...)) {
  using Typed = Caller<Parameters...>;
  return {Typed::call, reinterpret_cast<void (*)()>(function), Typed::kSizes};
}

}  // namespace stand_in

extern stand_in::Coordinate threadIdx, blockIdx, gridDim;

inline void __syncthreads() { stand_in::barrier(); }

template <class T>
T __shfl_xor_sync(unsigned mask, T value, int distance) {
  unsigned long long bits = 0;
  __builtin_memcpy(&bits, &value, sizeof value);
  bits = stand_in::shuffle_xor(mask, bits, distance);
  __builtin_memcpy(&value, &bits, sizeof value);
  return value;
}

inline void atomicMin(unsigned long long* target, unsigned long long value) {
  if (value < *target) *target = value;
}

extern "C" {
float expf(float) noexcept;
float logf(float) noexcept;
float tanhf(float) noexcept;
float sqrtf(float) noexcept;
float fabsf(float) noexcept;
float powf(float, float) noexcept;
double exp(double) noexcept;
double log(double) noexcept;
double tanh(double) noexcept;
double sqrt(double) noexcept;
double fabs(double) noexcept;
double pow(double, double) noexcept;
double fmod(double, double) noexcept;
double floor(double) noexcept;
}
