// The inputs and outputs of `shapesat run`.
#pragma once

#include <map>
#include <span>
#include <string>

#include "shapesat/executable.h"

namespace shapesat::cli {

/// Each argument is `NAME=VALUE`, with an integer, a truth value or the path of a `.npy` file.
[[nodiscard]] std::map<std::string, Tensor> read_inputs(std::span<const std::string> arguments);

/// Writes tensor k to `folder/k.npy`: all of them or none.
void write_outputs(const std::string& folder, std::span<const Tensor> outputs);

/// A number as Python prints it, or a host tensor's type and elements. Of a large tensor only the
/// ends of each axis are shown.
[[nodiscard]] std::string describe(const Tensor& tensor);

}  // namespace shapesat::cli
