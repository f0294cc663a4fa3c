"""One pass over a graph: infers each value, folds constants, and drops no-ops and repeats."""

from __future__ import annotations

import itertools
from collections import ChainMap
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from onnx import numpy_helper

from .._error import Error
from . import _chains, _contrib_rules, _flow, _schemas, _sequences, _weights  # noqa: F401 (rules)
from ._axes import Premises, input_shapes
from ._elements import evaluate
from ._functions import Functions
from ._graph import (
    INT64,
    INTEGRAL_TYPES,
    Constants,
    Extents,
    Graph,
    Node,
    Scope,
    Value,
    constant,
    is_small,
    present,
)
from ._layout_rules import literal_choice
from ._operator import RULES, Call, Fragile, Unknown
from ._sizes import CannotRun, Sizes, Term

#: A longer shape is forgotten, as a few nodes can double a rank again and again.
_LARGEST_RANK = 1024
#: No more nodes of functions are visited, as a few calls can double their number again and again.
_MOST_CALLED_NODES = 100_000


class Walker:
    """Builds a new graph beside the old one, which it leaves as it is."""

    def __init__(self, graph: Graph, opset: int, premises: Premises, functions: Functions):
        self.sizes = Sizes(graph.declared_axes())
        self.opset = opset
        self.constants = Constants()
        #: For each old value, the new one that takes its place.
        self.values: dict[Value, Value] = {}
        #: The old nodes that should have been frozen. With any, the new graph is of no use.
        self.fragile: list[Node] = []
        #: Why they should.
        self.notes: list[str] = []
        self._functions = functions
        self._readers = graph.readers()
        #: The new values that stand for more than one old value.
        self._shared: set[Value | None] = set()
        self._positions = itertools.count(1)
        self._scope: Scope = ()
        self._nodes: list[Node] = []
        self._seen: ChainMap[tuple[Any, ...], Node] = ChainMap()
        #: The old graph that is being walked, and the calls that led to it, outermost first.
        self._current = graph
        self._callers: list[Node] = []
        self._called_nodes = 0
        self._is_restricted = bool(premises.assume or premises.dims or premises.trust_names)
        infos = (value.declared for value in graph.inputs if value.declared is not None)
        shapes = input_shapes(list(infos), premises, self.sizes)
        self.graph = self._walk(graph, [self.typed(0, shape) for shape in shapes])

    def typed(self, dtype: int, extents: Extents | None) -> Value:
        if extents is None or len(extents) > _LARGEST_RANK:
            return Value(dtype=dtype)
        return Value(dtype=dtype, shape=tuple(map(self.sizes.extent, extents)))

    def body(self, graph: Graph, inputs: Sequence[Value]) -> Graph:
        """Walks a body whose inputs have the types of `inputs`. Nothing leaks out of it."""
        sizes = self.sizes
        saved = self._scope, self._nodes, self._seen, sizes.learns, sizes.shapes
        outer, self._current = self._current, graph
        self._scope, self._nodes = (*self._scope, next(self._positions)), []
        self._seen, sizes.learns, sizes.shapes = self._seen.new_child(), False, dict(sizes.shapes)
        try:
            return self._walk(graph, inputs)
        finally:
            self._scope, self._nodes, self._seen, sizes.learns, sizes.shapes = saved
            self._current = outer

    def _walk(self, graph: Graph, inputs: Sequence[Value]) -> Graph:
        result = Graph(
            graph.source,
            [self._define(old, like) for old, like in zip(graph.inputs, inputs, strict=True)],
            [self._define(old, old) for old in graph.pinned],
            self._nodes,
        )
        result.result = Node("", list(self.inline(graph)), [], scope=self._scope)
        result.result.position = next(self._positions)
        result.result.is_frozen = graph.result.is_frozen
        return result

    def inline(self, graph: Graph) -> list[Value]:
        """Adds the nodes of `graph` to the current one, and gives its outputs."""
        for node in graph.nodes:
            for old, new in zip(node.outputs, self._visit(node), strict=True):
                if old is not None:
                    self.values[old] = present(new)
        return [self._find(present(value)) for value in graph.result.inputs]

    def _define(self, old: Value, like: Value, producer: Node | None = None) -> Value:
        new = Value(old.name, like.dtype, like.shape, producer=producer, declared=old.declared)
        new.scope, new.position = self._scope, next(self._positions)
        if not new.dtype and old.declared is not None:
            new.dtype = old.declared.type.tensor_type.elem_type
        if new.shape and any(isinstance(size, Term) for size in new.shape):
            self.sizes.shapes[new.shape] = None
        self.values[old] = new
        return new

    def _find(self, old: Value) -> Value:
        if old not in self.values:
            # Weights keep their names, even if two are equal.
            if old.array is None or (old.dtype != INT64 and old.array.size > 1):
                return old
            self.values[old] = self.constants.of(old.array, old.name)
        return self.values[old]

    def leave_alone(self, old: Node, why: str, others: Sequence[Node] = ()) -> None:
        """Asks for `old` and `others` to be frozen. For a node of a function, that is its call."""
        nodes = self._callers[:1] or [old, *others]
        if not all(node.is_frozen for node in nodes):
            self.fragile += nodes
            self.notes.append(f"left as it is: {old}: {why}")

    def emit(self, node: Node) -> Sequence[Value | None]:
        """Adds a node that the old graph lacks. Its inputs are new values."""
        return self._visit(node)

    def _visit(self, old: Node) -> Sequence[Value | None]:
        inputs = [value and self._find(value) for value in old.inputs]
        node = Node(old.op, inputs[:], old.outputs[:], dict(old.attributes), source=old.source)
        node.scope, node.position = self._scope, next(self._positions)
        node.is_frozen = old.is_frozen
        call = Call(node, self.sizes, self.opset)
        dtypes = tuple(value.dtype if value else 0 for value in inputs)
        if fault := _schemas.type_fault(old.op, self.opset, dtypes):
            raise Error(f"invalid model: {old}: {fault}")
        try:
            return self._add_frozen(call, old) if old.is_frozen else self._add(call, old)
        except Error:
            raise
        except CannotRun as error:
            if self.sizes.learns:
                under = " under the given assumptions" if self._is_restricted else ""
                raise Error(f"{old} cannot run{under}: {error}") from error
            # What the runtime infers for the nodes after it is not known.
            self.leave_alone(old, f"it is in a body, and cannot run: {error}", self._current.nodes)
        except Fragile as error:
            self.leave_alone(old, str(error))
        except (ValueError, LookupError, ArithmeticError, TypeError) as error:
            # The rules unpack shapes and attributes as the specification describes them.
            self.leave_alone(old, f"its operands do not fit the specification ({error})")
        node.inputs, node.attributes, node.choices = inputs, dict(old.attributes), {}
        node.op = old.op
        _flow.walk_opaque(self, node, old)
        node.outputs = [value and self._define(value, Value(), node) for value in old.outputs]
        self._nodes.append(node)
        return node.outputs

    def _add(self, call: Call, old: Node) -> Sequence[Value | None]:
        """Adds the node, a simpler one or none, and gives its outputs."""
        node = call.node
        if (branch := _flow.decided_branch(call, old)) is not None:
            return self._share(self.inline(branch))
        if (results := _sequences.read(self, call)) is not None:
            return self._share(results)
        is_pure, first_key = _schemas.is_pure(old, self.opset), self._key(node)
        if is_pure and (twin := self._seen.get(first_key)):
            return self._share(twin.outputs)
        owned = [
            new
            for value, new in zip(old.inputs, node.inputs, strict=True)
            if new and self._readers[value] == 1 and new not in self._shared
        ]
        is_only_reader = node.input(0) in owned
        _chains.join_transposes(call, is_only_reader)
        if is_only_reader:
            _chains.join_slices(call, self.constants)
        types = self._types(call, old)
        node.is_view = call.is_view and not node.checks
        if call.is_identity and not node.checks:
            return self._share([node.inputs[call.kept]])
        shape = types[0].shape
        if node.is_view and shape is not None and (same := _chains.equal_view(call, shape)):
            return self._share([same])

        results = self._outputs(call, old, types, owned)
        self._fix_operands(node)
        self._check_loads(call, old, results)
        if is_only_reader and node.is_view and shape is not None:
            _chains.lift_transpose(call, shape)
        if is_only_reader:
            _chains.join_views(call, shape, self.constants)
        if is_pure:
            if twin := self._seen.get(key := self._key(node)):
                return self._share(twin.outputs)
            self._seen.update(dict.fromkeys((first_key, key), replace(node, outputs=results)))
        self._nodes.append(node)
        if results[0] is not None:
            _sequences.describe(self, call, results[0])
        return results

    def _add_frozen(self, call: Call, old: Node) -> Sequence[Value | None]:
        """Adds a frozen node. What is known of its outputs serves the nodes that are not frozen."""
        node = call.node
        results = self._outputs(call, old, self._types(call, old), [])
        for output, result in zip(node.outputs, results, strict=True):
            if output and result and result.array is not None and result.dtype in INTEGRAL_TYPES:
                output.terms = result.array.astype(object)
        node.choices, node.attributes = {}, dict(old.attributes)
        self._nodes.append(node)
        return node.outputs

    def _share(self, values: Sequence[Value | None]) -> Sequence[Value | None]:
        self._shared.update(values)
        return values

    def _check_loads(self, call: Call, old: Node, results: Sequence[Value | None]) -> None:
        is_data = any(v and v.tensor is None and v.terms is None for v in results)
        if (is_data or self._scope) and (why := _schemas.refusal(call)):
            self.leave_alone(old, f"ONNX refuses it once its shapes are known: {why}")

    @staticmethod
    def _key(node: Node) -> tuple[Any, ...]:
        """Equal for nodes that compute the same."""
        inputs = [
            (v.dtype, v.shape, *v.terms.flat) if v and v.terms is not None else v
            for v in node.inputs
        ]
        attributes = sorted(a.SerializeToString() for a in node.attributes.values())
        return (node.op, *inputs, *attributes, *(value is None for value in node.outputs))

    def _types(self, call: Call, old: Node) -> list[Value]:
        """The type of each output. Only now are the node's checks learned."""
        node = call.node
        types = _flow.walk_bodies(self, call, old) if old.bodies else self._call(node, old)
        self.sizes.checks = node.checks
        if types is not None:
            return types
        if node.op == "SequenceAt" and (item_type := present(node.input(0)).item_type):
            return [self.typed(*item_type)]
        if node.op not in RULES:
            return [self.typed(*pair) for pair in _schemas.infer(call)]
        shapes: Sequence[Extents | None]
        try:
            call.check_flags()
            shapes = RULES[node.op](call)
        except Unknown:
            shapes = [None]
        if _schemas.may_be_inferred_wrongly(call, shapes[0]):
            raise Fragile("ONNX Runtime may infer another shape for it than it computes")
        last = len(shapes) - 1
        dtypes = _schemas.element_types(call)
        return [self.typed(dtype, shapes[min(i, last)]) for i, dtype in enumerate(dtypes)]

    def _call(self, node: Node, old: Node) -> list[Value] | None:
        """What a function gives, found by walking its body. The nodes of that are dropped."""
        body = self._functions.body(old)
        if body is None or any(caller.op == old.op for caller in self._callers):
            return None
        self._called_nodes += len(body.nodes)
        if self._called_nodes > _MOST_CALLED_NODES:
            return None
        self.values.update(zip(body.inputs, filter(None, node.inputs), strict=True))
        saved = self._nodes, self._seen
        self._nodes, self._seen = [], self._seen.new_child()
        self._callers.append(old)
        try:
            results = self.inline(body)
            node.checks = [check for inner in self._nodes for check in inner.checks]
        finally:
            self._nodes, self._seen = saved
            self._callers.pop()
        return results

    def _outputs(
        self, call: Call, old: Node, types: Sequence[Value], owned: Sequence[Value]
    ) -> list[Value | None]:
        """Defines the node's outputs, and gives them with a constant for each that is one."""
        node = call.node
        node.outputs = [
            v and self._define(v, t, node) for v, t in zip(old.outputs, types, strict=True)
        ]
        return [v and self._fold(call, v, index, owned) for index, v in enumerate(node.outputs)]

    def _fold(self, call: Call, output: Value, index: int, owned: Sequence[Value]) -> Value:
        elements = evaluate(call, output, index)
        if elements is None:
            elements = _weights.fold(call, output, index, owned)
        if elements is None:
            return output
        if elements.dtype != object:
            if is_small(elements.shape):
                return self.constants.of(elements, output.name)
            return constant(numpy_helper.from_array(elements), output.name)
        if output.dtype in INTEGRAL_TYPES:
            output.terms = elements
        else:
            output.ratios = elements
        return output

    def _fix_operands(self, node: Node) -> None:
        """Makes an operand constant if that is among its choices."""
        for index, choices in list(node.choices.items()):
            operand = present(node.inputs[index])
            literal = next((c for c in map(literal_choice, choices) if c is not None), None)
            if operand.dtype == INT64 and literal is not None and operand.tensor is None:
                node.inputs[index] = self.constants.integers(literal)
            if operand.dtype != INT64 or present(node.inputs[index]).tensor is not None:
                del node.choices[index]
