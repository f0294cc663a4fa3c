#include "backend/runtime/event.h"

namespace shapesat::backend {

Event::Event(const Gpu& gpu) : gpu_(&gpu) {
  const CurrentContext current(gpu);
  gpu.driver->call(gpu.driver->create_event, &handle_, Driver::kWithoutTiming);
}

Event::Event(int ordinal, void* stream) : Event(Gpu::get(ordinal)) {
  const CurrentContext current(*gpu_);
  gpu_->driver->call(gpu_->driver->record_event, handle_, stream);
}

Event::~Event() {
  release_in(*gpu_, [this](const Driver& driver) { driver.destroy_event(handle_); });
}

bool Event::is_done() const {
  if (gpu_->is_inherited()) return true;
  const CurrentContext current(*gpu_);
  const int status = gpu_->driver->query_event(handle_);
  if (status != Driver::kNotReady) gpu_->driver->check(status, gpu_->driver->query_event.name());
  return status == 0;
}

void Event::wait() const {
  if (is_done()) return;
  const CurrentContext current(*gpu_);
  gpu_->driver->call(gpu_->driver->synchronize_event, handle_);
}

void Event::precede(void* stream) const {
  const CurrentContext current(*gpu_);
  gpu_->driver->call(gpu_->driver->wait_for_event, stream, handle_, 0U);
}

void free_after_all_streams(const Gpu& gpu, void* memory) noexcept {
  release_in(gpu, [&](const Driver& driver) {
    void* event = nullptr;
    const bool is_ordered = gpu.pool != nullptr && driver.record_context &&
                            driver.create_event(&event, Driver::kWithoutTiming) == 0 &&
                            (*driver.record_context)(gpu.context, event) == 0 &&
                            driver.wait_for_event(nullptr, event, 0) == 0;
    if (event != nullptr) driver.destroy_event(event);
    if (is_ordered) return driver.free_async(memory, nullptr);
    driver.synchronize_context();
    return driver.free(memory);
  });
}

}  // namespace shapesat::backend
