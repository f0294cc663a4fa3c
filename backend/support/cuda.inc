// Declarations for the CUDA target. Every block has 256 threads.

//: KERNEL
#ifndef KERNEL
#define KERNEL extern "C" __global__ __launch_bounds__(256)
#endif

//: Pack
// Neighbouring elements that one instruction moves.
template <class T, int N> struct alignas(N * sizeof(T)) Pack { T at[N]; };

//: load_pack
template <int N, class T> __device__ __forceinline__ Pack<T, N> load_pack(const T* from) {
  if (reinterpret_cast<u64>(from) % sizeof(Pack<T, N>) == 0) {
    return *reinterpret_cast<const Pack<T, N>*>(from);
  }
  Pack<T, N> pack;
#pragma unroll
  for (int k = 0; k < N; ++k) pack.at[k] = from[k];
  return pack;
}

//: store_pack
// Results start on a 16-byte boundary, and packs at multiples of their length.
template <int N, class T> __device__ __forceinline__ void store_pack(T* to, const Pack<T, N>& pack) {
  *reinterpret_cast<Pack<T, N>*>(to) = pack;
}

//: skewed
// A gap after every 32 elements spreads the rows and the columns of a tile over the banks.
__device__ __forceinline__ int skewed(int at) { return at + (at >> 5); }

//: across_lanes
// Gives each of `lanes` neighbouring threads the combination of their values. `lanes` is a power
// of two up to 32, or the whole block. All threads of the block must call it.
template <class T, class Combine>
__device__ __forceinline__ T across_lanes(T value, int lanes, Combine combine) {
  for (int distance = least(lanes, 32) / 2; distance > 0; distance /= 2) {
    value = combine(value, T(__shfl_xor_sync(0xffffffff, +value, distance)));
  }
  if (lanes <= 32) return value;
  __shared__ T of_warp[8];
  if (threadIdx.x % 32 == 0) of_warp[threadIdx.x / 32] = value;
  __syncthreads();
  value = of_warp[0];
  for (int warp = 1; warp < 8; ++warp) value = combine(value, of_warp[warp]);
  __syncthreads();
  return value;
}

//: report
// Keeps the lowest key, so the first point that failed is reported whichever thread meets it.
__device__ __forceinline__ void report(u64* status, u64 key) { atomicMin(status, key); }
