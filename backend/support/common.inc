// Index and element arithmetic for both targets. It includes no header, so it compiles quickly.

//:
#ifdef __CUDACC__
#define ANYWHERE [[maybe_unused]] __host__ __device__ __forceinline__
#else
#define ANYWHERE inline __attribute__((always_inline))
#endif

using u8 = unsigned char;
using i32 = int;
using u32 = unsigned;
using i64 = long long;
using u64 = unsigned long long;
using f16 = unsigned short;  // The bits; arithmetic goes through f32.
using bf16 = unsigned short;
using f32 = float;
using f64 = double;

//: least greatest
template <class T> ANYWHERE T least(T a, T b) { return b < a ? b : a; }
template <class T> ANYWHERE T greatest(T a, T b) { return b > a ? b : a; }

//: plus minus times
// Integers wrap, as in NumPy.
template <class T> ANYWHERE T plus(T a, T b) { return T(u64(a) + u64(b)); }
template <class T> ANYWHERE T minus(T a, T b) { return T(u64(a) - u64(b)); }
template <class T> ANYWHERE T times(T a, T b) { return T(u64(a) * u64(b)); }

//: floor_div floor_mod
// Python's // and % for any signs. Dividing by zero gives 0.
template <class T> ANYWHERE T floor_div(T a, T b) {
  if (b == 0) return 0;
  if (i64(b) == -1) return minus<T>(0, a);
  return T(a / b - (a % b != 0 && (i64(a) < 0) != (i64(b) < 0)));
}
template <class T> ANYWHERE T floor_mod(T a, T b) {
  return b == 0 ? 0 : minus(a, times(floor_div(a, b), b));
}

//: trunc_div trunc_mod
// C's / and %, which do not trap.
template <class T> ANYWHERE T trunc_div(T a, T b) {
  return b == 0 ? 0 : b == -1 ? minus<T>(0, a) : a / b;
}
template <class T> ANYWHERE T trunc_mod(T a, T b) { return b == 0 || b == -1 ? 0 : a % b; }

//: shift_left shift_right
template <class T> ANYWHERE T shift_left(T a, T count) { return T(u64(a) << (count & 63)); }
template <class T> ANYWHERE T shift_right(T a, T count) { return T(i64(a) >> (count & 63)); }

//: LOAD_IF
// GCC 12 can give wrong elements when it makes masked vector loads of these.
#if defined(__GNUC__) && !defined(__clang__) && !defined(__CUDACC__)
#pragma GCC optimize("no-tree-loop-if-convert")
#endif
#define LOAD_IF(guard, element) ((guard) ? (element) : 0)

//: quotient
// a // d for a >= 0 and d > 0.
template <class Index> ANYWHERE Index quotient(Index a, u64 d) {
  return sizeof(Index) == 4 ? Index(u32(a) / u32(d)) : Index(u64(a) / d);
}

//: Divisor
template <class Index> ANYWHERE Index quotient(Index a, const Divisor& d) {
  if (sizeof(Index) == 4) return Index(u32(u64(2 * u32(a)) * d.narrow >> 32) >> d.shift);
#ifdef __CUDA_ARCH__
  return Index(__umul64hi(2 * u64(a), d.wide) >> d.shift);
#else
  return Index(u64(static_cast<unsigned __int128>(2 * u64(a)) * d.wide >> 64) >> d.shift);
#endif
}

//: signed_quotient
// a // d for d > 0.
template <class Index, class By> ANYWHERE Index signed_quotient(Index a, By d) {
  const Index flip = a < 0 ? -1 : 0;
  return quotient<Index>(a ^ flip, d) ^ flip;
}

//: position
// Where `at` points along an axis: negative values count from the end, and strays stay inside.
ANYWHERE i64 position(i64 at, i64 extent) {
  return greatest<i64>(least<i64>(at < 0 ? at + extent : at, extent - 1), 0);
}

//: f32_of_bits bits_of_f32
#ifdef __CUDA_ARCH__
ANYWHERE f32 f32_of_bits(u32 bits) { return __uint_as_float(bits); }
ANYWHERE u32 bits_of_f32(f32 value) { return __float_as_uint(value); }
#else
ANYWHERE f32 f32_of_bits(u32 bits) { f32 value; __builtin_memcpy(&value, &bits, 4); return value; }
ANYWHERE u32 bits_of_f32(f32 value) { u32 bits; __builtin_memcpy(&bits, &value, 4); return bits; }
#endif

