#include "rules/text/stack.h"

#include <fmt/format.h>
#include <pthread.h>

#include <algorithm>
#include <cstdint>

namespace shapesat::rules {
namespace {

/// A quarter of the stack, within these bounds, is left for what the deepest level calls.
constexpr std::size_t kLeastReserve = std::size_t{64} << 10U;
constexpr std::size_t kMostReserve = std::size_t{512} << 10U;
/// Finding the main thread's stack reads a file, so shallow input does without.
constexpr std::size_t kShallow = std::size_t{24} << 10U;

struct Stack {
  /// It grows down to here.
  std::uintptr_t end = 0;
  std::size_t size = 0;
};

Stack find_stack() {
  pthread_attr_t attributes;
  if (pthread_getattr_np(pthread_self(), &attributes) != 0) return {};
  void* end = nullptr;
  std::size_t size = 0;
  pthread_attr_getstack(&attributes, &end, &size);
  pthread_attr_destroy(&attributes);
  return {reinterpret_cast<std::uintptr_t>(end), size};
}

}  // namespace

void check_stack(const std::shared_ptr<const Source>& source, std::size_t offset) {
  const auto here = reinterpret_cast<std::uintptr_t>(__builtin_frame_address(0));
  thread_local std::uintptr_t highest = 0;
  highest = std::max(highest, here);
  if (highest - here < kShallow) return;
  thread_local const Stack stack = find_stack();
  const std::size_t reserve = std::clamp(stack.size / 4, kLeastReserve, kMostReserve);
  // A fiber runs on a stack of its own, of which nothing is known.
  if (here < stack.end || here - stack.end > reserve) return;
  throw Error({source, offset},
              fmt::format("this nests too deep for the thread's stack, which is limited to {} KiB; "
                          "give some of the parts names",
                          stack.size >> 10U));
}

}  // namespace shapesat::rules
