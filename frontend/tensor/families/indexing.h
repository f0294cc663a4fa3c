// The rules for subscripts, which tuples and the merging of slices use too.
#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "frontend/tensor/shape_rules.h"

namespace shapesat::frontend {

/// How many of the operand's axes the items name.
[[nodiscard]] std::size_t axes_indexed(std::span<const Subscript> items);
/// The items with whole slices for the ellipsis and the axes left out. `rank` must suffice.
[[nodiscard]] std::vector<Subscript> expand_subscripts(std::span<const Subscript> items,
                                                       std::size_t rank);

[[nodiscard]] Extents index_shape(Sizes& sizes, const Extents& shape,
                                  std::span<const Subscript> items);
/// The first position that valid `items` read on each axis. It is arbitrary for an empty slice.
[[nodiscard]] std::vector<TermId> first_positions(Sizes& sizes, const Extents& shape,
                                                  std::span<const Subscript> items);

}  // namespace shapesat::frontend
