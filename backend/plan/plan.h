// Prepares a module for one target: its kernels become source code and launches.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>

#include "backend/module.h"
#include "rules/context/simplifier.h"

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
  /// Whether any kernel can report a failure, and whether any `Product` is left.
  bool reports = false;
  bool multiplies = false;
};

[[nodiscard]] Plan make_plan(Module module, rules::Simplifier& simplifier, PlanOptions options);

/// The kernels as one translation unit. For the CPU, `call_<number>` takes a range of items and the
/// addresses of the arguments.
[[nodiscard]] std::string kernel_source(const Plan& plan);

}  // namespace shapesat::backend