//: infinity not_a_number
ANYWHERE f32 infinity() { return f32_of_bits(0x7f800000); }
ANYWHERE f32 not_a_number() { return f32_of_bits(0x7fc00000); }

//: blend
// A mask in place of a branch lets a CPU vectorize.
ANYWHERE u32 blend(bool first, u32 a, u32 b) { return b ^ ((a ^ b) & (0 - u32(first))); }

//: from_f16 to_f16
// Between f16 and f32, rounding to nearest even.
ANYWHERE f32 from_f16(f16 half) {
#ifdef __CUDA_ARCH__
  f32 value;
  asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"(half));
  return value;
#else
  const i32 size = half & 0x7fff;
  const u32 normal = (u32(size) << 13) + blend(size >= 0x7c00, 0x70000000, 0x38000000);
  const u32 tiny = bits_of_f32(f32(size) / 16777216);
  return f32_of_bits(u32(half & 0x8000) << 16 | blend(size < 0x400, tiny, normal));
#endif
}
ANYWHERE f16 to_f16(f32 value) {
#ifdef __CUDA_ARCH__
  f16 half;
  asm("cvt.rn.f16.f32 %0, %1;" : "=h"(half) : "f"(value));
  return half;
#else
  const u32 size = bits_of_f32(value) & 0x7fffffff;
  const u32 normal = (size - 0x38000000 + 0xfff + (size >> 13 & 1)) >> 13;
  const u32 tiny = bits_of_f32(f32_of_bits(size) + 0.5f) - 0x3f000000;
  const u32 huge = blend(size > 0x7f800000, 0x7e00, 0x7c00);
  const u32 finite = blend(size < 0x38800000, tiny, normal);
  return f16((bits_of_f32(value) >> 16 & 0x8000) | blend(size >= 0x47800000, huge, finite));
#endif
}

//: from_bf16 to_bf16
ANYWHERE f32 from_bf16(bf16 upper) { return f32_of_bits(u32(upper) << 16); }
ANYWHERE bf16 to_bf16(f32 value) {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800
  bf16 upper;
  asm("cvt.rn.bf16.f32 %0, %1;" : "=h"(upper) : "f"(value));
  return upper;
#else
  const u32 bits = bits_of_f32(value);
  return bf16(blend(value != value, 0x7fc0, (bits + 0x7fff + (bits >> 16 & 1)) >> 16));
#endif
}

//: rounded_to_odd
// Rounding this to a short float gives what rounding `value` itself would.
ANYWHERE f32 rounded_to_odd(f64 value) {
  const f32 near = f32(value);
  if (near == value || value != value) return near;
  const bool too_far = value > 0 ? near > value : near < value;
  return f32_of_bits((bits_of_f32(near) - too_far) | 1);
}

//: truncated
// A float without its fraction. What T cannot hold gives its lowest number, as in NumPy on x86-64.
template <class T, class Real> ANYWHERE T truncated(Real value) {
  const T lowest = T(u64(1) << (8 * sizeof(T) - 1));
  return value >= Real(lowest) && value < -Real(lowest) ? T(value) : lowest;
}

//: minimum maximum
// A NaN wins, as in NumPy.
template <class T> ANYWHERE int is_nan(T a) { return a != a; }  // NOLINT(misc-redundant-expression)
template <class T> ANYWHERE T minimum(T a, T b) { return ((a < b) | is_nan(a)) ? a : b; }
template <class T> ANYWHERE T maximum(T a, T b) { return ((a > b) | is_nan(a)) ? a : b; }

//: power
template <class T> ANYWHERE T power(T base, T exponent) {
  T result = 1;
  for (; exponent > 0; exponent /= 2, base = times(base, base)) {
    if (exponent % 2 != 0) result = times(result, base);
  }
  return result;
}

//: real_mod real_floor_div
// NumPy's % and // on floats.
template <class T> ANYWHERE T real_mod(T a, T b) {
  const T rest = T(fmod(f64(a), f64(b)));
  if (rest == 0) return b < 0 ? -T(0) : T(0);
  return (rest < 0) != (b < 0) ? rest + b : rest;
}
template <class T> ANYWHERE T real_floor_div(T a, T b) {
  if (b == 0) return a / b;
  const T rest = T(fmod(f64(a), f64(b)));
  const T whole = (a - rest) / b - T(rest != 0 && (rest < 0) != (b < 0));
  if (whole == 0) return T(0) * (a / b);
  const T below = T(floor(f64(whole)));
  return whole - below > T(0.5) ? below + 1 : below;
}
