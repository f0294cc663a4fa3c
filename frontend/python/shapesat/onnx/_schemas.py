"""What ONNX's own schemas say: element types, and the shapes of operators without a rule here."""

from __future__ import annotations

from functools import cache

import onnx
from onnx import TensorProto, helper

from ._graph import Node
from ._operator import Call, Extents
from ._sizes import Size, Term

#: Equal inputs do not give these equal outputs.
_RANDOM = ("Bernoulli", "Dropout", "Multinomial", "Random")


@cache
def _schema(op: str, opset: int) -> onnx.defs.OpSchema | None:
    try:
        return onnx.defs.get_schema(op, opset)
    except onnx.defs.SchemaError:
        return None


def is_pure(node: Node, opset: int) -> bool:
    return not node.bodies and not node.op.startswith(_RANDOM) and bool(_schema(node.op, opset))


@cache
def _type_sources(op: str, opset: int) -> list[tuple[int, int | None]]:
    """For each output, its only element type or 0, and an input that has its type."""
    schema = _schema(op, opset)
    if schema is None:
        return []
    inputs = [parameter.type_str for parameter in schema.inputs]
    sources = []
    for output in schema.outputs:
        only = [name.removeprefix("tensor(").removesuffix(")").upper() for name in output.types]
        dtype = getattr(TensorProto, only[0], 0) if len(only) == 1 else 0
        sources.append((dtype, inputs.index(output.type_str) if output.type_str in inputs else None))
    return sources


def element_types(call: Call) -> list[int]:
    """Of each output of an operator that has a rule. 0 where it is unknown."""
    node, sources = call.node, _type_sources(call.node.op, call.opset)
    if node.op == "Cast":
        return [node.attribute("to", 0)]
    if node.op == "ConstantOfShape":
        fill = node.attribute("value")
        return [TensorProto.FLOAT if fill is None else fill.data_type]
    types = []
    for index in range(len(node.outputs)):
        dtype, source = sources[min(index, len(sources) - 1)] if sources else (0, None)
        like = None if source is None else node.input(source)
        types.append(dtype or (like.dtype if like else 0))
    if not all(types):
        types = [own or other for own, (other, _) in zip(types, infer(call), strict=True)]
    return types


def infer(call: Call) -> list[tuple[int, Extents | None]]:
    """ONNX's inference for one node. It knows literals, and passes symbols through."""
    node, schema = call.node, _schema(call.node.op, call.opset)
    unknown: list[tuple[int, Extents | None]] = [(0, None)] * len(node.outputs)
    if schema is None or node.bodies or not all(value.dtype for value in node.inputs if value):
        return unknown
    symbols: dict[str, Size] = {}
    types, data = {}, {}
    for index, value in enumerate(node.inputs):
        if value is not None:
            symbols |= {f"s{s.index}": s for s in value.shape or () if isinstance(s, Term)}
            shape = value.shape and [f"s{s.index}" if isinstance(s, Term) else s for s in value.shape]
            types[f"in{index}"] = helper.make_tensor_type_proto(value.dtype, shape)
            if value.tensor is not None and value.array is not None:
                data[f"in{index}"] = value.tensor
    inputs = [f"in{index}" if value else "" for index, value in enumerate(node.inputs)]
    outputs = [f"out{index}" if value else "" for index, value in enumerate(node.outputs)]
    proto = helper.make_node(node.op, inputs, outputs)
    proto.attribute.extend(node.attributes.values())
    try:
        inferred = onnx.shape_inference.infer_node_outputs(
            schema, proto, types, data, opset_imports=[helper.make_opsetid("", call.opset)]
        )
    except (onnx.shape_inference.InferenceError, onnx.checker.ValidationError):
        return unknown
    for index, name in enumerate(outputs):
        tensor = inferred.get(name, onnx.TypeProto()).tensor_type
        extents = [
            dim.dim_value if dim.HasField("dim_value") else symbols.get(dim.dim_param)
            for dim in tensor.shape.dim
        ]
        unknown[index] = (tensor.elem_type, extents if tensor.HasField("shape") else None)
    return unknown
