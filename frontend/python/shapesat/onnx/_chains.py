"""Shortens chains of Transpose, of Slice, and of views: Reshape, Squeeze, Unsqueeze and Flatten."""

from __future__ import annotations

from collections.abc import Iterator

from onnx import helper

from ._graph import Constants, Node, Value, present
from ._layout_rules import permutation, slice_bounds
from ._operator import Call, Unknown, set_integers
from ._sizes import Shape, Sizes, product

#: How many views back a tensor of the same shape is looked for.
_LONGEST_CHAIN = 8


def _inner(value: Value | None) -> Node | None:
    """The producer of `value`, if a reader may pass over it. Sizes are the planner's."""
    if value is None or value.producer is None or value.terms is not None or value.is_frozen:
        return None
    return value.producer


def join_transposes(call: Call, is_only_reader: bool) -> None:
    """Makes a Transpose of a Transpose read the first one's operand."""
    node, inner = call.node, _inner(call.node.input(0))
    if inner is None or not node.op == inner.op == "Transpose":
        return
    try:
        first = permutation(Call(inner, call.sizes, call.opset))
        order = [first[axis] for axis in permutation(call)]
    except Unknown:
        return
    if order and (is_only_reader or order == sorted(order)):
        node.inputs, node.attributes = (
            inner.inputs[:],
            {"perm": helper.make_attribute("perm", order)},
        )


def join_slices(call: Call, constants: Constants) -> None:
    """Makes the only reader of a Slice, if that slices other axes, do the work of both."""
    node, inner = call.node, _inner(call.node.input(0))
    if inner is None or not node.op == inner.op == "Slice":
        return
    if any(value and value.tensor is None for value in (*inner.inputs[1:], *node.inputs[1:])):
        return
    try:
        bounds = slice_bounds(Call(inner, call.sizes, call.opset)) + slice_bounds(call)
    except Unknown:
        return
    if not bounds or len({axis for axis, *_ in bounds}) < len(bounds):
        return
    axes, starts, ends, steps = zip(*bounds, strict=True)
    if node.attributes:
        parts = {"axes": axes, "starts": starts, "ends": ends}
        node.inputs = inner.inputs[:]
        node.attributes = {name: helper.make_attribute(name, part) for name, part in parts.items()}
    else:
        node.inputs = [inner.inputs[0], *map(constants.integers, (starts, ends, axes, steps))]


def _viewed(value: Value | None) -> Iterator[Value]:
    """The earlier tensors that have the elements of `value` in the same order, latest first."""
    for _ in range(_LONGEST_CHAIN):
        if (inner := _inner(value)) is None or not inner.is_view:
            return
        value = present(inner.inputs[0])
        yield value


def equal_view(call: Call, shape: Shape) -> Value | None:
    """An earlier tensor that the node, a view with this shape, gives back."""
    for value in _viewed(call.node.input(0)):
        is_alike = value.shape is not None and len(value.shape) == len(shape)
        if is_alike and all(map(call.sizes.same, value.shape or (), shape)):
            return value
    return None


def join_views(call: Call, shape: Shape | None, constants: Constants) -> None:
    """Makes the only reader of a view read that view's operand, if one node can do for both."""
    node, sizes = call.node, call.sizes
    root = next(_viewed(node.input(0)), None)
    if root is None or root.shape is None or _is_attention_mask(node, root):
        return
    if node.is_view and shape is not None:
        target = _constant_target(sizes, root.shape, shape)
        added, dropped = _unit_axes(sizes, root.shape, shape), _unit_axes(sizes, shape, root.shape)
        if axes := added or dropped:
            node.op = "Unsqueeze" if added else "Squeeze"
            node.inputs, node.attributes, node.choices = [root], {}, {}
            set_integers(node, axes, call.opset, constants)
            return
        if target is not None:
            node.op, node.inputs = "Reshape", [root, constants.integers(target)]
            node.attributes, node.choices = {}, {}
            return
    if node.op == "Reshape" and _ignores_extents(call):
        node.inputs[0], node.choices = root, {}


def lift_transpose(call: Call, shape: Shape) -> None:
    """Makes one Transpose of three nodes that merge axes, transpose them and split them again."""
    node, sizes, inner = call.node, call.sizes, _inner(call.node.input(0))
    if node.op != "Reshape" or inner is None or inner.op != "Transpose":
        return
    merged = present(inner.inputs[0])
    root = next(_viewed(merged), None)
    if root is None or root.shape is None or merged.shape is None:
        return
    if (groups := _groups(sizes, root.shape, merged.shape)) is None:
        return
    order = [
        axis for group in permutation(Call(inner, sizes, call.opset)) for axis in groups[group]
    ]
    if len(order) == len(shape) and all(map(sizes.same, (root.shape[i] for i in order), shape)):
        node.op, node.inputs, node.choices, node.is_view = "Transpose", [root], {}, False
        node.attributes = {"perm": helper.make_attribute("perm", order)}


def _groups(sizes: Sizes, split: Shape, merged: Shape) -> list[range] | None:
    """For each axis of `merged`, the axes of `split` that it is made of."""
    groups: list[range] = []
    end = len(split)
    for axis in reversed(range(len(merged))):
        starts = reversed(range(end if axis else min(end, 1)))
        start = next((i for i in starts if sizes.same(product(split[i:end]), merged[axis])), None)
        if start is None:
            return None
        groups.insert(0, range(start, end))
        end = start
    return groups or None


def _is_attention_mask(node: Node, root: Value) -> bool:
    """ONNX Runtime fuses attention only if its mask comes through two Unsqueezes."""
    inner = present(node.input(0)).producer
    is_pair = inner is not None and node.op == inner.op == "Unsqueeze"
    shape = present(node.input(0)).shape or ()
    return is_pair and root.producer is None and len(shape) == 3 and shape[1] == 1


def _ignores_extents(call: Call) -> bool:
    """Whether the Reshape looks at nothing of its operand's shape but the number of elements."""
    target = call.elements(present(call.node.input(1)))
    if target is None:
        return False
    entries = [size for size in target.flat if size != -1]
    if call.node.checks:
        # What the node itself requires of its entries must not count.
        return all(isinstance(size, int) and size > 0 for size in entries)
    if call.node.attribute("allowzero") == 1 and len(entries) == target.size:
        return all(call.sizes.holds(size >= 0) for size in entries)
    return call.sizes.all_positive(entries)


def _unit_axes(sizes: Sizes, short: Shape, long: Shape) -> list[int] | None:
    """The axes of extent 1 that make `long` of `short`."""
    axes: list[int] = []
    for axis, size in enumerate(long):
        place = axis - len(axes)
        if place >= len(short) or not sizes.same(size, short[place]):
            if size != 1:
                return None
            axes.append(axis)
    return axes if len(long) - len(axes) == len(short) else None


def _constant_target(sizes: Sizes, operand: Shape, shape: Shape) -> list[int] | None:
    target = [
        size if isinstance(size, int) and size > 0
        else 0 if axis < len(operand) and sizes.same(size, operand[axis])
        else -1
        for axis, size in enumerate(shape)
    ]  # fmt: skip
    others = [size for size, entry in zip(shape, target, strict=True) if entry != -1]
    is_inferable = len(others) == len(shape) - 1 and sizes.all_positive(others)
    return target if -1 not in target or is_inferable else None
