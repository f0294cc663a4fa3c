"""Refuses models that break the specification. ONNX's own checker refuses some that run."""

from __future__ import annotations

from typing import Any

import onnx

from .._error import Error
from ._graph import STANDARD_DOMAINS, Graph, Node
from ._schemas import is_batched_scan, schema_of

_OLDEST_OPSET = 7


def checked_opset(model: onnx.ModelProto) -> int:
    versions = [entry.version for entry in model.opset_import if entry.domain in STANDARD_DOMAINS]
    if not model.HasField("graph") or not model.opset_import:
        raise Error("invalid model: it has no graph or no opset")
    if model.training_info:
        raise Error("a model with training_info is not supported")
    opset, newest = max(versions, default=_OLDEST_OPSET), onnx.defs.onnx_opset_version()
    if opset < _OLDEST_OPSET:
        raise Error(f"opset {opset} is too old: onnx.version_converter can raise it to 7")
    if opset > newest:
        raise Error(f"opset {opset} is newer than the installed onnx package, which knows {newest}")
    return opset


def check_text(message: Any) -> None:
    """Protobuf gives bytes for a string that is not UTF-8, and refuses to write them back."""
    is_tensor = isinstance(message, onnx.TensorProto)
    fields = _tensor_fields(message) if is_tensor else message.ListFields()
    for field, content in fields:
        if field.type not in (field.TYPE_STRING, field.TYPE_MESSAGE):
            continue
        is_single = isinstance(content, str | bytes) or hasattr(content, "ListFields")
        for item in [content] if is_single else content:
            if isinstance(item, bytes):
                raise Error(f"invalid model: the {field.name} {item[:60]!r} is not UTF-8")
            if not isinstance(item, str):
                check_text(item)


def _tensor_fields(tensor: onnx.TensorProto) -> list[tuple[Any, Any]]:
    """Those that hold text. `ListFields` would copy its weights."""
    fields = tensor.DESCRIPTOR.fields_by_name
    return [(fields[name], getattr(tensor, name)) for name in ("name", "external_data")]


def check_nodes(graph: Graph, ir_version: int, opset: int) -> None:
    context = onnx.checker.C.CheckerContext()
    context.ir_version = max(min(ir_version, onnx.IR_VERSION), 0)
    context.opset_imports = dict.fromkeys(STANDARD_DOMAINS, opset)
    for node in graph.all_nodes():
        schema, fault = schema_of(node.op, opset), None
        if schema is not None and (node.bodies or node.op in _COUNT_FAULTS):
            fault = _attribute_fault(node, schema)
            if not fault and node.op in _COUNT_FAULTS and not is_batched_scan(node.op, opset):
                fault = _COUNT_FAULTS[node.op](node)
        elif schema is not None:
            assert node.source is not None
            try:
                onnx.checker.check_node(node.source, context)
            except (onnx.checker.ValidationError, ValueError) as error:
                fault = str(error).splitlines()[0]
        if fault:
            raise Error(f"invalid model: {node}: {fault}")


def _attribute_fault(node: Node, schema: Any) -> str | None:
    """For a node with bodies, which ONNX cannot check apart from its graph."""
    formals = {name: int(formal.type) for name, formal in schema.attributes.items()}
    bodies = {name for name, kind in formals.items() if kind == onnx.AttributeProto.GRAPH}
    for name in sorted(node.bodies.keys() - bodies):
        return f"it takes no graph '{name}'"
    for name in sorted(bodies - node.bodies.keys()):
        if schema.attributes[name].required:
            return f"it lacks a body, '{name}'"
    for name, attribute in node.attributes.items():
        if attribute.type != formals.get(name, attribute.type):
            return f"'{name}' has the wrong type"
    return None


def _body_fault(node: Node, name: str, inputs: int, outputs: int) -> str | None:
    body = node.bodies[name]
    defaults = {tensor.name for tensor in body.source.initializer}
    if not sum(value.name not in defaults for value in body.inputs) <= inputs <= len(body.inputs):
        return f"the inputs of its {name} must number {inputs}, not {len(body.inputs)}"
    if (found := len(body.result.inputs)) != outputs:
        return f"the outputs of its {name} must number {outputs}, not {found}"
    return None


def _carried_fault(node: Node, carried: int) -> str | None:
    if len(node.outputs) < carried:
        return f"its outputs must number {carried} or more, one for each carried value"
    return None


def _if_fault(node: Node) -> str | None:
    if len(node.inputs) != 1 or node.inputs[0] is None:
        return "it takes one input, the condition"
    faults = (_body_fault(node, name, 0, len(node.outputs)) for name in node.bodies)
    return next(filter(None, faults), None)


def _loop_fault(node: Node) -> str | None:
    if len(node.inputs) < 2 or None in node.inputs[2:]:
        return "it takes a trip count and a condition, which may be '', and then the carried values"
    return _carried_fault(node, len(node.inputs) - 2) or _body_fault(
        node, "body", len(node.inputs), len(node.outputs) + 1
    )


def _scan_fault(node: Node) -> str | None:
    inputs, scanned = len(node.inputs), node.attribute("num_scan_inputs", 0)
    if not 1 <= scanned <= inputs:
        return f"num_scan_inputs must be from 1 to the number of its inputs, not {scanned}"
    fault = _carried_fault(node, inputs - scanned)
    stacked = len(node.outputs) - (inputs - scanned)
    for name, count in (("scan_input_axes", scanned), ("scan_output_axes", stacked)):
        if (found := len(node.attribute(name, range(count)))) != count:
            fault = fault or f"the entries of {name} must number {count}, not {found}"
    return fault or _body_fault(node, "body", inputs, len(node.outputs))


_COUNT_FAULTS = {"If": _if_fault, "Loop": _loop_fault, "Scan": _scan_fault}
