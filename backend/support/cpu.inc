// Declarations for the CPU target. They come before the common ones.

//:
using Index = long long;

//: expf logf tanhf exp log tanh
// glibc has vector versions of these, which GCC uses if it is told so.
#if defined(__x86_64__) && !defined(__clang__) && __has_include(<gnu/libc-version.h>)
#include <features.h>
#if __GLIBC_PREREQ(2, 35)
#define VECTORIZED __attribute__((simd("notinbranch"), const))
#endif
#endif
#ifndef VECTORIZED
#define VECTORIZED
#endif
extern "C" {
VECTORIZED float expf(float) noexcept;
VECTORIZED float logf(float) noexcept;
VECTORIZED float tanhf(float) noexcept;
VECTORIZED double exp(double) noexcept;
VECTORIZED double log(double) noexcept;
VECTORIZED double tanh(double) noexcept;
}

//: sqrtf sqrt fabsf fabs powf pow fmod floor
extern "C" {
float sqrtf(float) noexcept;
float fabsf(float) noexcept;
float powf(float, float) noexcept;
double sqrt(double) noexcept;
double fabs(double) noexcept;
double pow(double, double) noexcept;
double fmod(double, double) noexcept;
double floor(double) noexcept;
}

//: report
// Keeps the lowest key, so the first point that failed is reported whichever thread meets it.
inline void report(unsigned long long* status, unsigned long long key) {
  unsigned long long seen = __atomic_load_n(status, __ATOMIC_RELAXED);
  while (key < seen &&
         !__atomic_compare_exchange_n(status, &seen, key, true, __ATOMIC_RELAXED, __ATOMIC_RELAXED)) {
  }
}

//: Address
// Of an argument, whose type is that of its parameter.
struct Address {
  const void* of;
  template <class T> operator T() const { return *static_cast<const T*>(of); }
};
