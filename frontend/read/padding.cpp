#include "frontend/read/padding.h"

#include <algorithm>
#include <array>

#include "frontend/tensor/operators.h"

namespace shapesat::frontend {
namespace {

using rules::Op;

constexpr std::array<std::string_view, 4> kModes{"edge", "reflect", "symmetric", "wrap"};

/// For each of `positions`, which may lie outside an axis of `extent` items, the item it repeats.
NodeId fold_into_axis(Builder& builder, NodeId positions, TermId extent, std::string_view mode) {
  const auto apply = [&](TensorOp op, NodeId a, NodeId b) {
    return builder.build({.op = op, .operands = {a, b}});
  };
  const auto number = [&](std::int64_t extents, std::int64_t more) {
    const TermId multiple = builder.mul(builder.integer(extents), extent);
    return builder.add_scalar(builder.add(multiple, builder.integer(more)));
  };
  if (mode == "wrap") return apply(TensorOp::Mod, positions, number(1, 0));
  if (mode == "edge") {
    const NodeId not_before = apply(TensorOp::Maximum, positions, number(0, 0));
    return apply(TensorOp::Minimum, not_before, number(1, -1));
  }
  // One period goes there and back. With one item to reflect it is 0, and `% 0` gives 0.
  const bool repeats_ends = mode == "symmetric";
  const NodeId there = apply(TensorOp::Mod, positions, number(2, repeats_ends ? 0 : -2));
  const NodeId back = apply(TensorOp::Sub, number(2, repeats_ends ? -1 : -2), there);
  return apply(TensorOp::Minimum, there, back);
}

}  // namespace

Value pad_with_own_items(Builder& builder, NodeId source, std::span<const TermId> widths,
                         std::string_view mode) {
  if (std::ranges::find(kModes, mode) == kModes.end()) {
    reject(builder, "the modes of `pad` are 'constant', 'edge', 'reflect', 'symmetric' and 'wrap'");
  }
  if (!builder[source].type.shape) reject(builder, "this mode needs a known rank: declare one");
  const Extents shape = shape_of(builder[source]);
  builder.blame_operand(source);
  Node constant{.op = TensorOp::Pad, .sizes = {widths.begin(), widths.end()}};
  const Extents padded =
      operator_of(constant.op).shape(builder, constant, std::array{shape, Extents{}});
  NodeId result = source;
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    const TermId unchanged = builder.equal(padded[axis], shape[axis]);
    if (builder.holds(unchanged)) continue;
    builder.blame_operand(source);
    builder.require(builder.either(builder.compare(shape[axis], Op::Gt, 0), unchanged),
                    {"an empty axis has no items to repeat", shape[axis]});
    const TermId start = builder.apply(Op::Neg, widths[2 * axis % widths.size()]);
    const NodeId positions =
        builder.build({.op = TensorOp::Arange,
                       .sizes = {start, builder.add(start, padded[axis]), builder.integer(1)},
                       .dtype = DType::I64});
    const NodeId items = fold_into_axis(builder, positions, shape[axis], mode);
    result = builder.build({.op = TensorOp::Take,
                            .operands = {result, items},
                            .axes = {{static_cast<std::int64_t>(axis)}}});
  }
  return tensor(result);
}

}  // namespace shapesat::frontend
