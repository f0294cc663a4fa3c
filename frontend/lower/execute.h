// Turns an optimized program into code, or runs it. Every failure is a `rules::Error`.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "backend/runtime/runner.h"
#include "frontend/interpret/bind.h"
#include "frontend/tensor/program.h"
#include "rules/context/simplifier.h"

namespace shapesat::frontend {

enum class EmitTarget : std::uint8_t { Cuda, Ptx, Cpp };

/// Self-contained code. A scalar program becomes a function, and a kernel that calls it on arrays.
/// `simplifier` works on the kernels' indices.
[[nodiscard]] std::string emit(const Program& program, rules::Simplifier& simplifier,
                               EmitTarget target);

enum class DeviceChoice : std::uint8_t { Auto, Cpu, Cuda };

struct RunOptions {
  /// The `CUstream` on which the work is queued.
  void* stream = nullptr;
  /// Leave tensor outputs on the GPU if the program runs there. The run then waits for the stream
  /// only if it must hear from the GPU: about a gather's indices, or a condition on data.
  bool keep_on_gpu = false;
  /// Setting this flag stops the run between two steps, or two pieces of a kernel on the CPU.
  const std::atomic<bool>* interrupt = nullptr;
  /// If not empty, it gives the memory of a compiled run that takes place where the inputs lie.
  backend::Allocator allocator{};
};

struct RunStatistics {
  /// `cpu`, `cuda(0)` or `interpreter`.
  std::string device;
  /// The kernels that the program has, and how many launches this run made.
  std::size_t kernels = 0;
  std::size_t launches = 0;
  /// How often this run started a compiler.
  std::size_t compilations = 0;
  /// Lowering and compiling, or loading from the cache. Only a first run does that.
  double compile_seconds = 0;
  double run_seconds = 0;
};

/// One `name: value` a line.
[[nodiscard]] std::string to_string(const RunStatistics& statistics);

struct RunResult {
  /// A scalar is an `i64` or a `bool` of rank 0, on the host.
  std::vector<backend::Tensor> outputs;
  /// For standard error: why the program did not run where the user might expect.
  std::vector<std::string> notes;
  RunStatistics statistics;
};

/// A program that is compiled when it first runs, once for all sizes. Threads may share it; their
/// runs take turns.
class Executable {
 public:
  /// `simplifier` works on the kernels' indices. `Auto` takes the device that the program declares,
  /// or the one that holds the arguments, and sends host arrays to a GPU only for much work.
  Executable(Program program, rules::Simplifier simplifier, DeviceChoice choice);
  Executable(Executable&&) noexcept;
  Executable& operator=(Executable&&) noexcept;
  ~Executable();

  /// Tensors may be borrowed, have strides and lie on the GPU; none is written to, and no output
  /// shares their memory. If the program is scalar, any of its scalars may be given as an array of
  /// one common length: it then runs for each element.
  [[nodiscard]] RunResult run(const Arguments& arguments, const RunOptions& options = {});

 private:
  class State;
  std::unique_ptr<State> state_;
};

}  // namespace shapesat::frontend
