"""Finds few nodes that compute a vector of sizes, from Shape nodes and vectors made earlier."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

from onnx import helper

from ._graph import INT32, INT64, Constants, Lanes, Node, Value
from ._layout_rules import literal_choice
from ._operator import set_integers
from ._schemas import schema_of, type_fault
from ._sizes import Shape, Size, Sizes, Term

OPERATORS = {"+": "Add", "-": "Sub", "*": "Mul", "//": "Div", "%": "Mod"}
OPERATORS |= {"min": "Min", "max": "Max", "neg": "Neg", "abs": "Abs"}
#: The right operand that changes nothing, for a lane that lacks its neighbours' operator.
_NEUTRAL = {"+": 0, "-": 0, "*": 1, "//": 1}
_FIRST_OPSET_WITH_SHAPE_WINDOWS = 15
#: How many of the vectors that hold a size are tried as its source.
_SOURCES_TRIED = 12
#: The widest part of a vector that is tried as one piece, the whole aside.
_WIDEST_PIECE = 6


@dataclass(eq=False)
class Plan:
    """A value that exists, or a node that could be added. Equal plans are one object."""

    value: Value | None
    #: The latest of the model's values that it reads. None for a constant.
    anchor: Value | None = None
    op: str = ""
    inputs: tuple[Plan, ...] = ()
    attributes: dict[str, int] = field(default_factory=dict)
    #: What it computes.
    sizes: Shape = ()
    is_scalar: bool = False

    def missing(self) -> set[Plan]:
        """The nodes that it would add."""
        found: set[Plan] = set()
        pending = [self]
        while pending:
            plan = pending.pop()
            if plan.value is None and plan not in found:
                found.add(plan)
                pending += plan.inputs
        return found


def cheapest(plans: Iterable[Plan | None]) -> Plan | None:
    return min(filter(None, plans), key=lambda plan: len(plan.missing()), default=None)


class Planner:
    def __init__(self, sizes: Sizes, constants: Constants, opset: int) -> None:
        #: The new nodes that go right after each of the model's values.
        self.added: dict[Value, list[Node]] = {}
        self._sizes = sizes
        self._constants = constants
        self._opset = opset
        #: Those that the opset has for int64.
        self._operators = {
            op
            for op, name in OPERATORS.items()
            if schema_of(name, opset) and not type_fault(name, opset, (INT64,))
        }
        self._plans: dict[tuple[Any, ...], Plan] = {}
        #: For each term, the whole shapes and the added values that hold it.
        self._holders: dict[Term, list[Plan]] = {}
        self._user = Node("", [], [])
        self._found: dict[tuple[Lanes, bool], Plan | None] = {}

    def add_source(self, tensor: Value, sizes: Shape) -> None:
        """Lets plans read the shape of `tensor`, whose extents are `sizes`."""
        self._register(self._node("Shape", [Plan(tensor, tensor)], sizes))

    def _register(self, plan: Plan) -> None:
        for size in dict.fromkeys(plan.sizes):
            if isinstance(size, Term) and plan not in self._holders.setdefault(size, []):
                self._holders[size].append(plan)

    def holders(self, size: Size, user: Node) -> list[Plan]:
        """The plans that hold `size` and can be read at `user`, those that exist first."""
        plans = [
            plan
            for plan in (self._holders.get(size, []) if isinstance(size, Term) else [])
            if plan.anchor is not None
            and plan.anchor.position < user.position
            and plan.anchor.scope == user.scope[: len(plan.anchor.scope)]
        ]
        return sorted(plans, key=lambda plan: plan.value is None)

    def plan(self, choices: Iterable[Lanes], is_scalar: bool, user: Node) -> Plan | None:
        self._user, self._found = user, {}
        return cheapest(self._best(lanes, is_scalar) for lanes in choices)

    def narrowed(self, plan: Plan) -> Plan:
        """The same sizes in int32."""
        return self._node("Cast", [plan], plan.sizes, plan.is_scalar, to=INT32)

    def commit(self, plan: Plan) -> Value:
        if plan.value is None:
            assert plan.anchor is not None
            attributes = {k: helper.make_attribute(k, v) for k, v in plan.attributes.items()}
            node = Node(plan.op, [self.commit(operand) for operand in plan.inputs], [], attributes)
            shape = () if plan.is_scalar else (len(plan.sizes),)
            if plan.op == "Unsqueeze":
                set_integers(node, [0], self._opset, self._constants)
            dtype = plan.attributes.get("to", INT64)
            plan.value = Value(f"shape_{plan.op}", dtype, shape, producer=node)
            node.outputs = [plan.value]
            self.added.setdefault(plan.anchor, []).append(node)
            if dtype == INT64:
                self._register(plan)
        return plan.value

    def _node(
        self, op: str, inputs: list[Plan], sizes: Shape, is_scalar: bool = False, **attributes: int
    ) -> Plan:
        key = (op, *inputs, *attributes.items())
        if key not in self._plans:
            anchors = [plan.anchor for plan in inputs if plan.anchor]
            anchor = max(anchors, key=lambda value: value.position, default=None)
            self._plans[key] = Plan(None, anchor, op, tuple(inputs), attributes, sizes, is_scalar)
        return self._plans[key]

    def _constant(self, numbers: list[int], is_scalar: bool = False) -> Plan:
        key = (is_scalar, *numbers)
        if key not in self._plans:
            value = self._constants.integers(numbers[0] if is_scalar else numbers)
            self._plans[key] = Plan(value, sizes=tuple(numbers), is_scalar=is_scalar)
        return self._plans[key]

    def _best(self, lanes: Lanes, is_scalar: bool) -> Plan | None:
        key = (lanes, is_scalar)
        if key not in self._found:
            self._found[key] = None
            piece = self._piece(lanes, is_scalar)
            is_best = piece is not None and len(piece.missing()) <= 1
            self._found[key] = piece if is_best else cheapest([piece, self._joined(lanes)])
        return self._found[key]

    def _piece(self, lanes: Lanes, is_scalar: bool) -> Plan | None:
        """The best plan that does not end in a new Concat."""
        if (numbers := literal_choice(lanes)) is not None:
            return self._constant(numbers, is_scalar)
        return cheapest([*self._selections(lanes, is_scalar), self._computed(lanes, is_scalar)])

    def _joined(self, lanes: Lanes) -> Plan | None:
        """The best Concat of pieces, found prefix by prefix."""
        best: dict[int, tuple[list[Plan], set[Plan]]] = {0: ([], set())}
        for end in range(1, len(lanes) + 1):
            options = []
            for start in (start for start in best if end - start < len(lanes)):
                part = lanes[start:end]
                if len(part) > _WIDEST_PIECE and literal_choice(part) is None:
                    continue
                if piece := self._piece(part, False):
                    options.append(([*best[start][0], piece], best[start][1] | piece.missing()))
            if options:
                best[end] = min(options, key=lambda option: (len(option[1]), len(option[0])))
        if not lanes or len(lanes) not in best:
            return None
        pieces = best[len(lanes)][0]
        return self._node("Concat", pieces, tuple(s for p in pieces for s in p.sizes), axis=0)

    def _selections(self, lanes: Lanes, is_scalar: bool) -> Iterator[Plan]:
        """Plans that pick all the lanes out of one value."""
        dynamic = next(lane for lane in lanes if literal_choice((lane,)) is None)
        sources = [plan for size in dynamic for plan in self.holders(size, self._user)]
        usable = (p for p in sources if all(any(s in p.sizes for s in lane) for lane in lanes))
        for source, _ in zip(usable, range(_SOURCES_TRIED), strict=False):
            yield from self._select(source, lanes, is_scalar)

    def _select(self, source: Plan, lanes: Lanes, is_scalar: bool) -> Iterator[Plan]:
        held, width = source.sizes, len(lanes)
        if source.is_scalar:
            if width == 1:
                yield source if is_scalar else self._node("Unsqueeze", [source], held)
            return
        for start in range(0 if is_scalar else len(held) - width + 1):
            window = held[start : start + width]
            if not all(size in lane for size, lane in zip(window, lanes, strict=True)):
                continue
            if width == len(held):
                yield source
            elif source.op == "Shape" and self._opset >= _FIRST_OPSET_WITH_SHAPE_WINDOWS:
                first = source.attributes.get("start", 0) + start
                yield self._node("Shape", [*source.inputs], window, start=first, end=first + width)
        places = [next(held.index(size) for size in lane if size in held) for lane in lanes]
        picked = tuple(held[place] for place in places)
        yield self._node("Gather", [source, self._constant(places, is_scalar)], picked, is_scalar)

    def _computed(self, lanes: Lanes, is_scalar: bool) -> Plan | None:
        """One operator on all lanes at once."""
        sizes = tuple(lane[0] for lane in lanes)
        parts = [size.parts if isinstance(size, Term) else ("", ()) for size in sizes]
        op = next((op for op, _ in parts if op in self._operators), None)
        if op is None or (op not in _NEUTRAL and any(own != op for own, _ in parts)):
            return None
        rows = [
            operands if own == op else (size, _NEUTRAL[op])
            for size, (own, operands) in zip(sizes, parts, strict=True)
        ]
        columns = [tuple(column) for column in zip(*rows, strict=True)]
        if op in ("//", "%") and not all(isinstance(d, int) and d != 0 for d in columns[1]):
            return None  # It could divide by zero, as both arms of a Where are computed.
        operands = [self._operand(column, is_scalar) for column in columns]
        inputs = [plan for plan in operands if plan]
        if len(inputs) < len(operands):
            return None
        if op == "//" and not all(d == 1 or self._sizes.holds(a >= 0) and d > 0 for a, d in rows):
            if "%" not in self._operators:
                return None
            # Div truncates, so it is given an exact multiple.
            rests = tuple(a % d for a, d in rows)
            rest = self._node("Mod", inputs, rests, is_scalar)
            multiples = tuple(a - r for a, r in zip(columns[0], rests, strict=True))
            inputs[0] = self._node("Sub", [inputs[0], rest], multiples, is_scalar)
        return self._node(OPERATORS[op], inputs, sizes, is_scalar)

    def _operand(self, column: Shape, is_scalar: bool) -> Plan | None:
        return self._best(tuple((size,) for size in column), is_scalar)
