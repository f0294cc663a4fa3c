// The modes of `pad` that repeat the tensor's own items.
#pragma once

#include <span>
#include <string_view>

#include "frontend/read/value.h"

namespace shapesat::frontend {

/// Pads with one `take` for each axis that grows. `widths` is one pair, or one for each axis.
/// Throws `rules::Error` if there is no such `mode`.
[[nodiscard]] Value pad_with_own_items(Builder& builder, NodeId source,
                                       std::span<const TermId> widths, std::string_view mode);

}  // namespace shapesat::frontend
