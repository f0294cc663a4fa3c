// Square brackets on tensors, tuples and shapes. Errors are put down to the builder's place.
#pragma once

#include <span>

#include "frontend/read/value.h"

namespace shapesat::frontend {

/// One item between square brackets. Unless it is a slice, it has only a `start`.
struct Item {
  bool is_slice = false;
  Value start{};
  Value stop{};
  Value step{};
};

/// With one item, `has_comma` tells `x[t,]` from `x[t]`.
[[nodiscard]] Value subscript(Builder& builder, const Value& base, std::span<const Item> items,
                              bool has_comma = false);

/// `base`, before a dot or a bracket. Python's numbers have neither, and NumPy's are tensors there.
[[nodiscard]] Value as_receiver(Builder& builder, const Value& base);

}  // namespace shapesat::frontend
