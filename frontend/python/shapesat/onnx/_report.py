"""Each output's shape as a formula in the inputs' axes, and the conditions on those."""

from __future__ import annotations

import contextlib
from dataclasses import replace

import onnx

from .._error import Error
from ._axes import Premises
from ._conditions import restated, simplified
from ._graph import present
from ._optimize import opened
from ._sizes import Size, Term


def report(model: onnx.ModelProto, premises: Premises) -> str:
    """For inputs that are not empty and, unless the model then cannot run, fit their names."""
    premises = replace(premises, is_nominal=True)
    with contextlib.suppress(Error):
        return _report(model, replace(premises, trust_names=True))
    return _report(model, premises)


def _report(model: onnx.ModelProto, premises: Premises) -> str:
    with opened(model, premises) as source:
        walker = source.walk(source.graph)
    sizes, graph = walker.sizes, walker.graph

    def is_known(size: Size) -> bool:
        return not isinstance(size, Term) or size.variables.isdisjoint(sizes.unknowns)

    facts = sizes.assumptions
    checks = (check for node in graph.nodes for check in node.checks)
    conditions = restated(sizes, [c for c in checks if isinstance(c, Term) and is_known(c)], facts)

    lines = []
    for info, value in zip(model.graph.output, map(present, graph.result.inputs), strict=True):
        shape = [sizes.settle(size) for size in value.shape or ()]
        shape = simplified(sizes, shape, [*facts, *conditions])
        text = ", ".join(str(size) if is_known(size) else "?" for size in shape)
        lines.append(f"{info.name}: {'unknown rank' if value.shape is None else f'[{text}]'}")
    return "\n".join([*lines, *(f"requires {condition}" for condition in conditions)])
