#include "backend/runtime/driver.h"

#include <fmt/format.h>
#include <unistd.h>

#include <map>
#include <mutex>

#include "backend/runtime/device.h"

namespace shapesat::backend {
namespace {

constexpr int kOldestDriver = 12;
/// The pool keeps this much between runs, and gives the rest back to the system.
constexpr std::uint64_t kBytesKept = std::uint64_t{1} << 30U;

Gpu open(const Driver& driver, int ordinal) {
  int version = 0;
  driver.call(driver.version, &version);
  Gpu gpu{.driver = &driver, .process = getpid(), .toolkit = version / 1000};
  if (gpu.toolkit < kOldestDriver) {
    throw Unavailable(fmt::format("the NVIDIA driver supports CUDA {}, but {} is needed",
                                  gpu.toolkit, kOldestDriver));
  }
  int count = 0;
  driver.call(driver.device_count, &count);
  if (ordinal < 0 || ordinal >= count) {
    throw Unavailable(fmt::format("there is no GPU {}: the driver sees {}", ordinal, count));
  }
  int device = 0;
  driver.call(driver.device, &device, ordinal);
  const auto attribute = [&](int which) {
    int value = 0;
    driver.call(driver.attribute, &value, which, device);
    return value;
  };
  gpu.architecture = 10 * attribute(Driver::kCapabilityMajor);
  gpu.architecture += attribute(Driver::kCapabilityMinor);
  gpu.max_blocks = attribute(Driver::kMaxGridX);
  driver.call(driver.retain_context, &gpu.context, device);
  if (attribute(Driver::kHasMemoryPools) != 0) {
    const CurrentContext current(gpu);
    const Driver::PoolProperties properties{.device = ordinal};
    std::uint64_t threshold = kBytesKept;
    driver.call(driver.create_pool, &gpu.pool, &properties);
    driver.call(driver.set_pool_attribute, gpu.pool, Driver::kReleaseThreshold, &threshold);
  }
  return gpu;
}

}  // namespace

const Driver& Driver::get() {
  // Never destroyed: memory may still be released while the process exits.
  static const Driver* const driver = [] {
    auto found = Library::open("libcuda.so.1");
    if (!found) throw Unavailable("no NVIDIA driver was found (libcuda.so.1)");
    auto* loaded = new Driver{*std::move(found)};
    constexpr const char* kRecordContext = "cuCtxRecordEvent";
    if (loaded->library.has(kRecordContext))
      loaded->record_context.emplace(loaded->library, kRecordContext);
    return loaded;
  }();
  return *driver;
}

void Driver::check(int status, const char* function) const {
  if (status == 0) return;
  const char* text = nullptr;
  if (error_string(status, &text) != 0 || text == nullptr) text = "unknown error";
  throw rules::Error({}, fmt::format("{} failed: {} (CUDA error {})", function, text, status));
}

bool Gpu::is_inherited() const { return process != getpid(); }

const Gpu& Gpu::get(int ordinal) {
  static std::mutex mutex;
  static auto* const gpus = new std::map<int, Gpu>;
  const std::scoped_lock lock(mutex);
  if (!gpus->empty() && gpus->begin()->second.is_inherited()) {
    throw Unavailable(
        "this process was forked after CUDA had started: use the `spawn` start method");
  }
  if (const auto found = gpus->find(ordinal); found != gpus->end()) return found->second;
  const Driver& loaded = Driver::get();
  try {
    loaded.call(loaded.init, 0U);
    return gpus->emplace(ordinal, open(loaded, ordinal)).first->second;
  } catch (const rules::Error& error) {
    throw Unavailable(error.message());
  }
}

CurrentContext::CurrentContext(const Gpu& gpu) : driver_(gpu.driver) {
  driver_->call(driver_->push_context, gpu.context);
}

CurrentContext::~CurrentContext() {
  void* popped = nullptr;
  driver_->pop_context(&popped);
}

}  // namespace shapesat::backend
