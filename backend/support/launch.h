// What launching a kernel takes. The library includes this file, and generated code contains it.
//
// In each file of this folder, a line `//: names` starts a section, which is pasted if later code
// mentions one of the names, or always if there are none. A line `//.` ends the last section.
#pragma once

#include <algorithm>
#include <system_error>
#include <thread>
#include <vector>

namespace shapesat::backend::support {

//: Divisor
// A positive number, with multipliers that divide 31-bit and 63-bit numbers by it exactly.
struct Divisor {
  long long value;
  unsigned long long wide;
  unsigned narrow;
  unsigned shift;
};

//: make_divisor
inline Divisor make_divisor(long long value) {
  const auto divisor = static_cast<unsigned long long>(value);
  unsigned shift = 0;
  while ((1ULL << shift) < divisor) ++shift;
  __extension__ using Wide = unsigned __int128;
  const auto wide = static_cast<unsigned long long>(((Wide{1} << (63 + shift)) - 1) / divisor + 1);
  return {value, wide, static_cast<unsigned>(((wide - 1) >> 32U) + 1), shift};
}

//: is_narrow
// Whether 32-bit indices will do. The margin is for the threads past the end of a last block.
inline bool is_narrow(long long reach) { return reach < (1LL << 31U) - (1LL << 16U); }

//: parallel_for
// Calls `run(first, last)` on pieces of `items`. The pieces depend on the sizes alone, so the
// number of threads cannot change how a result is rounded.
template <class Run>
void parallel_for(long long items, long long work, long long threads, const Run& run) {
  const long long pieces = std::clamp(std::min(work >> 17U, items), 1LL, 128LL);
  threads = std::clamp(threads, 1LL, pieces);
  const auto start = [&](long long k) { return items / pieces * k + std::min(k, items % pieces); };
  const auto share = [&](long long thread) {
    for (long long k = pieces * thread / threads; k < pieces * (thread + 1) / threads; ++k) {
      run(start(k), start(k + 1));
    }
  };
  std::vector<std::thread> helpers;
  helpers.reserve(static_cast<std::size_t>(threads - 1));
  for (long long thread = 1; thread < threads; ++thread) {
    try {
      helpers.emplace_back(share, thread);
    } catch (const std::system_error&) {
      share(thread);
    }
  }
  share(0);
  for (std::thread& helper : helpers) helper.join();
}

//.
}  // namespace shapesat::backend::support
