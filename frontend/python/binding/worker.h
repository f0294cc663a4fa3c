// Runs the core's work safely from any of Python's threads.
#pragma once

#include <unistd.h>

#include <atomic>
#include <exception>
#include <functional>
#include <mutex>
#include <optional>
#include <utility>

namespace shapesat::python {

/// Whether this thread has the stack left that the core's limits on nesting allow for.
[[nodiscard]] bool has_large_stack();

/// Runs `work` and waits for it, on another thread if this one lacks a large stack. `work` must not
/// touch Python's objects.
void run_with_large_stack(const std::function<void()>& work);

/// Has `run` call `work`, and gives the value of that.
template <class Run, class Work>
auto value_of(const Run& run, const Work& work) {
  std::optional<decltype(work())> result;
  run([&] { result.emplace(work()); });
  return std::move(*result);  // NOLINT(bugprone-unchecked-optional-access)
}

template <class Work>
auto with_large_stack(const Work& work) {
  return has_large_stack() ? work() : value_of(run_with_large_stack, work);
}

/// Runs long work without the GIL, one thread at a time, and lets Ctrl-C stop it.
class Worker {
 public:
  /// What the work must watch.
  [[nodiscard]] const std::atomic<bool>* interrupt() const { return &interrupted_; }

  /// After a Ctrl-C, Python's handler runs. If that raises nothing, `work` starts again, so a
  /// result is never one that was cut short.
  template <class Work>
  auto compute(const Work& work) {
    return value_of([this](const std::function<void()>& step) { run(step); }, work);
  }

 private:
  struct Attempt {
    /// False if it was interrupted, or if its turn has not come.
    bool is_final = false;
    std::exception_ptr failure{};
  };

  void run(const std::function<void()>& work);
  Attempt attempt(const std::function<void()>& work);

  std::timed_mutex mutex_;
  /// The process that last took the mutex.
  std::atomic<pid_t> process_ = getpid();
  std::atomic<bool> interrupted_ = false;
};

}  // namespace shapesat::python
