"""Finds a function's integer subgraphs, and replaces those that shrink safely."""

import dataclasses
from collections.abc import Iterator

from pytensor.graph.basic import Variable
from pytensor.graph.features import ReplaceValidate
from pytensor.graph.fg import FunctionGraph
from pytensor.graph.rewriting.basic import GraphRewriter, copy_stack_trace
from pytensor.raise_op import CheckAndRaise

from .. import _core
from .._engine import default_engine
from ._reader import Reader
from ._wrapping import Int64
from ._writer import Writer

#: How often a function is read again, with the values that may wrap as leaves.
_MAX_READINGS = 4
#: Each result gets its own copy of the `Assert`s before it: at most this many for each operator.
_MAX_ASSERT_COPIES = 16


@dataclasses.dataclass
class _Subgraph:
    """Connected integer operators."""

    #: The variables that the rest of the function uses.
    roots: list[Variable] = dataclasses.field(default_factory=list)
    cost: int = 0
    replaces_floats: bool = False


class ShapeRewriter(GraphRewriter):  # type: ignore[misc]
    """Sends each integer subgraph through shapesat."""

    def add_requirements(self, fgraph: FunctionGraph) -> None:
        fgraph.attach_feature(ReplaceValidate())

    def apply(self, fgraph: FunctionGraph) -> None:
        reader, subgraphs = _read_exactly(fgraph)
        results: dict[Variable, int] = {}
        for subgraph, int64 in subgraphs:
            if terms := _shrink(reader, subgraph, int64):
                results.update(zip(subgraph.roots, terms, strict=True))
        writer = Writer(reader.graph, reader.leaves)
        # Later variables go first: their replacements may still use earlier ones.
        for old in reversed(reader.values):
            if old in results and old in fgraph.variables:
                new = writer.write(results[old], like=old)
                if new.owner is not None and new not in fgraph.variables:
                    copy_stack_trace(old, new)
                for check in reader.values[old].asserts:
                    new = check.op(new, *check.inputs[1:])
                fgraph.replace_all_validate([(old, new)], reason="shapesat")


def _read_exactly(fgraph: FunctionGraph) -> tuple[Reader, list[tuple[_Subgraph, Int64]]]:
    """The subgraphs in which wrapping and exact arithmetic are proved to agree."""
    opaque: set[Variable] = set()
    for _ in range(_MAX_READINGS):
        graph = _core.Graph(default_engine())
        reader, exact, wrapping = Reader(graph, opaque, fgraph.clients), [], set()
        for node in fgraph.toposort():
            reader.read(node)
        for subgraph in (each for each in _subgraphs(fgraph, reader) if each.cost):
            sources = [reader.values[root].term for root in subgraph.roots]
            facts = [fact for term in graph.nodes(sources) for fact in reader.facts.get(term, ())]
            int64 = Int64(graph, facts)
            if not (hazards := set(int64.hazards(sources))):
                exact.append((subgraph, int64))
            # The others may fit once these are int64 leaves.
            wrapping |= {t for t in hazards if len(hazards.intersection(graph.nodes([t]))) == 1}
        if not wrapping:
            break
        opaque |= {v for v, value in reader.values.items() if value.cost and value.term in wrapping}
    return reader, exact


def _subgraphs(fgraph: FunctionGraph, reader: Reader) -> Iterator[_Subgraph]:
    computed = {v: value for v, value in reader.values.items() if value.operands is not None}
    parents = {variable: variable for variable in computed}

    def find(variable: Variable) -> Variable:
        while (parent := parents[variable]) is not variable:
            parents[variable] = parents[parent]
            variable = parents[parent]
        return variable

    for variable, value in computed.items():
        for operand in value.operands or ():
            if operand in computed:
                parents[find(operand)] = find(variable)

    subgraphs: dict[Variable, _Subgraph] = {}
    for variable, value in computed.items():
        subgraph = subgraphs.setdefault(find(variable), _Subgraph())
        subgraph.cost += value.cost
        subgraph.replaces_floats |= value.replaces_floats
        if any(
            not (user.outputs and user.outputs[0] in computed)
            or (isinstance(user.op, CheckAndRaise) and position > 0)
            for user, position in fgraph.clients[variable]
        ):
            subgraph.roots.append(variable)
    return iter(subgraphs.values())


def _shrink(reader: Reader, subgraph: _Subgraph, int64: Int64) -> list[int] | None:
    """A term for each root, if that is smaller and as safe."""
    graph = reader.graph
    roots = [reader.values[root] for root in subgraph.roots]
    if sum(len(root.asserts) for root in roots) > _MAX_ASSERT_COPIES * subgraph.cost:
        return None
    sources = [root.term for root in roots]
    results, required = graph.simplify(sources)
    if required or graph.size(results) >= subgraph.cost:
        return None
    chosen = []
    for root, source, result in zip(subgraph.roots, sources, results, strict=True):
        safe = int64.make_safe(result) if _keeps_leaves(reader, root, result) else None
        chosen.append(source if safe is None else safe)
    is_new = chosen != sources or subgraph.replaces_floats
    return chosen if is_new and graph.size(chosen) < subgraph.cost else None


def _keeps_leaves(reader: Reader, root: Variable, result: int) -> bool:
    """A new leaf could close a cycle, and a lost one could hold a check."""
    before = reader.values[root].leaves
    after = sum(reader.leaves[t][1] for t in reader.graph.nodes([result]) if t in reader.leaves)
    return not after & ~before and not before & reader.checked & ~after
