#include "frontend/python/binding/worker.h"

#include <nanobind/nanobind.h>
#include <pthread.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <chrono>
#include <csignal>
#include <cstddef>
#include <cstdint>
#include <future>
#include <stdexcept>
#include <system_error>

namespace shapesat::python {
namespace {

/// What Linux gives a main thread, and so what the core's limits are set for.
constexpr std::size_t kLargeStack = std::size_t{8} << 20U;
/// The caller's own frames may have used the rest of such a stack.
constexpr std::size_t kEnoughStack = std::size_t{7} << 20U;
/// How long a thread waits for its turn before it looks for a Ctrl-C.
constexpr std::chrono::milliseconds kPatience{50};

/// While it lives, Ctrl-C sets a flag and then goes on to Python's own handler. As in Python, only
/// the main thread is interrupted, so at most one of these is active.
class InterruptScope {
 public:
  explicit InterruptScope(std::atomic<bool>& flag) {
    // The wheel's glibc has no gettid().
    if (syscall(SYS_gettid) != getpid() || sigaction(SIGINT, nullptr, &previous_) != 0) return;
    const auto handler = previous_.sa_handler;
    if ((previous_.sa_flags & SA_SIGINFO) != 0 || handler == SIG_DFL || handler == SIG_IGN) return;
    flag_ = &flag;
    struct sigaction action = previous_;
    action.sa_handler = on_interrupt;
    is_active_ = sigaction(SIGINT, &action, nullptr) == 0;
  }
  InterruptScope(const InterruptScope&) = delete;
  InterruptScope& operator=(const InterruptScope&) = delete;
  ~InterruptScope() {
    if (!is_active_) return;
    sigaction(SIGINT, &previous_, nullptr);
    flag_ = nullptr;
  }

 private:
  static void on_interrupt(int signal) {
    previous_.sa_handler(signal);
    if (std::atomic<bool>* flag = flag_) *flag = true;
  }

  static inline struct sigaction previous_{};
  static inline std::atomic<std::atomic<bool>*> flag_ = nullptr;
  bool is_active_ = false;
};

/// The lowest address of this thread's stack, or the highest of all if that is not known.
std::uintptr_t stack_end() {
  pthread_attr_t attributes;
  if (pthread_getattr_np(pthread_self(), &attributes) != 0) return UINTPTR_MAX;
  void* end = nullptr;
  std::size_t size = 0;
  pthread_attr_getstack(&attributes, &end, &size);
  pthread_attr_destroy(&attributes);
  return reinterpret_cast<std::uintptr_t>(end);
}

/// While the interpreter ends, Python before 3.14 unwinds a daemon thread that asks for the GIL.
/// C++ frames would turn that into an abort, so the thread sleeps until the process is gone.
void take_gil(PyThreadState* thread) {
  try {
    PyEval_RestoreThread(thread);
  } catch (...) {
    while (true) pause();
  }
}

}  // namespace

bool has_large_stack() {
  thread_local const std::uintptr_t end = stack_end();
  const auto here = reinterpret_cast<std::uintptr_t>(__builtin_frame_address(0));
  return here > end && here - end >= kEnoughStack;
}

void run_with_large_stack(const std::function<void()>& work) {
  if (has_large_stack()) {
    work();
    return;
  }
  using Task = std::packaged_task<void()>;
  Task task(work);
  const auto start = [](void* started) -> void* {
    (*static_cast<Task*>(started))();
    return nullptr;
  };
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, kLargeStack);
  pthread_t thread{};
  const int error = pthread_create(&thread, &attributes, start, &task);
  pthread_attr_destroy(&attributes);
  if (error != 0) throw std::system_error(error, std::generic_category(), "cannot start a thread");
  pthread_join(thread, nullptr);
  task.get_future().get();
}

Worker::Attempt Worker::attempt(const std::function<void()>& work) {
  const std::unique_lock turn(mutex_, kPatience);
  if (!turn) return {};
  process_ = getpid();
  std::exception_ptr failure;
  try {
    const InterruptScope scope(interrupted_);
    run_with_large_stack(work);
  } catch (...) {
    failure = std::current_exception();
  }
  return {.is_final = !interrupted_.exchange(false), .failure = failure};
}

void Worker::run(const std::function<void()>& work) {
  while (true) {
    PyThreadState* const thread = PyEval_SaveThread();
    const Attempt outcome = attempt(work);
    take_gil(thread);
    if (outcome.is_final) {
      if (outcome.failure) std::rethrow_exception(outcome.failure);
      return;
    }
    if (PyErr_CheckSignals() != 0) throw nanobind::python_error();
    if (process_ != getpid()) {
      throw std::runtime_error(
          "another thread was using this object when the process forked; make a new one");
    }
  }
}

}  // namespace shapesat::python
