// Compiled programs, and the tensors that they take and give.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "shapesat/program.h"

namespace shapesat {

enum class Target : std::uint8_t { Cuda, Ptx, Cpp };

/// `Auto` is where the inputs lie, or a GPU for much work on few bytes. `Interpreter` is the slow
/// reference, and needs no compiler.
enum class Device : std::uint8_t { Auto, Cpu, Cuda, Interpreter };

/// A `Bool` is one byte that holds 0 or 1.
enum class DType : std::uint8_t { Bool, U8, I32, I64, F16, BF16, F32, F64 };

/// An integer is an `I64` of rank 0.
struct Tensor {
  DType dtype = DType::I64;
  std::vector<std::int64_t> shape{};
  /// Its deleter may do nothing, if the caller keeps the memory alive.
  std::shared_ptr<void> data{};
  /// The CUDA device that holds `data`, if any.
  std::optional<int> gpu{};
  /// In elements. Empty for row-major order without gaps, which every output has.
  std::vector<std::int64_t> strides{};
  /// Whether an output is a number of the program, such as `x.shape[0]`, and no tensor.
  bool is_number = false;

  [[nodiscard]] static Tensor integer(std::int64_t value) {
    return {.data = std::make_shared<std::int64_t>(value)};
  }
};

struct RunOptions {
  /// The `cudaStream_t` that takes the work on a GPU.
  void* stream = nullptr;
  /// If set, it gives the memory for outputs and temporaries, where the inputs lie and aligned to
  /// 16 bytes. Memory on a GPU is dropped while work on `stream` may still use it.
  std::function<std::shared_ptr<void>(std::size_t bytes)> allocate{};
};

/// A program that is compiled when it first runs, once for inputs of every size. Use it from one
/// thread at a time.
class SHAPESAT_API Executable {
 public:
  Executable(Executable&&) noexcept;
  Executable& operator=(Executable&&) noexcept;
  ~Executable();

  /// Dims that the tensors' shapes imply can be left out. Throws `Error` if the program rejects
  /// the inputs.
  [[nodiscard]] std::vector<Tensor> run(const std::map<std::string, Tensor>& inputs,
                                        const RunOptions& options = {});
  /// What the user should know about the last run, such as that there was no GPU for it.
  [[nodiscard]] std::vector<std::string> notes() const;
  /// The last run's device, kernels and times, for people to read.
  [[nodiscard]] std::string statistics() const;

 private:
  friend class Simplifier;
  struct State;
  explicit Executable(std::unique_ptr<State> state);
  std::unique_ptr<State> state_;
};

}  // namespace shapesat
