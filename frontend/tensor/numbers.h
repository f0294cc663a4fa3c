// Python's own numbers, where they fail and NumPy's give an infinity or a NaN.
#pragma once

#include <cstdint>
#include <string_view>

#include "frontend/tensor/program.h"
#include "frontend/tensor/shape_rules.h"

namespace shapesat::frontend {

/// Python divides integers, and compares them with floats, exactly. A run refuses to do either
/// with one that a float cannot hold.
inline constexpr std::int64_t kLargestExactInteger = std::int64_t{1} << 53;
inline constexpr std::string_view kInexactInteger =
    "no float holds an integer beyond 2**53 exactly: write `//`, or `float(...)` to round it";

/// Whether `op` on Python numbers of these dtypes is one of the two.
[[nodiscard]] bool needs_exact_integers(TensorOp op, DType a, DType b);

/// Why `node` can fail when it gives a Python number. Empty if it cannot.
[[nodiscard]] std::string_view python_failure(const Node& node);

/// Whether `node` does so, given the Python numbers `a` and `b` and what NumPy makes of them.
[[nodiscard]] bool fails_in_python(const Node& node, double a, double b, double result);

/// Makes the checks of a node that may give a Python number. What no check on integers can state
/// is left to the run, by `may_fail`.
void check_python_arithmetic(Sizes& sizes, const Program& program, Node& node);

}  // namespace shapesat::frontend
