// Writes CUDA kernels. Each is an entry that hands its blocks to one or more bodies.
#pragma once

#include "backend/codegen/body_writer.h"

namespace shapesat::backend {

struct CudaBody {
  KernelCode code;
  /// Where this is false, the body that is written with `is_fallback` serves better. Only that of
  /// a kernel with reductions is wrong there.
  TermId suits = kNoTerm;
};

/// The device function `body_<number>`. With `by_columns`, each thread runs whole reductions, and
/// otherwise threads share them.
[[nodiscard]] CudaBody write_cuda_body(BodyWriter& writer, std::size_t number, bool by_columns,
                                       bool is_fallback);

/// `kernel_<number>_32` and `kernel_<number>_64`, which take the number of blocks and then the
/// arguments. The bodies get their blocks one after the other.
[[nodiscard]] KernelCode write_cuda_entry(const Module& module, Terms& terms, std::size_t number,
                                          std::span<const Launch> bodies);

}  // namespace shapesat::backend
