// A module that is prepared for one target: its kernels have become source code and launches.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>

#include "backend/module.h"

namespace shapesat::backend {

enum class Target : std::uint8_t { Cpu, Cuda };

struct PlanOptions {
  Target target = Target::Cpu;
  /// Leave products of floats to cuBLAS. Otherwise they become kernels too.
  bool blas = false;
};

/// Serves every size. Its steps hold no `Kernel`, and release each buffer after its last use.
struct Plan {
  Target target = Target::Cpu;
  Module module;
  /// The functions, without the support that they need.
  std::string functions{};
  std::size_t kernels = 0;
  /// For CUDA, the device functions that the kernels call.
  std::size_t bodies = 0;
  /// Whether any kernel can report a failure, and whether any `Product` is left.
  bool reports = false;
  bool multiplies = false;
};

}  // namespace shapesat::backend
