"""Turns a graph back into protobuf, with the inferred shapes as `value_info`."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Container, Iterable, Mapping, Sequence
from typing import Any

import onnx
from onnx import helper

from ._axes import Premises
from ._graph import (
    FIRST_IR_WITH_DEFAULTS,
    STANDARD_DOMAINS,
    Graph,
    Node,
    Value,
    named_axes,
    present,
)
from ._sizes import Size, Term, symbol

#: The names that exporters make up for an output's axes. Any other is the author's, and stays.
_MADE_UP = re.compile(r"|.*_dim_\d+|unk_+\d+_*")
#: A longer formula gets a name in `value_info`.
_LONGEST_FORMULA = 200


def copy_fields(source: Any, target: Any, without: Container[str]) -> None:
    for descriptor, content in source.ListFields():
        if descriptor.name in without:
            continue
        if isinstance(content, str | bytes | int | float):
            setattr(target, descriptor.name, content)
        else:
            getattr(target, descriptor.name).MergeFrom(content)


def _rename(graph: onnx.GraphProto, names: Mapping[str, str]) -> None:
    """Renames inputs and initializers in a graph that has no nodes yet."""
    sparse = (tensor.values for tensor in graph.sparse_initializer)
    for item in (*graph.input, *graph.initializer, *sparse):
        item.name = names[item.name]
    for annotation in graph.quantization_annotation:
        for entry in annotation.quant_parameter_tensor_names:
            entry.value = names.get(entry.value, entry.value)


class Writer:
    def __init__(
        self,
        top: Graph,
        inferred: Mapping[Value, Value],
        axis_names: Mapping[Value, Sequence[str]],
        premises: Premises,
        ir_version: int,
        annotates_all: bool,
    ) -> None:
        """`inferred` gives the type of each value, and `axis_names` names in place of formulas.

        Unless it `annotates_all`, only those values get `value_info`, and the ones that had it.
        """
        self._annotates_all = annotates_all
        self._axis_names = axis_names
        self._lists_weights = ir_version < FIRST_IR_WITH_DEFAULTS
        self._inferred = inferred
        self._premises = premises
        self._names: dict[Value, str] = {}
        self._taken: set[str] = set()
        self._kept_outputs: dict[Graph, set[str]] = {}
        self._suffixes: Counter[str] = Counter()
        self._node_names: set[str] = set()
        self._formulas: dict[Term, str] = {}
        self._axes = {symbol(name): name for name in named_axes(top.source.input)}
        self._declared_axes = set(top.declared_axes())
        self._read = {value for node in top.all_nodes() for value in node.inputs}
        #: For each constant, the graphs that enclose all its uses, outermost first.
        self._homes: dict[Value, list[onnx.GraphProto]] = {}
        self._top = top

    def write(self, target: onnx.GraphProto) -> None:
        self._taken.update(v.name for g in self._top.graphs() for v in g.given)
        outputs = self._top.source.output
        self._kept_outputs[self._top] = {output.name for output in outputs}
        self._taken.update(self._kept_outputs[self._top])
        self._names.update((value, value.name) for value in self._top.given)
        results = zip(self._top.result.inputs, outputs, strict=True)
        self._name_bodies(self._top, [(present(value), info.name) for value, info in results])
        self._write_graph(self._top, [target])
        for value, homes in self._homes.items():
            assert value.tensor is not None
            tensor = (target if self._lists_weights else homes[-1]).initializer.add()
            tensor.CopyFrom(value.tensor)
            tensor.name = self._names[value]
            if self._lists_weights:
                info = helper.make_tensor_value_info(tensor.name, tensor.data_type, tensor.dims)
                target.input.append(info)

    def _name_bodies(self, graph: Graph, outer: list[tuple[Value, str]]) -> None:
        """Keeps the names that bodies declare, where the `outer` values and names allow it."""
        outer = outer + [(value, self._names[value]) for value in graph.given]
        for node in graph.nodes:
            for body in node.bodies.values():
                self._name_given(body, outer)
                # An operator of another domain may find the outputs of its bodies by name.
                kept = {output.name for output in body.source.output if "." in node.op}
                kept -= {*(name for _, name in outer), *(value.name for value in body.given)}
                self._kept_outputs[body] = kept
                self._taken |= kept
                self._name_bodies(body, outer)

    def _name_given(self, body: Graph, outer: list[tuple[Value, str]]) -> None:
        """An input must not hide an outer value that the body has come to read."""
        readers = (*body.all_nodes(), *(part.result for part in body.graphs()))
        read = {value for reader in readers for value in reader.inputs}
        needed = {name for value, name in outer if value in read}
        for value in body.given:
            self._names[value] = self._unique(value.name) if value.name in needed else value.name

    def _unique(self, wanted: str) -> str:
        name = wanted
        while name in self._taken:
            self._suffixes[wanted] += 1
            name = f"{wanted}_{self._suffixes[wanted]}"
        self._taken.add(name)
        return name

    def _name(self, value: Value | None, path: list[onnx.GraphProto]) -> str:
        if value is None:
            return ""
        if value not in self._names:
            self._names[value] = self._unique(value.name or "constant")
        if value.tensor is not None:
            homes = self._homes.get(value, path)
            self._homes[value] = [a for a, b in zip(homes, path, strict=False) if a is b]
        return self._names[value]

    def _write_graph(self, graph: Graph, path: list[onnx.GraphProto]) -> None:
        target, source, is_top = path[-1], graph.source, graph is self._top
        copy_fields(source, target, ("node", "input", "initializer", "value_info"))
        kept = {value.name: self._names[value] for value in graph.given}
        target.input.extend(info for info in source.input if info.name in kept)
        target.initializer.extend(t for t in source.initializer if t.name in kept)
        _rename(target, kept)

        copied = dict.fromkeys(graph.copied_outputs())
        outputs = [present(value) for value in graph.result.inputs]
        for index, (value, output) in enumerate(zip(outputs, target.output, strict=True)):
            if index not in copied and value.producer is None:
                output.name = self._names[value]
            elif output.name not in self._kept_outputs[graph]:
                output.name = self._unique(output.name)
            if index not in copied:
                self._names[value] = output.name
            if is_top:
                self._fix_dims([output])
                self._annotate_output(output, value)
            if not graph.result.is_frozen and (
                not is_top or (value in self._read and index not in copied)
            ):
                self._correct(output, value)
        if is_top:
            self._fix_dims(target.input)
        elif not graph.result.is_frozen:
            for info, value in zip(target.input, graph.inputs, strict=True):
                self._correct(info, value)

        output_names = {output.name for output in target.output}
        for node in graph.nodes:
            self._write_node(node, path)
            for value in filter(None, node.outputs):
                if self._names[value] not in output_names:
                    self._annotate(value, target)
        written = {self._names.get(outputs[i]) for i in range(len(outputs)) if i not in copied}
        for index in copied:
            value, name = outputs[index], target.output[index].name
            if name in written:
                continue
            written.add(name)
            if value.tensor is not None:
                target.node.append(helper.make_node("Constant", [], [name], value=value.tensor))
            else:
                target.node.append(helper.make_node("Identity", [self._name(value, path)], [name]))

    def _write_node(self, node: Node, path: list[onnx.GraphProto]) -> None:
        proto = path[-1].node.add()
        if node.source is not None:
            copy_fields(node.source, proto, ("input", "output", "attribute"))
        if proto.domain in STANDARD_DOMAINS:
            proto.op_type = node.op
        if proto.name in self._node_names:
            proto.name = self._unique(f"{proto.name}_{len(self._node_names)}")
        if proto.name:
            self._node_names.add(proto.name)
        proto.input.extend(self._name(value, path) for value in node.inputs)
        proto.attribute.extend(node.attributes.values())
        for name, body in node.bodies.items():
            attribute = proto.attribute.add(name=name, type=onnx.AttributeProto.GRAPH)
            self._write_graph(body, [*path, attribute.g])
        proto.output.extend(self._name(value, path) for value in node.outputs)

    def _spell(self, size: Size) -> int | str:
        if not isinstance(size, Term):
            return size
        if size not in self._formulas:
            self._formulas[size] = self._formula(str(size))
        return self._formulas[size]

    def _formula(self, text: str) -> str:
        if text in self._axes:
            return self._axes[text]
        # A runtime takes extents of one name to be equal, and an axis may be named `a + b`.
        while text in self._axes.values():
            text = f"({text})"
        is_whole = len(text) <= _LONGEST_FORMULA and "..." not in text
        if is_whole:
            return text
        name = f"unk_formula_{len(self._formulas)}"
        while name in self._declared_axes:
            name += "_"
        return name

    def _type(self, value: Value) -> Value:
        return Value() if value.is_frozen else self._inferred.get(value, value)

    def _annotate(self, value: Value, target: onnx.GraphProto) -> None:
        if not (self._annotates_all or value.declared is not None or value in self._axis_names):
            return
        known, name = self._type(value), self._names[value]
        if known.dtype and known.shape is not None:
            shape = [self._spell(size) for size in known.shape]
            if len(names := self._axis_names.get(value, ())) == len(shape):
                pairs = zip(shape, names, strict=True)
                shape = [own if isinstance(own, int) else given or own for own, given in pairs]
            target.value_info.append(helper.make_tensor_value_info(name, known.dtype, shape))
        elif value.declared is not None:
            target.value_info.append(value.declared)
            target.value_info[-1].name = name
            self._fix_dims(target.value_info[-1:] if self._premises.trust_names else ())
            self._correct(target.value_info[-1], value)

    def _annotate_output(self, output: onnx.ValueInfoProto, value: Value) -> None:
        """Nothing at run time depends on a formula here, so it may be one that floats can round."""
        known = self._type(value) if value in self._read else self._inferred.get(value, value)
        shape, declared = known.shape, output.type.tensor_type.shape.dim
        if shape is None or len(shape) != len(declared):
            return
        for dim, size in zip(declared, shape, strict=True):
            if isinstance(size, int):
                dim.dim_value = size
            elif not dim.HasField("dim_value") and _MADE_UP.fullmatch(dim.dim_param):
                dim.dim_param = str(self._spell(size.sizes.substitute(size, size.sizes.nominal)))

    def _correct(self, info: onnx.ValueInfoProto, value: Value) -> None:
        """Replaces a declared rank or number that is not the inferred one.

        A runtime folds a Shape of what is declared, and `value` may have new readers.
        """
        shape, tensor = self._type(value).shape, info.type.tensor_type
        if shape is None or not tensor.HasField("shape"):
            return
        inferred = helper.make_tensor_type_proto(0, list(map(self._spell, shape))).tensor_type.shape
        if len(shape) != len(tensor.shape.dim):
            tensor.shape.CopyFrom(inferred)
        for dim, known in zip(tensor.shape.dim, inferred.dim, strict=True):
            if dim.HasField("dim_value"):
                dim.CopyFrom(known)

    def _fix_dims(self, infos: Iterable[onnx.ValueInfoProto]) -> None:
        for info in infos:
            for dim in info.type.tensor_type.shape.dim:
                if dim.dim_param in self._premises.dims:
                    dim.dim_value = self._premises.dims[dim.dim_param]
