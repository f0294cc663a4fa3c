"""Follows the tensors in a sequence, so that their readers can do without it."""

from __future__ import annotations

import contextlib
from collections.abc import Sequence
from typing import Protocol

import numpy as np

from ._graph import INT64, Constants, Node, Value, present
from ._operator import FIRST_OPSET_WITH_AXES_OPERANDS, Call, Unknown, set_integers, static
from ._sizes import Size

#: The items of a longer sequence are not listed.
_LONGEST = 256


class Walker(Protocol):
    """What these rules need of the pass that calls them."""

    constants: Constants

    def emit(self, node: Node) -> Sequence[Value | None]: ...


def _position(call: Call, index: int, length: int, past_end: int = 0) -> int:
    positions = call.literals(index)
    if len(positions) != 1 or not -length <= positions[0] < length + past_end:
        raise Unknown
    return positions[0]


def read(walker: Walker, call: Call) -> Sequence[Value | None] | None:
    """The output of a node that reads a sequence, if it can be had without the sequence."""
    node, sequence = call.node, call.node.input(0)
    if sequence is None or not (items := sequence.items):
        return None
    if node.op == "SequenceLength":
        return [walker.constants.integers(len(items))]
    if node.op == "ConcatFromSequence" and not node.attribute("new_axis"):
        axis = {"axis": node.attributes["axis"]}
        return walker.emit(Node("Concat", [*items], node.outputs, axis, source=node.source))
    with contextlib.suppress(Unknown):
        if node.op == "SequenceAt":
            return [items[_position(call, 1, len(items))]]
    return None


def describe(walker: Walker, call: Call, output: Value) -> None:
    """Notes what is in `output`, if the node makes a sequence."""
    node, sequence = call.node, call.node.input(0)
    items = sequence.items if sequence else None
    with contextlib.suppress(Unknown):
        if node.op in ("SequenceEmpty", "SequenceConstruct"):
            output.items = [present(value) for value in node.inputs]
        elif node.op == "SequenceInsert" and items is not None and len(items) < _LONGEST:
            place = _position(call, 2, len(items), past_end=1) if call.has(2) else len(items)
            output.items = items[:]
            output.items.insert(place, present(node.input(1)))
        elif node.op == "SplitToSequence":
            _split(walker, call, output)


def _split(walker: Walker, call: Call, output: Value) -> None:
    node, axis = call.node, call.axis(0)
    extents: list[Size | None] = list(call.shape())
    length = extents[axis]
    if not call.has(1):
        extents[axis : axis + 1] = [1] if node.attribute("keepdims", 1) else []
        output.item_type = call.dtype(), extents
        return
    if not node.attribute("keepdims", 1):
        return  # Versions of ONNX Runtime differ on whether that counts beside sizes.
    extents[axis] = None
    output.item_type = call.dtype(), extents

    wanted = call.entries(1)
    parts: Sequence[int] | None = static(tuple(wanted))
    if call.shape(1) == ():
        if not isinstance(length, int) or not parts or not 0 < length <= _LONGEST * parts[0]:
            return
        parts = np.diff([*range(0, length, parts[0]), length]).tolist()
    elif len(call.shape(1)) > 1 or not wanted:
        return
    name = output.name
    axis_attribute = {key: value for key, value in node.attributes.items() if key == "axis"}
    outputs: list[Value | None] = [Value(f"{name}_{i}") for i in range(len(parts or wanted))]
    split = Node("Split", node.inputs[:1], outputs, axis_attribute, source=node.source)
    if parts is not None:
        set_integers(split, parts, call.opset, walker.constants)
    elif call.opset >= FIRST_OPSET_WITH_AXES_OPERANDS and call.dtype(1) == INT64:
        split.inputs.append(node.inputs[1])
    else:
        return
    output.items = [present(item) for item in walker.emit(split)]
