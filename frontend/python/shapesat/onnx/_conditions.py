"""Restates what a model requires of its axes in few and plain conditions."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator, Mapping, Sequence
from functools import partial

import numpy as np

from .._error import Error
from ._graph import Array
from ._moves import each
from ._sizes import AXIS_LIMIT, Size, Sizes, Term

#: An axis is tried at each length up to here, in search of a pattern.
_LENGTHS = 4200
#: A condition on several axes is tried at this many points.
_SAMPLES = 200
#: A pattern counts only if it repeats this often.
_REPEATS = 3


def simplified(sizes: Sizes, terms: Sequence[Size], facts: Sequence[Size]) -> list[Size]:
    """Each of `terms` at its smallest where the facts hold."""
    results, assumed = list(terms), [sizes.index(fact) for fact in facts]
    for place, term in enumerate(terms):
        with contextlib.suppress(Error):
            if isinstance(term, Term):
                result = sizes.wrap(sizes.graph.simplify([term.index], assumed)[0][0])
                results[place] = term if _has_negative_divisor(result) else result
    return results


def _has_negative_divisor(size: Size) -> bool:
    """`-32 * (n // -32)` is small, but few would read it as rounding up."""
    if not isinstance(size, Term):
        return False
    divisors = (size.sizes.wrap(node[2]) for node in size.nodes if node[0] in ("//", "%"))
    return any(isinstance(divisor, int) and divisor < 0 for divisor in divisors)


def restated(sizes: Sizes, checks: Sequence[Term], facts: Sequence[Size]) -> list[Size]:
    """Conditions that follow from `checks` and the facts. Those on one axis come first."""
    results: list[Size] = []
    pending = [check for check in checks if len(check.variables) > 1 and _can_fail(sizes, check)]
    for name in dict.fromkeys(n for c in checks if len(c.variables) == 1 for n in c.variables):
        own = [check for check in checks if check.variables == {name}]
        pattern = _pattern(sizes, own, sizes.variable(name), facts)
        results += pattern or []
        pending = own + pending if pattern is None else pending
    for check in pending:
        (result,) = simplified(sizes, [check], [*facts, *results])
        results += [result] if isinstance(result, Term) else []
    return results


def _can_fail(sizes: Sizes, check: Term) -> bool:
    """Whether it does at some sizes tried. Many a check is always true, and only not proved."""
    rng = np.random.default_rng(0)
    exponents = {name: rng.uniform(0, 24, _SAMPLES) for name in sorted(check.variables)}
    lengths = {name: (2**power).astype(int).astype(object) for name, power in exponents.items()}
    return not _values(sizes, check, lengths).all()


def _values(sizes: Sizes, term: Term, lengths: Mapping[str, Array]) -> Array:
    """`term` at each of several points."""
    values: dict[int, Array] = {}
    for index, (op, *rest) in sizes.graph.nodes([term.index]).items():
        if op in ("var", "int", "bool"):
            values[index] = lengths[rest[0]] if op == "var" else np.array(rest[0], object)
        else:
            operands = [values[operand] for operand in rest]
            values[index] = each(partial(sizes.apply, op), *operands)
    return values[term.index]


def _pattern(
    sizes: Sizes, checks: list[Term], axis: Term, facts: Sequence[Size]
) -> list[Size] | None:
    """Bounds and a remainder that say the same at the lengths tried, and are proved to follow."""
    whole = sizes.wrap(sizes.graph.fold("and", [check.index for check in checks]))
    assert isinstance(whole, Term)
    fits = _values(
        sizes, whole, dict.fromkeys(axis.variables, np.arange(_LENGTHS, dtype=object))
    ).astype(bool)
    fits[0] = False
    graph, assumed = sizes.graph, [sizes.index(f) for f in (*facts, whole, axis < AXIS_LIMIT)]
    for guess in _guesses(sizes, axis, fits):
        if graph.prove([sizes.index(claim) for claim in (True, *guess)], assumed)[0]:
            return guess if fits[1:].sum() < _LENGTHS - 1 else None
    return None


def _guesses(sizes: Sizes, axis: Term, fits: Array) -> Iterator[list[Size]]:
    """`fits` tells for each length whether the model runs."""
    lengths = np.flatnonzero(fits).tolist()
    if not lengths:
        return
    first, last = lengths[0], lengths[-1]
    if first == last:
        yield [sizes.equal(axis, first)]
    elif last - first == len(lengths) - 1 and last < _LENGTHS - 1:
        yield [axis >= first] * (first > 1) + [axis <= last]
    elif last - first == len(lengths) - 1:
        yield [axis >= first]
    late = fits[_LENGTHS // _REPEATS :]
    periods = (p for p in range(2, len(late) // _REPEATS) if np.array_equal(late[p:], late[:-p]))
    period = next(periods, None)
    if period is None or late.all() or not late.any():
        return
    rests = {length % period for length in lengths if length >= _LENGTHS // _REPEATS}
    starts = [rest for rest in rests if (rest - 1) % period not in rests]
    if len(starts) > 1:
        return
    if len(rests) == 1:
        remainder = sizes.equal(axis % period, starts[0])
    else:
        remainder = (axis + -starts[0] % period) % period < len(rests)
    # Short axes may do besides, as an extent of 1 broadcasts.
    if odd := [length for length in lengths if length % period not in rests]:
        remainder = sizes.either(remainder, axis <= odd[-1])
    is_bounded = any(length % period in rests for length in range(1, first))
    yield [axis >= first] * is_bounded + [remainder]
