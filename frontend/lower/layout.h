// What compiled code knows of an input's strides. Their values come with each run.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "backend/expr.h"
#include "backend/tensor.h"

namespace shapesat::frontend {

enum class Stride : std::uint8_t { One, Natural, Negative };

/// By axis, or empty for a dense tensor.
using Layout = std::vector<Stride>;
/// Of the inputs that are not dense, by name.
using Layouts = std::map<std::string, Layout, std::less<>>;

[[nodiscard]] Layout layout_of(const backend::Tensor& tensor);

/// A new variable for each stride but those that are 1.
[[nodiscard]] std::vector<rules::TermId> stride_terms(rules::Terms& terms, const Layout& layout);

[[nodiscard]] rules::TermId offset_of(rules::Terms& terms, std::span<const rules::TermId> index,
                                      std::span<const rules::TermId> strides);

}  // namespace shapesat::frontend
