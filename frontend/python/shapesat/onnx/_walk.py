"""One pass over a graph: infers each value, folds constants, and drops no-ops and repeats."""

from __future__ import annotations

import itertools
from collections import ChainMap
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from .._error import Error
from . import _flow, _math_rules, _schemas  # noqa: F401 (fills RULES)
from ._axes import Premises, input_shapes
from ._elements import evaluate
from ._graph import INT64, Constants, Graph, Node, Scope, Value, named_axes, present
from ._layout_rules import literal_choice
from ._operator import RULES, Call, Extents, Fragile, Unknown
from ._sizes import CannotRun, Sizes, Term

#: A longer shape is forgotten, as a few nodes can double a rank again and again.
_LARGEST_RANK = 1024


class Walker:
    """Builds a new graph beside the old one, which it leaves as it is."""

    def __init__(self, graph: Graph, opset: int, premises: Premises):
        sources = [part.source for part in graph.graphs()]
        infos = (info for s in sources for info in (*s.input, *s.output, *s.value_info))
        self.sizes = Sizes(named_axes(infos))
        self.opset = opset
        self.constants = Constants()
        #: For each old value, the new one that takes its place.
        self.values: dict[Value, Value] = {}
        self._positions = itertools.count(1)
        self._scope: Scope = ()
        self._nodes: list[Node] = []
        self._seen: ChainMap[tuple[Any, ...], Node] = ChainMap()
        self._is_restricted = bool(premises.assume or premises.dims or premises.trust_names)
        shapes = input_shapes(graph.source.input, premises, self.sizes)
        self.graph = self._walk(graph, [self.typed(0, shape) for shape in shapes])

    def typed(self, dtype: int, extents: Extents | None) -> Value:
        if extents is None or len(extents) > _LARGEST_RANK:
            return Value(dtype=dtype)
        return Value(dtype=dtype, shape=tuple(map(self.sizes.extent, extents)))

    def body(self, graph: Graph, inputs: Sequence[Value]) -> Graph:
        """Walks a body whose inputs have the types of `inputs`. Nothing leaks out of it."""
        sizes = self.sizes
        saved = self._scope, self._nodes, self._seen, sizes.learns, sizes.shapes
        self._scope, self._nodes = (*self._scope, next(self._positions)), []
        self._seen, sizes.learns, sizes.shapes = self._seen.new_child(), False, dict(sizes.shapes)
        try:
            return self._walk(graph, inputs)
        finally:
            self._scope, self._nodes, self._seen, sizes.learns, sizes.shapes = saved

    def _walk(self, graph: Graph, inputs: Sequence[Value]) -> Graph:
        result = Graph(
            graph.source,
            [self._define(old, like) for old, like in zip(graph.inputs, inputs, strict=True)],
            [self._define(old, old) for old in graph.pinned],
            self._nodes,
        )
        result.result = Node("", list(self.inline(graph)), [], scope=self._scope)
        result.result.position = next(self._positions)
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

    def _visit(self, old: Node) -> Sequence[Value | None]:
        inputs = [value and self._find(value) for value in old.inputs]
        node = Node(old.op, inputs, list(old.outputs), dict(old.attributes), source=old.source)
        node.scope, node.position = self._scope, next(self._positions)
        call = Call(node, self.sizes, self.opset)
        try:
            dtypes = tuple(value.dtype if value else 0 for value in inputs)
            if fault := _schemas.type_fault(old.op, self.opset, dtypes):
                raise Error(f"invalid model: {old}: {fault}")
            if (branch := _flow.decided_branch(call, old)) is not None:
                return self.inline(branch)
            return self._add(call, old)
        except Error:
            raise
        except (CannotRun, ValueError, LookupError, ArithmeticError) as error:
            # The rules unpack shapes and attributes as the specification describes them.
            why = (
                str(error) if isinstance(error, CannotRun) else f"its operands do not fit ({error})"
            )
            if not self.sizes.learns:
                raise Fragile(f"{old} is in a body, and cannot run: {why}") from error
            under = " under the given assumptions" if self._is_restricted else ""
            raise Error(f"{old} cannot run{under}: {why}") from error

    def _add(self, call: Call, old: Node) -> Sequence[Value | None]:
        node = call.node
        is_pure = _schemas.is_pure(old, self.opset)
        if is_pure and (twin := self._seen.get(self._key(node))):
            return twin.outputs
        keys = [self._key(node)]
        types = _flow.walk_bodies(self, call, old) if old.bodies else None
        self.sizes.checks = node.checks
        types = types or self._infer(call)
        if call.is_identity and not node.checks:
            return node.inputs[:1]
        node.outputs = [
            v and self._define(v, t, node) for v, t in zip(old.outputs, types, strict=True)
        ]
        results = [v and self._fold(call, v, index) for index, v in enumerate(node.outputs)]
        self._fix_operands(node)
        is_data = any(v and v.tensor is None and v.terms is None for v in results)
        if (is_data or self._scope) and (why := _schemas.refusal(call)):
            raise Fragile(f"with its shapes known, ONNX refuses {node}: {why}")
        if is_pure:
            keys.append(self._key(node))
            if twin := self._seen.get(keys[-1]):
                return twin.outputs
            self._seen.update(dict.fromkeys(keys, replace(node, outputs=results)))
        self._nodes.append(node)
        return results

    @staticmethod
    def _key(node: Node) -> tuple[Any, ...]:
        """Equal for nodes that compute the same."""
        inputs = [
            (v.dtype, v.shape, *v.terms.flat) if v and v.terms is not None else v
            for v in node.inputs
        ]
        attributes = sorted(a.SerializeToString() for a in node.attributes.values())
        return (node.op, *inputs, *attributes, *(value is None for value in node.outputs))

    def _infer(self, call: Call) -> list[Value]:
        node = call.node
        if node.op not in RULES:
            return [self.typed(*pair) for pair in _schemas.infer(call)]
        shapes: list[Extents | None]
        try:
            call.check_flags()
            shapes = list(RULES[node.op](call))
        except Unknown:
            shapes = [None]
        last = len(shapes) - 1
        dtypes = _schemas.element_types(call)
        return [self.typed(dtype, shapes[min(i, last)]) for i, dtype in enumerate(dtypes)]

    def _fold(self, call: Call, output: Value, index: int) -> Value:
        elements = evaluate(call, output, index)
        if elements is None or elements.dtype == object:
            output.terms = elements
            return output
        return self.constants.of(elements, output.name)

    def _fix_operands(self, node: Node) -> None:
        """Makes an operand constant if that is among its choices."""
        for index, choices in list(node.choices.items()):
            operand = present(node.inputs[index])
            literal = next((c for c in map(literal_choice, choices) if c is not None), None)
            if operand.dtype == INT64 and literal is not None and operand.tensor is None:
                node.inputs[index] = self.constants.integers(literal)
            if operand.dtype != INT64 or present(node.inputs[index]).tensor is not None:
                del node.choices[index]
