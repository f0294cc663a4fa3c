"""Inference through If, Loop and Scan."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Protocol

from ._graph import BOOL, INT64, Extents, Graph, Node, Value, declared_extents, present
from ._operator import Call, resolve_axis
from ._schemas import is_batched_scan
from ._sizes import Size, Sizes, Term

#: In bodies nested deeper, no carried extent is tried as an invariant: each try walks the body.
_DEEPEST_SEARCH = 3


class Walker(Protocol):
    """What these rules need of the pass that calls them."""

    sizes: Sizes

    def typed(self, dtype: int, extents: Extents | None) -> Value: ...
    def body(self, graph: Graph, inputs: Sequence[Value]) -> Graph: ...
    def leave_alone(self, old: Node, why: str) -> None: ...


def _only_element(call: Call, value: Value | None) -> Size | None:
    elements = None if value is None else call.elements(value)
    return None if elements is None or elements.size != 1 else elements.item()


def decided_branch(call: Call, old: Node) -> Graph | None:
    """The branch that an If is proved to take."""
    condition = _only_element(call, call.node.input(0)) if old.op == "If" else None
    if condition is None or any(body.given for body in old.bodies.values()):
        return None
    if call.sizes.holds(condition):
        return old.bodies["then_branch"]
    return (
        old.bodies["else_branch"] if call.sizes.holds(call.sizes.apply("not", condition)) else None
    )


def walk_opaque(walker: Walker, node: Node, old: Node) -> list[Value]:
    """Walks the bodies knowing nothing of their inputs."""
    node.bodies = {
        name: walker.body(body, [Value()] * len(body.inputs)) for name, body in old.bodies.items()
    }
    return [Value()] * len(old.outputs)


def walk_bodies(walker: Walker, call: Call, old: Node) -> list[Value]:
    """Gives the node its new bodies, and returns the types of its outputs."""
    if old.op == "If":
        return _if(walker, call, old)
    if old.op == "Loop":
        return _loop(walker, call, old)
    if old.op == "Scan" and not is_batched_scan(old.op, call.opset):
        return _scan(walker, call, old)
    return walk_opaque(walker, call.node, old)


def _outputs(graph: Graph) -> list[Value]:
    return [present(value) for value in graph.result.inputs]


def _outer(sizes: Sizes, size: Size, since: int) -> Size | None:
    """`size`, unless it names a symbol that a body made: the first `since` are older."""
    is_local = isinstance(size, Term) and not size.variables.isdisjoint(sizes.unknowns[since:])
    return None if is_local else size


def _if(walker: Walker, call: Call, old: Node) -> list[Value]:
    sizes, node, since = call.sizes, call.node, len(call.sizes.unknowns)
    condition = _only_element(call, node.input(0))
    walk_opaque(walker, node, old)

    def join(a: Size, b: Size) -> Size | None:
        if sizes.same(a, b):
            return a
        return (
            None if condition is None else _outer(sizes, sizes.apply("if", condition, a, b), since)
        )

    types = []
    then, otherwise = _outputs(node.bodies["then_branch"]), _outputs(node.bodies["else_branch"])
    for a, b in zip(then, otherwise, strict=True):
        if a.shape is None or b.shape is None or len(a.shape) != len(b.shape):
            types.append(Value(dtype=a.dtype))
        else:
            types.append(walker.typed(a.dtype, list(map(join, a.shape, b.shape))))
    return types


def _fixed_point(
    walker: Walker,
    call: Call,
    old: Node,
    before: list[Value],
    start: list[Value],
    after: list[Value],
) -> list[Value]:
    """The types of the carried values after any number of passes, none included.

    The body's inputs are `before`, the carried values and `after`. An extent is kept only if a pass
    is proved to keep it, given the others that are kept.
    """
    sizes, first = call.sizes, 1 if before else 0
    shapes: list[list[Size | None] | None] = [
        None if value.shape is None or len(call.node.scope) > _DEEPEST_SEARCH else list(value.shape)
        for value in start
    ]

    def carried() -> list[Value]:
        return [walker.typed(v.dtype, shape) for v, shape in zip(start, shapes, strict=True)]

    while True:
        body = walker.body(old.bodies["body"], [*before, *carried(), *after])
        widened = [
            [
                a if a is not None and sizes.same(a, b) else None
                for a, b in zip(shape, v.shape, strict=True)
            ]
            if shape is not None and v.shape is not None and len(shape) == len(v.shape)
            else None
            for shape, v in zip(shapes, _outputs(body)[first : first + len(start)], strict=True)
        ]
        if widened == shapes:
            call.node.bodies = {"body": body}
            return carried()
        shapes = widened


def _stacked(walker: Walker, item: Value, count: Size | None, axis: int, since: int) -> Value:
    if item.shape is None:
        return Value(dtype=item.dtype)
    extents = [_outer(walker.sizes, size, since) for size in item.shape]
    extents.insert(resolve_axis(axis, len(extents) + 1), count)
    return walker.typed(item.dtype, extents)


def _loop(walker: Walker, call: Call, old: Node) -> list[Value]:
    sizes, node, since = call.sizes, call.node, len(call.sizes.unknowns)
    start = [present(value) for value in node.inputs[2:]]
    # The counter has the rank that the body declares. The condition has what a pass gave it.
    declared = declared_extents(old.bodies["body"].source.input[0], {})
    before = [Value(dtype=INT64, shape=() if declared == [] else None), Value(dtype=BOOL)]
    types = _fixed_point(walker, call, old, before, start, [])

    body, trips = node.bodies["body"], _only_element(call, node.input(0))
    goes_on, *outputs = _outputs(body)
    starts = not call.has(1) or _only_element(call, node.input(1)) is True
    runs = starts and (not call.has(0) or (trips is not None and sizes.holds(trips > 0)))
    is_counted = goes_on is body.inputs[1] or _only_element(call, goes_on) is True
    for item, info in zip(outputs[len(start) :], body.source.output[1 + len(start) :], strict=True):
        # Without a pass, ONNX Runtime gives a scan output the shape that it has inferred.
        numbers = [size if isinstance(size, int) else None for size in item.shape or ()]
        if runs or item.shape is None:
            types.append(_stacked(walker, item, trips if is_counted else None, 0, since))
        elif numbers == declared_extents(info, {}):
            is_known = is_counted and starts and trips is not None
            count = sizes.apply("max", trips, 0) if is_known else None
            types.append(walker.typed(item.dtype, [count, *numbers]))
        else:
            walker.leave_alone(
                old, "it may make no pass, and does not declare its scan output's shape"
            )
            types.append(Value(dtype=item.dtype))
    return types


def _scan(walker: Walker, call: Call, old: Node) -> list[Value]:
    sizes, node, since = call.sizes, call.node, len(call.sizes.unknowns)
    inputs, count = [present(value) for value in node.inputs], node.attribute("num_scan_inputs", 0)
    start, scanned = inputs[:-count], inputs[-count:]
    length: Size | None = None
    items = []
    for value, axis in zip(scanned, node.attribute("scan_input_axes", [0] * count), strict=True):
        if value.shape is None:
            items.append(Value(dtype=value.dtype))
            continue
        extents = list(value.shape)
        length = extents.pop(resolve_axis(axis, len(extents)))
        items.append(walker.typed(value.dtype, extents))
    types = _fixed_point(walker, call, old, [], start, items)

    stacked = _outputs(node.bodies["body"])[len(start) :]
    axes: Sequence[int] = node.attribute("scan_output_axes", [0] * len(stacked))
    for item, axis in zip(stacked, axes, strict=True):
        if item.shape is not None and (length is None or not sizes.holds(length > 0)):
            # Without a pass, an item's extents are up to the runtime.
            item = walker.typed(item.dtype, [None] * len(item.shape))
        types.append(_stacked(walker, item, length, axis, since))
    return types
