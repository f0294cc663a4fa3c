// The threads of a block as fibers.

#include <dlfcn.h>
#include <gnu/lib-names.h>
#include <ucontext.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "tests/gpu/stand_in/stand_in.h"

stand_in::Coordinate threadIdx, blockIdx, gridDim;

namespace stand_in {
namespace {

constexpr std::size_t kWarp = 32;
constexpr std::size_t kStackBytes = std::size_t{1} << 17U;

enum class State : std::uint8_t { Ready, AtBarrier, AtShuffle, Done };

struct Fiber {
  ucontext_t context{};
  std::vector<char> stack = std::vector<char>(kStackBytes);
  State state = State::Done;
  unsigned long long given = 0;
  unsigned long long taken = 0;
  int distance = 0;
};

ucontext_t scheduler;
const std::function<void()>* current_call = nullptr;
/// Null while a thread runs without a fiber.
Fiber* current_fiber = nullptr;

/// AddressSanitizer's own `swapcontext` would wipe what it knows of the stack.
void switch_to(ucontext_t& from, const ucontext_t& to) {
  static const auto swap =
      reinterpret_cast<decltype(&swapcontext)>(dlsym(dlopen(LIBC_SO, RTLD_NOW), "swapcontext"));
  swap(&from, &to);
}

void pause(State state) {
  expect(current_fiber != nullptr, "every thread of a block must reach a barrier or shuffle");
  current_fiber->state = state;
  switch_to(current_fiber->context, scheduler);
}

/// A fiber serves one thread after another.
void serve() {
  while (true) {
    (*current_call)();
    pause(State::Done);
  }
}

std::span<Fiber> fibers(std::size_t count) {
  static auto* const all = [] {
    auto* made = new std::array<Fiber, 256>;
    for (Fiber& fiber : *made) {
      getcontext(&fiber.context);
      fiber.context.uc_stack = {.ss_sp = fiber.stack.data(), .ss_flags = 0, .ss_size = kStackBytes};
      makecontext(&fiber.context, serve, 0);
    }
    return made;
  }();
  expect(count <= all->size() && count % kWarp == 0, "the stand-in runs up to 8 whole warps");
  return std::span(*all).first(count);
}

void resume(std::span<Fiber> block, std::size_t thread) {
  if (block[thread].state != State::Ready) return;
  threadIdx.x = static_cast<unsigned>(thread);
  current_fiber = &block[thread];
  switch_to(scheduler, current_fiber->context);
  current_fiber = nullptr;
}

/// Runs a warp until it is done or waits at a barrier.
void run_warp(std::span<Fiber> block, std::size_t first) {
  const std::span warp = block.subspan(first, kWarp);
  while (true) {
    for (std::size_t lane = 0; lane < kWarp; ++lane) resume(block, first + lane);
    const auto shuffling = std::ranges::count(warp, State::AtShuffle, &Fiber::state);
    if (shuffling == 0) return;
    expect(shuffling == kWarp, "every thread in the mask must take part in a shuffle");
    for (std::size_t lane = 0; lane < kWarp; ++lane) {
      warp[lane].taken = warp[lane ^ static_cast<std::size_t>(warp[lane].distance)].given;
      warp[lane].state = State::Ready;
    }
  }
}

void run_block(std::span<Fiber> block) {
  block[0].state = State::Ready;
  resume(block, 0);
  if (block[0].state == State::Done) {
    // The first thread never waited, so no other may.
    for (threadIdx.x = 1; threadIdx.x < block.size(); ++threadIdx.x) (*current_call)();
    return;
  }
  for (Fiber& fiber : block.subspan(1)) fiber.state = State::Ready;
  while (true) {
    for (std::size_t first = 0; first < block.size(); first += kWarp) run_warp(block, first);
    const auto waiting = std::ranges::count(block, State::AtBarrier, &Fiber::state);
    if (waiting == 0) return;
    expect(waiting == std::ssize(block), "every thread of a block must reach a barrier");
    for (Fiber& fiber : block) fiber.state = State::Ready;
  }
}

}  // namespace

void barrier() { pause(State::AtBarrier); }

unsigned long long shuffle_xor(unsigned mask, unsigned long long bits, int distance) {
  expect(mask == ~0U && distance > 0 && distance < 32, "a shuffle stays within one whole warp");
  expect(current_fiber != nullptr, "every thread in the mask must take part in a shuffle");
  current_fiber->given = bits;
  current_fiber->distance = distance;
  pause(State::AtShuffle);
  return current_fiber->taken;
}

void run_grid(const std::function<void()>& call, unsigned blocks, unsigned threads) {
  current_call = &call;
  gridDim.x = blocks;
  // A GPU promises no order, so the last block goes first.
  for (blockIdx.x = blocks; blockIdx.x-- > 0;) run_block(fibers(threads));
}

}  // namespace stand_in
