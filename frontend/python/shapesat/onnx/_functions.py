"""The model's own functions, as the graph that one call runs."""

from __future__ import annotations

from collections.abc import Container, Mapping

import onnx
from onnx import AttributeProto

from .._error import Error
from ._graph import STANDARD_DOMAINS, Graph, Node
from ._read import operator_name, read
from ._schemas import schema_of
from ._validate import check_nodes


def _bind(
    graph: onnx.GraphProto, given: Mapping[str, AttributeProto], absent: Container[str]
) -> None:
    """Puts in the attributes of a call, and leaves out the operands that it does not pass."""
    for node in graph.node:
        node.input[:] = ["" if name in absent else name for name in node.input]
        for attribute in list(node.attribute):
            name, reference = attribute.name, attribute.ref_attr_name
            if reference in given:
                attribute.CopyFrom(given[reference])
                attribute.name = name
            elif reference:
                node.attribute.remove(attribute)
            elif attribute.HasField("g"):
                _bind(attribute.g, given, absent)


class Functions:
    def __init__(self, model: onnx.ModelProto, opset: int) -> None:
        self._ir_version, self._opset = model.ir_version, opset
        self._functions = {
            (name, function.overload): function
            for function in model.functions
            if not schema_of(name := operator_name(function.domain, function.name), opset)
        }
        self._bodies: dict[tuple[object, ...], Graph | None] = {}

    def body(self, node: Node) -> Graph | None:
        """None unless `node` calls a function that can be read. Its inputs are those passed."""
        overload = "" if node.source is None else node.source.overload
        if (function := self._functions.get((node.op, overload))) is None or node.bodies:
            return None
        passed = tuple(value is not None for value in node.inputs)
        key = (
            node.op,
            overload,
            passed,
            *(a.SerializeToString() for a in node.attributes.values()),
        )
        if key not in self._bodies:
            self._bodies[key] = self._instance(function, node)
        return self._bodies[key]

    def _instance(self, function: onnx.FunctionProto, node: Node) -> Graph | None:
        versions = {
            entry.version for entry in function.opset_import if entry.domain in STANDARD_DOMAINS
        }
        if len(node.inputs) > len(function.input) or len(node.outputs) > len(function.output):
            return None
        # ONNX Runtime reads the nodes at the model's opset, which must then mean the same.
        if any(
            _since(inner.op_type, version) != _since(inner.op_type, self._opset)
            for version in versions - {self._opset}
            for inner in function.node
        ):
            return None
        names = [name for name, value in zip(function.input, node.inputs, strict=False) if value]
        source = onnx.GraphProto(
            node=function.node,
            input=[onnx.ValueInfoProto(name=name) for name in names],
            output=[
                onnx.ValueInfoProto(name=name) for name in function.output[: len(node.outputs)]
            ],
        )
        defaults = {attribute.name: attribute for attribute in function.attribute_proto}
        _bind(source, defaults | node.attributes, set(function.input) - set(names))
        try:
            graph = read(source)
            check_nodes(graph, self._ir_version, self._opset)
        except Error:
            return None
        graph.prune()
        return graph


def _since(op: str, opset: int) -> int | None:
    schema = schema_of(op, opset)
    return None if schema is None else schema.since_version
