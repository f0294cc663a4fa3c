"""Leaves a fragile node alone, with whatever could tell the runtime more about its operands.

A runtime infers shapes as it loads a model, and refuses a node that they do not fit, even one
that would run or that is never reached. So it must see no more there than it saw before.
"""

from __future__ import annotations

import contextlib
import math
from collections.abc import Iterable, Mapping

import onnx

from ._graph import LONGEST_VECTOR, Graph, Node, Value, declared_extents
from ._write import copy_fields


def _copy_without_weights(source: onnx.GraphProto, target: onnx.GraphProto) -> None:
    def copy(tensor: onnx.TensorProto, into: onnx.TensorProto) -> None:
        if math.prod(tensor.dims) <= LONGEST_VECTOR:
            into.CopyFrom(tensor)
        else:
            into.name, into.data_type, into.dims[:] = tensor.name, tensor.data_type, tensor.dims
            into.data_location = onnx.TensorProto.EXTERNAL

    copy_fields(source, target, ("node", "initializer"))
    for tensor in source.initializer:
        copy(tensor, target.initializer.add())
    for node in source.node:
        copy_fields(node, own := target.node.add(), ("attribute",))
        for attribute in node.attribute:
            copy_fields(attribute, part := own.attribute.add(), ("t", "g"))
            if attribute.HasField("t"):
                copy(attribute.t, part.t)
            if attribute.HasField("g"):
                _copy_without_weights(attribute.g, part.g)


def visible_types(model: onnx.ModelProto) -> dict[str, onnx.ValueInfoProto]:
    """What ONNX's own inference sees of the values outside bodies."""
    outline = onnx.ModelProto()
    copy_fields(model, outline, ("graph",))
    _copy_without_weights(model.graph, outline.graph)
    with contextlib.suppress(onnx.shape_inference.InferenceError, onnx.checker.ValidationError):
        outline = onnx.shape_inference.infer_shapes(outline)
    return {info.name: info for info in (*outline.graph.output, *outline.graph.value_info)}


def freeze(
    top: Graph,
    nodes: Iterable[Node],
    inferred: Mapping[Value, Value],
    visible: Mapping[str, onnx.ValueInfoProto],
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
