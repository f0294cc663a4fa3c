"""Repeats the passes until the graph stops shrinking."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace

import onnx

from .._arguments import as_literal
from .._error import Error
from . import _validate
from ._axes import Premises
from ._graph import Graph, Value, named_axes, read
from ._operator import Fragile
from ._rebuild import rebuild
from ._sizes import AXIS_LIMIT, list_axes
from ._walk import Walker
from ._write import Writer, copy_fields

#: From this version on, an initializer need not be an input.
_OLDEST_IR_VERSION = 4


@dataclass
class Outcome:
    model: onnx.ModelProto
    #: What the user should know, such as a check that went with the node that made it.
    notes: list[str]


def _checked_dims(model: onnx.ModelProto, given: Mapping[str, object]) -> dict[str, int]:
    axes, dims = named_axes(model.graph.input), {}
    for name, value in given.items():
        if name not in axes:
            raise Error(f"no input has an axis {name!r}. {list_axes(axes)}")
        size = as_literal(value)
        if size is None or isinstance(size, bool) or not 0 <= size < AXIS_LIMIT:
            raise Error(
                f"the size of {name!r} must be an int64 that is not negative, and below 2**31"
            )
        dims[name] = size
    defaults = {tensor.name: tensor.dims for tensor in model.graph.initializer}
    for info in model.graph.input:
        extents = defaults.get(info.name, ())
        for dim, extent in zip(info.type.tensor_type.shape.dim, extents, strict=False):
            if dims.get(dim.dim_param, extent) != extent:
                raise Error(f"'{dim.dim_param}' is {extent} in the default of input '{info.name}'")
    return dims


def _shrink(
    graph: Graph, opset: int, premises: Premises
) -> tuple[Graph, dict[Value, Value], list[str]]:
    """The smallest graph, the types of its values, and notes."""
    notes: list[str] = []
    # The last pass is dropped, as a second run's first will be: that is why counts are stable.
    while True:
        walker = Walker(graph, opset, premises)
        checking = [node for node in walker.graph.all_nodes() if node.checks]
        rebuild(walker.graph, walker.sizes, walker.constants, opset)
        walker.sizes.close()
        walker.graph.prune()
        if walker.graph.count() >= graph.count():
            return graph, walker.values, notes
        graph = walker.graph
        kept = set(graph.all_nodes())
        for node in (node for node in checking if node not in kept):
            notes += [f"no longer checked: {node} required {check}" for check in node.checks]


def run(model: onnx.ModelProto, premises: Premises) -> Outcome:
    try:
        _validate.check_text(model)
        opset = _validate.checked_opset(model)
        return _run(model, opset, replace(premises, dims=_checked_dims(model, premises.dims)))
    except RecursionError:
        raise Error("the model's bodies are nested too deeply for Python's stack") from None


def _run(model: onnx.ModelProto, opset: int, premises: Premises) -> Outcome:
    graph = read(model.graph)
    _validate.check_nodes(graph, model, opset)
    graph.prune()
    try:
        graph, types, notes = _shrink(graph, opset, premises)
    except Fragile as reason:
        types, notes = {}, [f"shapes left as they are: {reason}"]
    result = onnx.ModelProto()
    copy_fields(model, result, ("graph",))
    result.ir_version = max(model.ir_version, _OLDEST_IR_VERSION)
    Writer(graph, types, premises).write(result.graph)
    return Outcome(result, notes)
