"""Repeats the passes until the graph stops shrinking."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import onnx

from .._error import Error
from ._graph import Graph, Node, Value, read
from ._operator import Fragile
from ._rebuild import rebuild
from ._schemas import validate
from ._sizes import INT64_MAX
from ._walk import Walker, axis_names
from ._write import Writer, copy_fields

_OLDEST_OPSET = 13
#: From this version on, an initializer need not be an input.
_OLDEST_IR_VERSION = 4


@dataclass
class Outcome:
    model: onnx.ModelProto
    #: What the user should know, such as a check that went with the node that made it.
    notes: list[str]


def _opset(model: onnx.ModelProto) -> int:
    versions = [entry.version for entry in model.opset_import if entry.domain in ("", "ai.onnx")]
    if not model.HasField("graph") or not model.opset_import:
        raise Error("invalid model: it has no graph or no opset")
    if model.training_info:
        raise Error("a model with training_info is not supported")
    opset, newest = max(versions, default=_OLDEST_OPSET), onnx.defs.onnx_opset_version()
    if opset < _OLDEST_OPSET:
        raise Error(f"opset {opset} is too old: onnx.version_converter can raise it to 13")
    if opset > newest:
        raise Error(f"opset {opset} is newer than the installed onnx package, which knows {newest}")
    return opset


def _check_dims(model: onnx.ModelProto, dims: Mapping[str, int]) -> None:
    axes = axis_names(model.graph)
    for name, size in dims.items():
        if name not in axes:
            known = ", ".join(axes) or "none"
            raise Error(f"no input has an axis '{name}'. The dynamic axes are: {known}")
        if type(size) is not int or not 0 <= size <= INT64_MAX:
            raise Error(f"the size of '{name}' must be an int64 that is not negative, not {size!r}")
    defaults = {tensor.name: tensor.dims for tensor in model.graph.initializer}
    for info in model.graph.input:
        extents = defaults.get(info.name, ())
        for dim, extent in zip(info.type.tensor_type.shape.dim, extents, strict=False):
            if dims.get(dim.dim_param, extent) != extent:
                raise Error(f"'{dim.dim_param}' is {extent} in the default of input '{info.name}'")


def _nodes(graph: Graph) -> list[Node]:
    return [node for part in graph.graphs() for node in part.nodes]


def _shrink(
    graph: Graph, opset: int, assume: Sequence[str], dims: Mapping[str, int]
) -> tuple[Graph, dict[Value, Value], list[str]]:
    """The smallest graph, the types of its values, and notes."""
    notes: list[str] = []
    # The last pass is dropped, as a second run's first will be: that is why counts are stable.
    while True:
        walker = Walker(graph, opset, assume, dims)
        checking = [node for node in _nodes(walker.graph) if node.checks]
        rebuild(walker.graph, walker.sizes, walker.constants, opset)
        walker.graph.prune()
        if walker.graph.count() >= graph.count():
            return graph, walker.values, notes
        graph = walker.graph
        kept = set(_nodes(graph))
        for node in (node for node in checking if node not in kept):
            notes += [f"no longer checked: {node} required {check}" for check in node.checks]


def run(model: onnx.ModelProto, assume: Sequence[str], dims: Mapping[str, int]) -> Outcome:
    opset = _opset(model)
    _check_dims(model, dims)
    graph = read(model.graph)
    validate(graph, model, opset)
    graph.prune()
    try:
        graph, types, notes = _shrink(graph, opset, assume, dims)
    except Fragile as reason:
        types, notes = {}, [f"shapes left as they are: {reason}"]
    result = onnx.ModelProto()
    copy_fields(model, result, ("graph",))
    result.ir_version = max(model.ir_version, _OLDEST_IR_VERSION)
    Writer(graph, types, dims).write(result.graph)
    return Outcome(result, notes)
