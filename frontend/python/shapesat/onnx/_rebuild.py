"""Gives each node that stays the cheapest operands: a planned vector, or the model's own nodes."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from ._graph import INT32, INT64, MEASURES, Constants, Graph, Lanes, Node, Value, present
from ._plan import OPERATORS, Planner
from ._sizes import Size, Sizes, Term

#: A formula with more terms is left to the model's own nodes.
_LARGEST_FORMULA = 40
#: How far a term is followed back, in search of extents that can be read.
_DEEPEST_FORMULA = 60
#: These look at their operands, which must therefore not have wrapped.
_OBSERVERS = ("//", "%", "min", "max", "abs")
#: Leaves room for the steps of a floor division.
_WIDEST = 2**62
#: A second reader can keep ONNX Runtime from fusing a tensor away. It fuses none that these make.
_UNFUSED = {"ConstantOfShape", "If", "Loop", "Resize", "Scan", "Upsample"}
_UNFUSED |= {"Compress", "NonMaxSuppression", "NonZero", "TopK", "Unique"}


@dataclass
class _Request:
    """An operand that is made of sizes."""

    user: Node
    index: int
    choices: list[Lanes]


def _request(user: Node, index: int) -> _Request | None:
    value = user.inputs[index]
    if value is None or value.producer is None or value.terms is None or user.is_frozen:
        return None
    if value.dtype not in (INT32, INT64) or value.terms.ndim > 1:
        return None
    choices = [*user.choices.get(index, []), tuple((size,) for size in value.terms.flat)]
    usable = [
        tuple(tuple(s for s in lane if not isinstance(s, Term) or s.is_exact) for lane in lanes)
        for lanes in choices
    ]
    usable = [lanes for lanes in usable if all(lanes)]
    return _Request(user, index, usable) if usable else None


def _weight(formula: Size) -> float:
    """How many terms it has. Infinite if the planner cannot compute it."""
    if not isinstance(formula, Term):
        return 0
    is_plain = all(node[0] in OPERATORS or node[0] in ("int", "var") for node in formula.nodes)
    return len(formula.nodes) if is_plain and formula.is_exact else math.inf


def _is_fused_wrongly(user: Node, op: str, parts: Sequence[tuple[bool, Sequence[Size]]]) -> bool:
    """ONNX Runtime's optimizer makes a lone computed entry -1, which fails beside an empty axis.

    `op` makes the target of `parts`: whether each is a constant, and its entries.
    """
    entries = [size if is_constant else -1 for is_constant, part in parts for size in part]
    return (user.op, op) == ("Reshape", "Concat") and entries.count(-1) == 1 and 0 in entries


def _may_keep(user: Node, producer: Node) -> bool:
    parts = [
        (value.array is not None, list(elements.flat))
        for value in filter(None, producer.inputs)
        if (elements := value.terms if value.array is None else value.array) is not None
    ]
    return not _is_fused_wrongly(user, producer.op, parts)


def _reads(node: Node) -> Iterator[Node]:
    """The nodes whose results `node` takes."""
    yield from (value.producer for value in node.inputs if value and value.producer)
    yield from (body.result for body in node.bodies.values())


class _Rebuilder:
    """The planner sees each extent that a tensor has as a variable of its own, a *reading*."""

    def __init__(self, graph: Graph, sizes: Sizes, constants: Constants, opset: int) -> None:
        self._sizes = sizes
        self._planner = Planner(sizes, constants, opset)
        self._needed: set[Node] = set()
        self._sources: dict[tuple[object, ...], int] = {}
        self._readings: dict[Term, Term] = {}
        self._spellings: dict[Size, list[Size]] = {}
        self._graph = graph
        #: The tensors that must exist whatever the runtime fuses.
        self._exposed = {node.inputs[0] for node in graph.all_nodes() if node.op in MEASURES}
        self._exposed.update(value for part in graph.graphs() for value in part.result.inputs)

    def run(self) -> None:
        self._add_sources([v for graph in self._graph.graphs() for v in graph.inputs])
        requests = self._need([self._graph.result])
        while requests:
            requests.sort(key=lambda request: request.user.position)
            self._spell(requests)
            requests = [later for request in requests for later in self._serve(request)]
        for graph in list(self._graph.graphs()):
            nodes = self._added_after(graph.inputs)
            for node in graph.nodes:
                nodes += [node, *self._added_after(node.outputs)]
            graph.nodes = nodes

    def _added_after(self, values: list[Value] | list[Value | None]) -> list[Node]:
        return [node for value in values if value for node in self._planner.added.get(value, [])]

    def _need(self, pending: list[Node]) -> list[_Request]:
        """Keeps these nodes and what they read, up to the operands that are made of sizes."""
        requests, tensors = [], []
        while pending:
            node = pending.pop()
            if node in self._needed:
                continue
            self._needed.add(node)
            tensors += [value for value in node.outputs if value]
            pending += [body.result for body in node.bodies.values()]
            for index, value in enumerate(node.inputs):
                if request := _request(node, index):
                    requests.append(request)
                elif value and value.producer:
                    pending.append(value.producer)
        self._add_sources(tensors)
        return requests

    def _add_sources(self, tensors: list[Value]) -> None:
        """Of the tensors with one shape, the first is enough."""
        for tensor in sorted(filter(self._may_measure, tensors), key=lambda value: value.position):
            key = (tensor.scope, tensor.shape)
            if tensor.shape and tensor.position < self._sources.get(key, tensor.position + 1):
                self._sources[key] = tensor.position
                self._planner.add_source(tensor, tuple(map(self._reading, tensor.shape)))

    def _may_measure(self, tensor: Value) -> bool:
        return tensor.producer is None or tensor.producer.op in _UNFUSED or tensor in self._exposed

    def _reading(self, size: Size) -> Size:
        if isinstance(size, Term) and size not in self._readings:
            self._readings[size] = self._sizes.fresh()
        return self._readings[size] if isinstance(size, Term) else size

    def _formula(self, root: Size, user: Node, follows_model: bool) -> Size | None:
        """`root` over the readings that `user` can take, as the model or as the core spelled it."""
        seen: dict[Size, Size | None] = {}

        def spell(size: Size, depth: int) -> Size | None:
            if not isinstance(size, Term):
                return size
            if size in self._readings and self._planner.holders(self._readings[size], user):
                return self._readings[size]
            if size in seen or depth > _DEEPEST_FORMULA:
                return seen.get(size)
            seen[size], (op, parts) = None, size.parts
            if follows_model and (origin := self._sizes.origins.get(size, size)) != size:
                seen[size] = spell(origin, depth + 1)
            if seen[size] is None and parts and self._is_exact(size):
                operands = [spell(part, depth + 1) for part in parts]
                seen[size] = None if None in operands else self._sizes.apply(op, *operands)
            return seen[size]

        return spell(root, 0)

    def _simplify(self, formulas: Iterable[Size | None]) -> dict[Size | None, Size]:
        """All together. A result that could overflow is left out."""
        sizes, graph = self._sizes, self._sizes.graph
        sources = [
            formula
            for formula in dict.fromkeys(formulas)
            if isinstance(formula, Term) and formula.parts[1] and not graph.may_fail(formula.index)
        ]
        results, _ = graph.simplify([source.index for source in sources])
        return {
            source: sizes.wrap(result)
            for source, result in zip(sources, results, strict=True)
            if all(self._is_exact(sizes.wrap(term)) for term in graph.nodes([result]))
        }

    def _is_exact(self, size: Size) -> bool:
        """Whether its operator looks at no operand that may have wrapped."""
        op, parts = size.parts if isinstance(size, Term) else ("", ())
        return op not in _OBSERVERS or all(self._sizes.fits(part, _WIDEST) for part in parts)

    def _spell(self, requests: list[_Request]) -> None:
        """Rewrites the requests over readings, with all their formulas simplified together."""
        formulas = {
            (request.user, size): [self._formula(size, request.user, way) for way in (True, False)]
            for request in requests
            for lanes in request.choices
            for lane in lanes
            for size in lane
        }
        simplified = self._simplify(formula for pair in formulas.values() for formula in pair)

        def spellings(user: Node, size: Size) -> list[Size]:
            """The best one here, then those of earlier users, whose vectors may be shared."""
            found = [simplified.get(formula, formula) for formula in formulas[user, size]]
            usable = [f for f in found if f is not None and _weight(f) <= _LARGEST_FORMULA]
            earlier = self._spellings.setdefault(size, [])
            if usable and (best := min(usable, key=_weight)) not in earlier:
                earlier.insert(0, best)
            return earlier

        for request in requests:
            spelled = [
                tuple(
                    tuple(s for size in lane for s in spellings(request.user, size))
                    for lane in lanes
                )
                for lanes in request.choices
            ]
            request.choices = [lanes for lanes in dict.fromkeys(spelled) if all(lanes)]

    def _serve(self, request: _Request) -> list[_Request]:
        """Returns the requests of the nodes that this makes needed."""
        operand = present(request.user.inputs[request.index])
        assert operand.producer is not None
        plan = self._planner.plan(request.choices, operand.shape == (), request.user)
        if plan is not None and _is_fused_wrongly(
            request.user, plan.op, [(part.anchor is None, part.sizes) for part in plan.inputs]
        ):
            choices = [
                tuple(tuple(s for s in lane if s != 0) for lane in c) for c in request.choices
            ]
            plan = self._planner.plan(filter(all, choices), False, request.user)
        if plan is not None and operand.dtype == INT32:
            plan = self._planner.narrowed(plan) if plan.anchor else None
        is_safe = _may_keep(request.user, operand.producer)
        if plan is None or (is_safe and self._costs_less(operand.producer, len(plan.missing()))):
            return self._need([operand.producer])
        request.user.inputs[request.index] = self._planner.commit(plan)
        return []

    def _costs_less(self, node: Node, limit: int) -> bool:
        """Whether keeping `node` would keep fewer than `limit` more nodes."""
        found: set[Node] = set()
        pending = [node]
        while pending and len(found) < limit:
            node = pending.pop()
            if node not in self._needed and node not in found:
                found.add(node)
                pending += _reads(node)
        return len(found) < limit


def rebuild(graph: Graph, sizes: Sizes, constants: Constants, opset: int) -> None:
    """Changes the graph that a walk made. The nodes that are no longer read are still in it."""
    _Rebuilder(graph, sizes, constants, opset).run()
