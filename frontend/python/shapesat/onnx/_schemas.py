"""What ONNX's own schemas say: element types, and the shapes of operators without a rule here."""

from __future__ import annotations

import contextlib
from collections.abc import Callable
from functools import cache
from typing import TypeAlias

import onnx
from onnx import TensorProto, helper

from ._graph import Extents, Node
from ._operator import Call
from ._sizes import Size, Term

Dimension: TypeAlias = onnx.TensorShapeProto.Dimension

_PROBE = 5040
_REFUSALS = (onnx.shape_inference.InferenceError, onnx.checker.ValidationError)
#: Their rules give no extent where ONNX Runtime's kernel and the specification differ.
_DISPUTED = {"AveragePool", "ConvTranspose", "LpPool", "MaxPool", "Resize", "Slice", "Squeeze"}
_DISPUTED |= {"Upsample"}
#: Equal inputs do not give these equal outputs.
_RANDOM = ("Bernoulli", "Dropout", "Multinomial", "Random")


@cache
def schema_of(op: str, opset: int) -> onnx.defs.OpSchema | None:
    try:
        return onnx.defs.get_schema(op, opset)
    except onnx.defs.SchemaError:
        return None


def is_batched_scan(op: str, opset: int) -> bool:
    """The first version of Scan has other operands, and a batch axis."""
    return op == "Scan" and opset < 9


def is_pure(node: Node, opset: int) -> bool:
    return not node.bodies and not node.op.startswith(_RANDOM) and bool(schema_of(node.op, opset))


@cache
def type_fault(op: str, opset: int, dtypes: tuple[int, ...]) -> str | None:
    """Why `op` does not take operands of these element types, where 0 is unknown."""
    schema = schema_of(op, opset)
    if schema is None or not schema.inputs:
        return None
    bound: dict[str, str] = {}
    for index, dtype in enumerate(dtypes):
        formal = schema.inputs[min(index, len(schema.inputs) - 1)]
        if not dtype or not any(kind.startswith("tensor(") for kind in formal.types):
            continue
        name = TensorProto.DataType.Name(dtype).lower()
        if f"tensor({name})" not in formal.types:
            return f"its operand '{formal.name}' cannot be {name}"
        if formal.is_homogeneous and bound.setdefault(formal.type_str, name) != name:
            return f"its operands mix {bound[formal.type_str]} and {name}"
    return None


@cache
def _type_sources(op: str, opset: int) -> list[tuple[int, int | None]]:
    """For each output, its only element type or 0, and an input that has its type."""
    schema = schema_of(op, opset)
    if schema is None:
        return []
    inputs = [parameter.type_str for parameter in schema.inputs]
    sources = []
    for output in schema.outputs:
        only = [name.removeprefix("tensor(").removesuffix(")").upper() for name in output.types]
        dtype = getattr(TensorProto, only[0], 0) if len(only) == 1 else 0
        sources.append(
            (dtype, inputs.index(output.type_str) if output.type_str in inputs else None)
        )
    return sources


def element_types(call: Call) -> list[int]:
    """Of each output of an operator that has a rule. 0 where it is unknown."""
    node, sources = call.node, _type_sources(call.node.op, call.opset)
    if node.op == "Cast":
        return [node.attribute("to", 0)]
    if call.dtypes:
        return [*call.dtypes, *[0] * len(node.outputs)][: len(node.outputs)]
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


def _ask(call: Call, spell: Callable[[Term], int | str]) -> dict[str, onnx.TypeProto]:
    """ONNX's inference for one node, whose outputs are named by their indices."""
    node, schema = call.node, schema_of(call.node.op, call.opset)
    if schema is None or node.bodies or not all(value.dtype for value in node.inputs if value):
        return {}
    names = [f"in{index}" if value else "" for index, value in enumerate(node.inputs)]
    types, data = {}, {}
    for name, value in zip(names, node.inputs, strict=True):
        if value is not None:
            shape = [spell(size) if isinstance(size, Term) else size for size in value.shape or ()]
            is_ranked = value.shape is not None
            types[name] = helper.make_tensor_type_proto(value.dtype, shape if is_ranked else None)
            if value.tensor is not None and value.array is not None:
                data[name] = value.tensor
    outputs = [str(index) if value else "" for index, value in enumerate(node.outputs)]
    proto = helper.make_node(node.op, names, outputs)
    proto.attribute.extend(node.attributes.values())
    return onnx.shape_inference.infer_node_outputs(
        schema, proto, types, data, opset_imports=[helper.make_opsetid("", call.opset)]
    )


def _probe_name(term: Term) -> str:
    return f"s{term.index}"


def refusal(call: Call) -> str | None:
    """Why a runtime that sees the inferred shapes would not load the node."""
    try:
        _ask(call, _probe_name)
    except _REFUSALS as error:
        return str(error).splitlines()[0]
    return None


def may_be_inferred_wrongly(call: Call, extents: Extents | None) -> bool:
    """Whether ONNX infers a number for the first output, where its rule's `extents` have none.

    The runtime would believe that, and fold a Shape of it.
    """
    if call.node.op not in _DISPUTED or (extents is not None and None not in extents):
        return False
    return any(
        isinstance(size, int) and (extents is None or extents[axis] is None)
        for axis, size in enumerate(infer(call)[0][1] or ())
    )


def infer(call: Call) -> list[tuple[int, Extents | None]]:
    """The type of each output. ONNX knows literals, and passes symbols through.

    Some of its rules read a symbol as 0, so an extent counts only if it is confirmed with a large
    number in place of each symbol.
    """
    extents = (size for value in call.node.inputs if value for size in value.shape or ())
    symbols = {_probe_name(size): size for size in extents if isinstance(size, Term)}
    symbolic: dict[str, onnx.TypeProto] = {}
    probed: dict[str, onnx.TypeProto] = {}
    with contextlib.suppress(*_REFUSALS):
        symbolic = _ask(call, _probe_name)
        probed = _ask(call, lambda _: _PROBE) if symbols else symbolic

    def extent(dim: Dimension, probe: Dimension) -> Size | None:
        if dim.HasField("dim_value"):
            return dim.dim_value if dim == probe and dim.dim_value >= 0 else None
        return symbols.get(dim.dim_param) if probe.dim_value == _PROBE else None

    types: list[tuple[int, Extents | None]] = []
    for name in map(str, range(len(call.node.outputs))):
        tensor, probe = (
            found.get(name, onnx.TypeProto()).tensor_type for found in (symbolic, probed)
        )
        probes = [*probe.shape.dim, *[Dimension()] * len(tensor.shape.dim)]
        shape = list(map(extent, tensor.shape.dim, probes)) if tensor.HasField("shape") else None
        types.append((tensor.elem_type, shape))
    return types
