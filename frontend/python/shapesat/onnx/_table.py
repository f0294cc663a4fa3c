"""The before and after table."""

from __future__ import annotations

import math
from collections import Counter

import onnx

from ._graph import LONGEST_VECTOR, MEASURES, Graph, Node, Value
from ._read import read_model

#: These make data out of sizes.
_MAKES_DATA = ("Range", "NonZero", "EyeLike", "OneHot", "Loop", "Scan")
#: So do these, if this input holds sizes.
_SIZED_BY = {"ConstantOfShape": 0, "Expand": 1, "Tile": 1}


def _shape_nodes(graph: Graph, kinds: dict[Value, str]) -> int:
    """Counts Shape, Size, and the nodes that take only their results and short constants."""

    def kind(value: Value | None) -> str:
        if value is None or (value.tensor and math.prod(value.tensor.dims) <= LONGEST_VECTOR):
            return "constant"
        return kinds.get(value, "data")

    def result(node: Node, inputs: list[str]) -> str:
        if node.op in MEASURES:
            return "size" if inputs == ["data"] else "rank"
        if "data" in inputs or node.op in _MAKES_DATA:
            return "data"
        if node.op in _SIZED_BY and inputs[_SIZED_BY[node.op]] == "size":
            return "data"
        return next((own for own in ("size", "rank") if own in inputs), "constant")

    count = 0
    for node in graph.nodes:
        count += sum(_shape_nodes(body, kinds) for body in node.bodies.values())
        results = [value for body in node.bodies.values() for value in body.result.inputs]
        own = result(node, [kind(value) for value in (*node.inputs, *results)])
        kinds.update((value, own) for value in node.outputs if value)
        count += own in ("size", "rank")
    return count


def counts(model: onnx.ModelProto) -> Counter[str]:
    graph = read_model(model)
    own = Counter(node.op for node in graph.all_nodes())
    return Counter({**own, "all nodes": own.total(), "shape nodes": _shape_nodes(graph, {})})


def table(before: onnx.ModelProto, after: onnx.ModelProto) -> str:
    """The operators whose count changed, and the totals. Constant nodes are not counted."""
    old, new, totals = counts(before), counts(after), ["shape nodes", "all nodes"]
    changed = sorted(op for op in old | new if old[op] != new[op] and op not in totals)
    rows = [("", "before", "after"), *((k, str(old[k]), str(new[k])) for k in changed + totals)]
    width = max(len(row[0]) for row in rows)
    return "\n".join(f"{name:{width}}{a:>8}{b:>8}" for name, a, b in rows)
