// NumPy's `.npy` files. Every failure is a `rules::Error` that names the file.
#pragma once

#include <filesystem>
#include <iosfwd>
#include <span>
#include <string>

#include "backend/tensor.h"

namespace shapesat::backend {

/// Reads versions 1 to 3, in C or Fortran order and either byte order. A header that claims more
/// or less data than follows it is refused, in a file before anything is allocated.
[[nodiscard]] Tensor read_npy(const std::filesystem::path& path);
/// The same from any stream, a pipe included. Errors call it `name`.
[[nodiscard]] Tensor read_npy(std::istream& stream, const std::string& name);

/// Writes host tensor k to `folder/k.npy`, creating the folder. It writes all or none.
void write_npy_folder(const std::filesystem::path& folder, std::span<const Tensor> tensors);

}  // namespace shapesat::backend
