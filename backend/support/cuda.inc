// Declarations for the CUDA target. Every block has 256 threads.

//: KERNEL
#ifndef KERNEL
#define KERNEL extern "C" __global__ __launch_bounds__(256)
#endif

//: Pack
// Neighbouring elements that one instruction moves.
template <class T, int N> struct alignas(N * sizeof(T) < 16 ? N * sizeof(T) : 16) Pack { T at[N]; };
template <class Of> __device__ __forceinline__ bool is_aligned(const void* address) {
  return reinterpret_cast<u64>(address) % alignof(Of) == 0;
}

//: load_pack
// Reads no more than `count` elements.
template <int N, class T, class Count>
__device__ __forceinline__ void load_pack(Pack<T, N>& pack, const T* from, Count count) {
  if (count >= N && is_aligned<Pack<T, N>>(from)) {
    pack = *reinterpret_cast<const Pack<T, N>*>(from);
    return;
  }
#pragma unroll
  for (int k = 0; k < N; ++k) if (k < count) pack.at[k] = from[k];
}
template <int N, class T> __device__ __forceinline__ Pack<T, N> load_pack(const T* from) {
  Pack<T, N> pack;
  load_pack(pack, from, N);
  return pack;
}

//: load_packs
// Those of a row that begin at `first`, `first + step` and so on, as far as they lie within it.
template <class Index, int P, int N, class T>
__device__ __forceinline__ void load_packs(Pack<T, N> (&packs)[P], const T* row, Index first, Index step, Index length) {
  if (is_aligned<Pack<T, N>>(row) && (length & (N - 1)) == 0) {
#pragma unroll
    for (int p = 0; p < P; ++p) {
      if (first + p * step < length) packs[p] = *reinterpret_cast<const Pack<T, N>*>(row + (first + p * step));
    }
    return;
  }
#pragma unroll
  for (int at = 0; at < P * N; ++at) {
    const Index from = first + at / N * step + at % N;
    if (from < length) packs[at / N].at[at % N] = row[from];
  }
}

//: store_pack
// Results start on a 16-byte boundary, and whole packs at multiples of their length.
template <int N, class T> __device__ __forceinline__ void store_pack(T* to, const Pack<T, N>& pack) {
  *reinterpret_cast<Pack<T, N>*>(to) = pack;
}
// Writes no more than `count` elements, to any address.
template <int N, class T, class Count>
__device__ __forceinline__ void store_pack(T* to, const Pack<T, N>& pack, Count count) {
  if (count >= N && is_aligned<Pack<T, N>>(to)) return store_pack(to, pack);
#pragma unroll
  for (int k = 0; k < N; ++k) if (k < count) to[k] = pack.at[k];
}

//: skewed
// A gap after every 32 elements spreads the rows and the columns of a tile over the banks.
__device__ __forceinline__ int skewed(int at) { return at + (at >> 5); }

//: across_lanes
// Gives each of `lanes` neighbouring threads the combination of their values. `lanes` is a power
// of two. All threads of the block must call it.
template <class T, class Combine>
__device__ __forceinline__ T across_lanes(T value, int lanes, Combine combine) {
  for (int distance = least(lanes, 32) / 2; distance > 0; distance /= 2) {
    value = combine(value, T(__shfl_xor_sync(0xffffffff, +value, distance)));
  }
  if (lanes <= 32) return value;
  __shared__ T of_warp[8];
  if (threadIdx.x % 32 == 0) of_warp[threadIdx.x / 32] = value;
  __syncthreads();
  const int first = int(threadIdx.x & -lanes) / 32;
  value = of_warp[first];
  for (int warp = 1; warp < lanes / 32; ++warp) value = combine(value, of_warp[first + warp]);
  __syncthreads();
  return value;
}

//: report
// Keeps the lowest key, so the first point that failed is reported whichever thread meets it.
__device__ __forceinline__ void report(u64* status, u64 key) { atomicMin(status, key); }
