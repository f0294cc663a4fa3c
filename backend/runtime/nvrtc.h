// Compiles CUDA source with NVRTC, which needs no GPU.
#pragma once

#include <string>
#include <vector>

#include "backend/runtime/library.h"

namespace shapesat::backend {

/// The newest CUDA Toolkit that is looked for where no driver sets a limit.
inline constexpr int kNewestToolkit = 16;

/// An architecture is a compute capability without its dot: 90 for 9.0.
class Nvrtc {
 public:
  struct Image {
    std::string bytes;
    /// False if it came from the cache.
    bool compiled = false;
  };

  /// Takes a version that is old enough for `architecture`, and none after `major`. Throws
  /// `Unavailable`.
  explicit Nvrtc(int architecture, int major = kNewestToolkit);

  [[nodiscard]] std::string ptx(const std::string& source) const;
  /// What the driver loads: machine code, or PTX if the GPU is newer than NVRTC. Throws
  /// `Unavailable` if it is too old for it.
  [[nodiscard]] Image image(const std::string& source) const;

 private:
  [[nodiscard]] std::string compile(const std::string& source, const std::string& target) const;

  int architecture_;
  Library library_;
  std::string version_;
  std::vector<int> architectures_;
};

}  // namespace shapesat::backend
