// The CUDA driver and runtime.

#include <dlfcn.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <deque>
#include <fstream>
#include <map>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "tests/gpu/stand_in/include/cuda_runtime.h"
#include "tests/gpu/stand_in/stand_in.h"

namespace stand_in {
namespace {

constexpr int kOutOfMemory = 2;
constexpr int kNotFound = 500;
constexpr int kNotReady = 600;

struct Stream {
  std::deque<std::function<void()>> queue;
  std::size_t started = 0;

  [[nodiscard]] std::size_t end() const { return started + queue.size(); }
  void run_until(std::size_t position) {
    while (started < position) {
      const std::function<void()> work = std::move(queue.front());
      queue.pop_front();
      ++started;
      work();
    }
  }
};

/// A position in each of some streams.
struct Event {
  std::map<Stream*, std::size_t> positions;

  void wait() const {
    for (const auto& [stream, position] : positions) stream->run_until(position);
  }
};

struct Machine {
  bool initialized = false;
  pid_t process = 0;
  int contexts_pushed = 0;
  int modules = 0;
  int kernels_queued = 0;
  /// After a context could not be made current, nothing can be released.
  bool may_leak = false;
  long long bytes_used = 0;
  std::map<const char*, std::size_t> allocations;
  int events = 0;
  std::map<void*, Stream> streams;

  /// Both 0 and 1 name the default stream.
  Stream& stream(void* handle) {
    return streams[reinterpret_cast<std::uintptr_t>(handle) == 1 ? nullptr : handle];
  }

  Event all_work() {
    Event event;
    for (auto& [handle, each] : streams) event.positions[&each] = each.end();
    return event;
  }

  ~Machine() {
    expect(may_leak || (allocations.empty() && modules == 0 && events == 0),
           "all memory, modules and events must be released");
    expect(contexts_pushed == 0, "the caller's context must be restored");
  }
} machine;

long long max_blocks() { return setting("STAND_IN_MAX_BLOCKS", 0x7fffffff); }

int allocate(void** memory, std::size_t bytes) {
  expect(bytes > 0, "an allocation is not empty");
  const auto size = static_cast<long long>(bytes);
  if (size > setting("STAND_IN_MEMORY", 1LL << 33U) - machine.bytes_used) return kOutOfMemory;
  if (posix_memalign(memory, 256, bytes) != 0) return kOutOfMemory;
  // An element that no kernel wrote must not pass for a zero.
  std::memset(*memory, 0x7b, bytes);
  machine.bytes_used += size;
  machine.allocations[static_cast<char*>(*memory)] = bytes;
  return 0;
}

/// Returns its size.
std::size_t retire(void* memory) {
  const auto found = machine.allocations.find(static_cast<char*>(memory));
  expect(found != machine.allocations.end(), "only an allocation can be freed, and only once");
  const std::size_t bytes = found->second;
  machine.bytes_used -= static_cast<long long>(bytes);
  machine.allocations.erase(found);
  return bytes;
}

void upload(void* to, const void* from, std::size_t bytes, void* stream) {
  expect_device_memory(to, bytes);
  // Pageable memory is staged before the call returns.
  enqueue(stream, [to, staged = std::string(static_cast<const char*>(from), bytes)] {
    std::memcpy(to, staged.data(), staged.size());
  });
}

void download(void* to, const void* from, std::size_t bytes, void* stream) {
  expect_device_memory(from, bytes);
  enqueue(stream, [=] { std::memcpy(to, from, bytes); });
}

bool fails_in_context(const char* function) {
  expect_context();
  return fails(function);
}

template <class T>
int answer(const char* function, T* result, T value) {
  expect(machine.initialized, "cuInit comes first");
  if (fails(function)) return kInjected;
  *result = value;
  return 0;
}

}  // namespace

void expect(bool condition, const char* rule) {
  if (condition) return;
  std::fprintf(stderr, "stand-in: %s\n", rule);
  std::_Exit(70);
}

long long setting(const char* variable, long long otherwise) {
  const char* value = std::getenv(variable);
  return value == nullptr ? otherwise : std::atoll(value);
}

bool fails(const char* function) {
  static long long calls = 0;
  if (const char* log = std::getenv("STAND_IN_LOG"))
    std::ofstream(log, std::ios::app) << function << '\n';
  return ++calls == setting("STAND_IN_FAIL_AT", 0);
}

/// The runtime has a context of its own, and never calls `cuInit` here.
void expect_context() {
  expect(!machine.initialized || machine.contexts_pushed > 0, "a context must be current");
}

void expect_device_memory(const void* start, std::size_t bytes) {
  const auto* first = static_cast<const char*>(start);
  auto found = machine.allocations.upper_bound(first);
  expect(found != machine.allocations.begin(), "this must be device memory");
  --found;
  expect(first + bytes <= found->first + found->second, "this must lie within one allocation");
}

void enqueue(void* stream, std::function<void()> work) {
  machine.stream(stream).queue.push_back(std::move(work));
}

}  // namespace stand_in

