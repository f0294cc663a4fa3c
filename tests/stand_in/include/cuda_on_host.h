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

/// A kernel with its arguments.
struct Call {
  virtual ~Call() = default;
  virtual void operator()() const = 0;
};

void barrier();
unsigned long long shuffle_xor(unsigned mask, unsigned long long bits, int distance);

template <class Body>
Call* hold(Body body) {
  struct Held : Call {
    explicit Held(Body given) : run(given) {}
    void operator()() const override { run(); }
    Body run;
  };
  return new Held(body);
}

/// Copies the arguments, as a launch does.
template <class... Parameters, class... Copies>
Call* bind(void (*kernel)(Parameters...), void** addresses, Copies... copies) {
  if constexpr (sizeof...(Copies) == sizeof...(Parameters)) {
    return hold([=] { kernel(copies...); });
  } else {
    const auto next = [&]<class Next, class... Rest>(void (*)(Copies..., Next, Rest...)) {
      return *static_cast<Next*>(addresses[sizeof...(Copies)]);
    };
    return stand_in::bind(kernel, addresses, copies..., next(kernel));
  }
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
