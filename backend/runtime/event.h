// Orders work between CUDA streams, without making the host wait.
#pragma once

#include "backend/runtime/driver.h"

namespace shapesat::backend {

/// The work that a stream held when this was made. Every failure is a `rules::Error`.
class Event {
 public:
  Event(int ordinal, void* stream);
  Event(const Event&) = delete;
  Event& operator=(const Event&) = delete;
  ~Event();

  /// In a forked process it is, as there is nothing to wait for.
  [[nodiscard]] bool is_done() const;
  void wait() const;
  /// What `stream` gets from now on runs after it.
  void precede(void* stream) const;

 private:
  explicit Event(const Gpu& gpu);

  const Gpu* gpu_;
  void* handle_ = nullptr;
};

/// Frees memory after all the work that any stream holds now. It needs no stream of the caller's,
/// which may be gone.
void free_after_all_streams(const Gpu& gpu, void* memory) noexcept;

}  // namespace shapesat::backend
