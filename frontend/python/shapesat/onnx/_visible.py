"""What a runtime infers of the original by itself, and what its fusions need of that."""

from __future__ import annotations

import contextlib
import math
from collections.abc import Callable, Container, Mapping
from typing import TypeAlias

import onnx

from ._graph import LONGEST_VECTOR, Graph, Value, present
from ._write import copy_fields

#: Types by the names of their values.
Visible: TypeAlias = Mapping[str, onnx.ValueInfoProto]

_NORMALIZATIONS = ("LayerNormalization", "ReduceMean")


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


def visible_types(model: onnx.ModelProto) -> Visible:
    """What ONNX's own inference sees of the values outside bodies."""
    outline = onnx.ModelProto()
    copy_fields(model, outline, ("graph",))
    _copy_without_weights(model.graph, outline.graph)
    with contextlib.suppress(onnx.shape_inference.InferenceError, onnx.checker.ValidationError):
        outline = onnx.shape_inference.infer_shapes(outline)
    return {info.name: info for info in (*outline.graph.output, *outline.graph.value_info)}


def _normalized_sums(graph: Graph) -> list[list[Value]]:
    operands = (node.input(0) for node in graph.nodes if node.op in _NORMALIZATIONS)
    producers = (value.producer for value in operands if value)
    return [list(map(present, node.inputs)) for node in producers if node and node.op == "Add"]


def would_fuse_more(graph: Graph, inferred: Mapping[Value, Value], fused: Container[Value]) -> bool:
    """Whether all shapes would let the runtime fuse a residual sum beyond those of `fused`.

    Its SkipLayerNormalization is slower on a CPU than the two nodes apart.
    """
    return any(
        a not in fused and all(len(inferred.get(each, each).shape or ()) == 3 for each in (a, b))
        for a, b in _normalized_sums(graph)
    )


def residual_names(graph: Graph, visible: Callable[[], Visible]) -> dict[Value, list[str]]:
    """Names of axes that must be written as the runtime saw them, and not as they are inferred.

    It fuses a sum with its normalization only if the axes of both operands have the same names.
    Those may rest on the names of the inputs, which inference does not believe.
    """
    # ONNX's inference makes up further names, which the runtime does not.
    declared = set(graph.declared_axes())

    def names(value: Value) -> list[str]:
        dims = visible().get(value.name, onnx.ValueInfoProto()).type.tensor_type.shape.dim
        is_known = all(dim.HasField("dim_value") or dim.dim_param in declared for dim in dims)
        return [dim.dim_param for dim in dims if is_known]

    alike = [(a, b) for a, b in _normalized_sums(graph) if any(names(a)) and names(a) == names(b)]
    return {value: names(value) for pair in alike for value in pair}
