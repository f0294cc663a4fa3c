"""Turns protobuf into a graph."""

from __future__ import annotations

import graphlib
from collections import ChainMap
from collections.abc import Iterator, Sequence

import numpy as np
import onnx
from onnx import AttributeProto, TensorProto, helper, numpy_helper

from .._error import Error
from ._graph import FIRST_IR_WITH_DEFAULTS, STANDARD_DOMAINS, Graph, Node, Value, constant

#: The attributes of a Constant that are read. With any other, it stays a node.
_CONSTANT_FORMS = {
    "value": AttributeProto.TENSOR,
    "value_int": AttributeProto.INT,
    "value_ints": AttributeProto.INTS,
    "value_float": AttributeProto.FLOAT,
    "value_floats": AttributeProto.FLOATS,
}


def _constant_tensor(node: onnx.NodeProto) -> TensorProto | None:
    if node.op_type != "Constant" or node.domain not in STANDARD_DOMAINS or not node.attribute:
        return None
    attribute = node.attribute[0]
    if attribute.type != _CONSTANT_FORMS.get(attribute.name):
        return None
    if attribute.name == "value":
        tensor: TensorProto = attribute.t
        return tensor
    dtype = np.int64 if attribute.name.startswith("value_int") else np.float32
    return numpy_helper.from_array(np.array(helper.get_attribute_value(attribute), dtype))


def operator_name(domain: str, name: str) -> str:
    return name if domain in STANDARD_DOMAINS else f"{domain}.{name}"


def _outer_names(node: onnx.NodeProto) -> Iterator[str]:
    """The names that a node reads, in its bodies too."""
    yield from node.input
    for body in (attribute.g for attribute in node.attribute if attribute.HasField("g")):
        own = {item.name for item in (*body.input, *body.initializer)}
        own.update(name for inner in body.node for name in inner.output)
        yield from (name for inner in body.node for name in _outer_names(inner) if name not in own)
        yield from (output.name for output in body.output if output.name not in own)


def _in_order(nodes: Sequence[onnx.NodeProto]) -> Sequence[onnx.NodeProto]:
    """Producers first. The specification asks for that order, but ONNX Runtime takes any."""
    places = {name: place for place, node in enumerate(nodes) for name in node.output if name}
    needs = {
        place: [places[name] for name in _outer_names(node) if name in places]
        for place, node in enumerate(nodes)
    }
    if all(earlier < place for place, all_ in needs.items() for earlier in all_):
        return nodes
    try:
        return [nodes[place] for place in graphlib.TopologicalSorter(needs).static_order()]
    except graphlib.CycleError:
        return nodes  # `read` names a value that is used too early.


def read_model(model: onnx.ModelProto) -> Graph:
    return read(model.graph, has_defaults=model.ir_version >= FIRST_IR_WITH_DEFAULTS)


def read(
    source: onnx.GraphProto, outer: ChainMap[str, Value] | None = None, has_defaults: bool = True
) -> Graph:
    """With `has_defaults`, an initializer that is also an input is no constant."""
    names: ChainMap[str, Value] = ChainMap() if outer is None else outer.new_child()
    declared = {info.name: info for info in (*source.output, *source.value_info)}

    def find(name: str) -> Value:
        if name not in names:
            raise Error(f"invalid model: '{name}' is used, but nothing before defines it")
        return names[name]

    def define(value: Value) -> Value:
        if value.name in names.maps[0]:
            raise Error(f"invalid model: '{value.name}' is defined twice")
        names[value.name] = value
        return value

    weights = set() if has_defaults else {tensor.name for tensor in source.initializer}
    infos = (info for info in source.input if info.name not in weights)
    graph = Graph(source, [define(Value(info.name, declared=info)) for info in infos], [])
    annotated = {
        entry.value
        for annotation in source.quantization_annotation
        for entry in annotation.quant_parameter_tensor_names
    }
    inputs = {value.name for value in graph.inputs}
    for tensor in source.initializer:
        if tensor.name in annotated - inputs:
            graph.pinned.append(define(Value(tensor.name, tensor.data_type, tuple(tensor.dims))))
        elif tensor.name not in inputs:
            define(constant(tensor, tensor.name))
    for sparse in source.sparse_initializer:
        if sparse.values.name not in inputs:
            graph.pinned.append(define(Value(sparse.values.name)))

    for proto in _in_order(list(source.node)):
        if (tensor := _constant_tensor(proto)) is not None and proto.output:
            define(constant(tensor, proto.output[0]))
            continue
        op = operator_name(proto.domain, proto.op_type)
        node = Node(op, [find(name) if name else None for name in proto.input], [], source=proto)
        for attribute in proto.attribute:
            if attribute.type == AttributeProto.GRAPHS:
                raise Error(f"{node} has a list of graphs, which is not supported")
            if attribute.type == AttributeProto.GRAPH:
                node.bodies[attribute.name] = read(attribute.g, names)
            else:
                node.attributes[attribute.name] = attribute
        node.outputs = [
            define(Value(name, producer=node, declared=declared.get(name))) if name else None
            for name in proto.output
        ]
        graph.nodes.append(node)
    graph.result.inputs = [find(output.name) for output in source.output]
    return graph
