// What the parts of the module `shapesat._core` share. Its interface is in _core.pyi.
#pragma once

#include <nanobind/nanobind.h>

#include <atomic>
#include <functional>
#include <mutex>
#include <optional>
#include <utility>

#include "shapesat/shapesat.h"

namespace shapesat::python {

namespace nb = nanobind;

/// Runs long work without the GIL, one thread at a time, and lets Ctrl-C stop it.
class Worker {
 public:
  /// What the work must watch.
  [[nodiscard]] const std::atomic<bool>* interrupt() const { return &interrupted_; }

  /// After a Ctrl-C, Python's handler runs. If that raises nothing, `work` starts again, so a
  /// result is never one that was cut short.
  void run(const std::function<void()>& work);

  /// `run`, for work that gives a value.
  template <class Work>
  auto compute(const Work& work) {
    std::optional<decltype(work())> result;
    run([&] { result.emplace(work()); });
    return std::move(*result);  // NOLINT(bugprone-unchecked-optional-access)
  }

 private:
  std::mutex mutex_;
  std::atomic<bool> interrupted_ = false;
};

/// A simplifier that Python's threads can share. Use `simplifier` only through `worker`.
struct Engine {
  Engine(Rules rule_files, const Options& wanted);

  Worker worker;
  Rules rules;
  Options options;
  Simplifier simplifier;
};

/// `True`, `False`, or `None` for unknown.
[[nodiscard]] std::optional<bool> to_python(Verdict verdict);

void bind_graph(nb::module_& module);
void bind_executable(nb::module_& module);

}  // namespace shapesat::python