using namespace stand_in;

extern "C" {

int cuGetErrorString(int /*error*/, const char** text) {
  *text = "the stand-in refuses";
  return 0;
}

int cuInit(unsigned flags) {
  expect(flags == 0, "cuInit takes no flags");
  machine.process = getpid();
  machine.initialized = !fails(__func__);
  return machine.initialized ? 0 : kInjected;
}

int cuDriverGetVersion(int* version) { return answer(__func__, version, 13000); }
int cuDeviceGetCount(int* count) { return answer(__func__, count, 1); }
int cuDeviceGet(int* device, int ordinal) {
  expect(ordinal == 0, "there is one GPU");
  return answer(__func__, device, 0);
}

int cuDeviceGetAttribute(int* value, int attribute, int /*device*/) {
  const long long capability = setting("STAND_IN_CAPABILITY", 90);
  const std::map<int, long long> attributes{{5, max_blocks()},
                                            {75, capability / 10},
                                            {76, capability % 10},
                                            {115, setting("STAND_IN_POOLS", 1)}};
  return answer(__func__, value, static_cast<int>(attributes.at(attribute)));
}

int cuDevicePrimaryCtxRetain(void** context, int /*device*/) {
  return answer<void*>(__func__, context, &machine);
}

int cuCtxPushCurrent_v2(void* context) {
  expect(context == &machine, "only a retained context can be current");
  expect(machine.process == getpid(), "a forked process has no context");
  if (fails(__func__)) {
    machine.may_leak = true;
    return kInjected;
  }
  ++machine.contexts_pushed;
  return 0;
}

int cuCtxPopCurrent_v2(void** context) {
  expect(machine.contexts_pushed-- > 0, "only a pushed context can be popped");
  *context = &machine;
  return 0;
}

int cuModuleLoadData(void** module, const void* image) {
  if (fails_in_context(__func__)) return kInjected;
  // An image is its length in decimal, a newline, and a shared library.
  char* end = nullptr;
  const std::size_t length = std::strtoull(static_cast<const char*>(image), &end, 10);
  const int file = memfd_create("kernels", 0);
  expect(write(file, end + 1, length) == static_cast<ssize_t>(length), "an image is whole");
  *module = dlopen(("/proc/self/fd/" + std::to_string(file)).c_str(), RTLD_NOW);
  expect(*module != nullptr, dlerror());
  ++machine.modules;
  return 0;
}

int cuModuleUnload(void* /*module*/) {
  expect_context();
  expect(machine.kernels_queued == 0, "a module in use cannot be unloaded");
  --machine.modules;
  return 0;
}

int cuModuleGetFunction(void** function, void* module, const char* name) {
  if (fails_in_context(__func__)) return kInjected;
  *function = dlsym(module, (std::string("describe_") + name).c_str());
  return *function == nullptr ? kNotFound : 0;
}

int stand_in_launch(Kernel kernel, void** arguments, unsigned blocks, unsigned threads,
                    void* stream) {
  expect(blocks >= 1 && blocks <= max_blocks(), "a grid has from 1 block to the device's limit");
  expect(threads >= 1 && threads <= 1024, "a block has from 1 to 1024 threads");
  // The arguments are copied before the call returns.
  std::vector<std::vector<char>> copies;
  std::size_t bytes = 0;
  for (std::size_t k = 0; kernel.sizes[k] != 0; bytes += kernel.sizes[k++]) {
    const auto* first = static_cast<const char*>(arguments[k]);
    copies.emplace_back(first, first + kernel.sizes[k]);
  }
  expect(bytes <= 4096, "a kernel's parameters take at most 4 KiB");
  ++machine.kernels_queued;
  enqueue(stream, [=]() mutable {
    std::vector<void*> addresses;
    for (std::vector<char>& copy : copies) addresses.push_back(copy.data());
    run_grid([&] { kernel.call(kernel.function, addresses.data()); }, blocks, threads);
    --machine.kernels_queued;
  });
  return 0;
}

int cuLaunchKernel(void* function, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                   unsigned block_x, unsigned block_y, unsigned block_z, unsigned shared_bytes,
                   void* stream, void** arguments, void** extra) {
  if (fails_in_context(__func__)) return kInjected;
  expect(grid_y == 1 && grid_z == 1 && block_y == 1 && block_z == 1 && shared_bytes == 0 &&
             extra == nullptr,
         "the stand-in launches along x only, without dynamic shared memory");
  return stand_in_launch(reinterpret_cast<Kernel (*)()>(function)(), arguments, grid_x, block_x,
                         stream);
}

int cuMemPoolCreate(void** pool, const int* properties) {
  expect(setting("STAND_IN_POOLS", 1) != 0, "this GPU has no pools");
  expect(properties[0] == 1 && properties[2] == 1, "a pool holds pinned memory on a device");
  return answer<void*>(__func__, pool, &machine.allocations);
}

int cuMemPoolSetAttribute(void* /*pool*/, int /*attribute*/, void* /*value*/) {
  return fails(__func__) ? kInjected : 0;
}

int cuMemAllocFromPoolAsync(void** memory, std::size_t bytes, void* pool, void* /*stream*/) {
  expect(pool == &machine.allocations, "the pool must exist");
  return fails_in_context(__func__) ? kInjected : allocate(memory, bytes);
}

int cuMemAlloc_v2(void** memory, std::size_t bytes) {
  return fails_in_context(__func__) ? kInjected : allocate(memory, bytes);
}

int cuMemFreeAsync(void* memory, void* stream) {
  expect_context();
  // The memory also goes if the process ends with this still queued.
  enqueue(stream,
          [owner = std::shared_ptr<void>(memory, std::free), bytes = retire(memory)]() mutable {
            explicit_bzero(owner.get(), bytes);
            owner.reset();
          });
  return 0;
}

int cuMemFree_v2(void* memory) {
  expect_context();
  retire(memory);
  std::free(memory);
  return 0;
}

int cuMemcpyHtoDAsync_v2(void* to, const void* from, std::size_t bytes, void* stream) {
  if (fails_in_context(__func__)) return kInjected;
  upload(to, from, bytes, stream);
  return 0;
}

int cuMemcpyDtoHAsync_v2(void* to, const void* from, std::size_t bytes, void* stream) {
  if (fails_in_context(__func__)) return kInjected;
  download(to, from, bytes, stream);
  return 0;
}

int cuStreamSynchronize(void* stream) {
  machine.stream(stream).run_until(machine.stream(stream).end());
  return fails(__func__) ? kInjected : 0;
}

int cuCtxSynchronize() {
  machine.all_work().wait();
  return fails_in_context(__func__) ? kInjected : 0;
}

int cuEventCreate(Event** event, unsigned /*flags*/) {
  if (fails_in_context(__func__)) return kInjected;
  ++machine.events;
  *event = new Event;
  return 0;
}

int cuEventDestroy_v2(Event* event) {
  --machine.events;
  delete event;
  return 0;
}

int cuEventRecord(Event* event, void* stream) {
  if (fails_in_context(__func__)) return kInjected;
  event->positions = {{&machine.stream(stream), machine.stream(stream).end()}};
  return 0;
}

int cuCtxRecordEvent(void* /*context*/, Event* event) {
  if (fails(__func__)) return kInjected;
  *event = machine.all_work();
  return 0;
}

int cuEventQuery(const Event* event) {
  const auto is_reached = [](const auto& each) { return each.first->started >= each.second; };
  return std::ranges::all_of(event->positions, is_reached) ? 0 : kNotReady;
}

int cuEventSynchronize(const Event* event) {
  event->wait();
  return fails(__func__) ? kInjected : 0;
}

int cuStreamWaitEvent(void* stream, const Event* event, unsigned /*flags*/) {
  if (fails_in_context(__func__)) return kInjected;
  enqueue(stream, [recorded = *event] { recorded.wait(); });
  return 0;
}

const char* cudaGetErrorString(cudaError_t error) {
  return error == kOutOfMemory ? "out of memory" : "the stand-in refuses";
}
cudaError_t cudaGetDevice(int* device) { return *device = 0; }
cudaError_t cudaMallocAsync(void** memory, std::size_t bytes, void* /*stream*/) {
  return cuMemAlloc_v2(memory, bytes);
}
cudaError_t cudaFreeAsync(void* memory, void* stream) { return cuMemFreeAsync(memory, stream); }
cudaError_t cudaStreamSynchronize(void* stream) { return cuStreamSynchronize(stream); }
cudaError_t cudaMemcpyAsync(void* to, const void* from, std::size_t bytes, int kind, void* stream) {
  return (kind == cudaMemcpyHostToDevice ? cuMemcpyHtoDAsync_v2 : cuMemcpyDtoHAsync_v2)(
      to, from, bytes, stream);
}
}
