"""Leaves a fragile node alone, with whatever could tell the runtime more about its operands.

A runtime infers shapes as it loads a model, and refuses a node that they do not fit, even one
that would run or that is never reached. So it must see no more there than it saw before.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping

from ._graph import Graph, Node, Value, declared_extents
from ._visible import Visible


def freeze(
    top: Graph,
    nodes: Iterable[Node],
    inferred: Mapping[Value, Value],
    visible: Visible,
) -> None:
    """Freezes `nodes` and their ancestors, up to the tensors of which no more is inferred."""
    owners = {
        value: node
        for node in top.all_nodes()
        for body in node.bodies.values()
        for value in body.given
    }
    outermost = set(top.nodes)

    def is_plain(value: Value) -> bool:
        known, info = inferred.get(value, value), visible.get(value.name)
        if value.producer not in outermost or info is None or known.shape is None:
            return False
        numbers = [size if isinstance(size, int) else None for size in known.shape]
        is_data = known.tensor is None and known.terms is None and known.ratios is None
        return is_data and numbers == declared_extents(info, {})

    pending = list(nodes)
    while pending:
        if (node := pending.pop()).is_frozen:
            continue
        node.is_frozen = True
        for body in node.bodies.values():
            pending += [*body.nodes, body.result]
        for value in filter(None, node.inputs):
            source = value.producer or owners.get(value)
            if source is not None and not is_plain(value):
                pending.append(source)
