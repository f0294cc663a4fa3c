"""Repeats the passes until the graph stops shrinking."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cache, partial

import onnx

from .._arguments import as_literal
from .._error import Error
from . import _freeze, _validate, _visible
from ._axes import Premises
from ._functions import Functions
from ._graph import Graph, Node, Value, named_axes
from ._read import read_model
from ._rebuild import rebuild
from ._sizes import AXIS_LIMIT, list_axes
from ._walk import Walker
from ._write import Writer, copy_fields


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


@dataclass
class Source:
    """A model that has been checked and read."""

    model: onnx.ModelProto
    graph: Graph
    opset: int
    premises: Premises
    functions: Functions

    def walk(self, graph: Graph) -> Walker:
        return Walker(graph, self.opset, self.premises, self.functions)


@contextlib.contextmanager
def opened(model: onnx.ModelProto, premises: Premises) -> Iterator[Source]:
    try:
        _validate.check_text(model)
        opset = _validate.checked_opset(model)
        premises = replace(premises, dims=_checked_dims(model, premises.dims))
        graph = read_model(model)
        _validate.check_nodes(graph, model.ir_version, opset)
        graph.prune()
        yield Source(model, graph, opset, premises, Functions(model, opset))
    except RecursionError:
        raise Error("the model's bodies are nested too deeply for Python's stack") from None


def _originals(graph: Graph, nodes: Iterable[Node]) -> list[Node]:
    """The nodes of `graph` that these stem from. If that would freeze no more, all its nodes."""
    sources = {id(node.source) for node in nodes}
    found = [
        node for node in graph.all_nodes() if not node.is_frozen and id(node.source) in sources
    ]
    return found or graph.nodes


def _shrink(
    source: Source, visible: Callable[[], _visible.Visible], progress: Callable[[str], None]
) -> tuple[Graph, dict[Value, Value], list[str]]:
    """The smallest graph, the types of its values, and notes."""
    graph, frozen, lost = source.graph, list[str](), list[str]()
    # The last pass is dropped, as a second run's first will be: that is why counts are stable.
    while True:
        progress(f"optimizing: {graph.count():,} nodes")
        walker = source.walk(graph)
        first_types = walker.values if graph is source.graph else {}
        if walker.fragile:
            # The passes start over, as an earlier one may have changed the node's operands.
            walker.sizes.close()
            graph, frozen, lost = source.graph, frozen + walker.notes, []
            _freeze.freeze(graph, _originals(graph, walker.fragile), first_types, visible())
            continue
        checking = [node for node in walker.graph.all_nodes() if node.checks]
        rebuild(walker.graph, walker.sizes, walker.constants, source.opset)
        walker.sizes.close()
        walker.graph.prune()
        if walker.graph.count() >= graph.count():
            return graph, walker.values, frozen + lost
        graph = walker.graph
        kept = set(graph.all_nodes())
        for node in (node for node in checking if node not in kept):
            lost += [f"no longer checked: {node} required {check}" for check in node.checks]


def run(
    model: onnx.ModelProto,
    premises: Premises,
    progress: Callable[[str], None] = lambda _: None,
    *,
    annotate: bool = False,
) -> Outcome:
    with opened(model, premises) as source:
        visible = cache(partial(_visible.visible_types, model))
        graph, types, notes = _shrink(source, visible, progress)
        names = _visible.residual_names(graph, visible)
        annotate = annotate or not _visible.would_fuse_more(graph, types, names)
        result = onnx.ModelProto()
        copy_fields(model, result, ("graph",))
        writer = Writer(graph, types, names, source.premises, model.ir_version, annotate)
        writer.write(result.graph)
    return Outcome(result, list(dict.fromkeys(notes)))
