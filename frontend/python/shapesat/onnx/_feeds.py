"""The inputs at which two models are compared: made up at many sizes, or the user's own."""

from __future__ import annotations

import copy
import math
import zipfile
import zlib
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np
import onnx

from .._error import Error
from ._axes import Premises, formula_of, place
from ._graph import Array, declared_extents, named_axes
from ._runtime import is_float
from ._sizes import Sizes, symbol

#: Tried for all axes at once, and then mixed, until enough sizes have run.
SMALL_SIZES = (1, 0, 2, 3, 7, 16, 33)
#: Mixed in during the later tries, for a model that has no small inputs.
_LARGE_SIZES = (64, 224, 256, 512, 1000, 4001)
_TRIES = 200
#: A size at which an input would have more elements is skipped.
_LARGEST_INPUT = 1 << 22
#: If the model has no smaller inputs, this many will do.
_LARGEST_DECLARED_INPUT = 1 << 31


def required_inputs(graph: onnx.GraphProto) -> list[onnx.ValueInfoProto]:
    """Copies, which keep no model alive."""
    defaults = {tensor.name for tensor in graph.initializer}
    return [copy.deepcopy(info) for info in graph.input if info.name not in defaults]


def from_file(path: Path) -> dict[str, Array]:
    try:
        with path.open("rb") as file, np.lib.npyio.NpzFile(file) as arrays:
            feed = dict(arrays)
    except (ValueError, EOFError, zipfile.BadZipFile, zlib.error) as error:
        raise Error(
            f"{path} is no .npz file of plain arrays, as numpy.savez writes: {error}"
        ) from None
    if not all(isinstance(array, np.ndarray) for array in feed.values()):
        raise Error(f"{path} is no .npz file: it holds other files than arrays")
    return feed


def made_up(
    inputs: Sequence[onnx.ValueInfoProto], premises: Premises
) -> Iterator[tuple[dict[str, int], dict[str, Array]]]:
    """The size of each axis, and inputs of those sizes."""
    named = named_axes(inputs)
    unnamed = [
        place(info.name, axis)
        for info in inputs
        for axis, size in enumerate(declared_extents(info, dict.fromkeys(named, 0)) or ())
        if size is None
    ]
    for point in _points([*named, *unnamed], premises):
        if (feed := _feed(inputs, point)) is not None:
            yield point, feed


def _wishes(axes: list[str]) -> Iterator[dict[str, int]]:
    rng = np.random.default_rng(0)
    for attempt in range(_TRIES):
        if attempt % 2 == 0 and attempt < 2 * len(SMALL_SIZES):
            pool = [SMALL_SIZES[attempt // 2]]
        elif attempt < _TRIES // 4:
            pool = list(SMALL_SIZES)
        else:
            # With few sizes to choose from, axes that must be equal often are.
            pool = [int(rng.integers(1, 3)), *rng.choice(_LARGE_SIZES, 1 + attempt % 2)]
        yield {axis: int(rng.choice(pool)) for axis in axes}


def _points(axes: list[str], premises: Premises) -> Iterator[dict[str, int]]:
    """Distinct sizes for the axes that meet the assumptions."""
    sizes, seen = Sizes(()), set()
    variables = {name: sizes.variable(symbol(name)) for name in axes}
    names = {symbol(name): name for name in axes}
    facts = [sizes.graph.parse(text, "--assume") for text in premises.assume]
    formulas = [(name, formula_of(name, axes, sizes)) for name in axes if premises.trust_names]
    for name, size in (*premises.dims.items(), *formulas):
        facts += [] if size is None else [sizes.index(sizes.equal(variables[name], size))]

    def solve(wishes: list[int]) -> dict[str, int] | None:
        """A counterexample to "these cannot all hold"."""
        claim = sizes.graph.apply(
            "not", sizes.graph.fold("and", [sizes.index(True), *facts, *wishes])
        )
        verdict, point = sizes.graph.prove([claim])
        return {names[key]: size for key, size in point} if verdict is False else None

    for point in _wishes(axes):
        wishes: list[int] = []
        for name in axes if facts else ():
            wish = sizes.index(sizes.equal(variables[name], point[name]))
            wishes += [wish] if solve([*wishes, wish]) is not None else []
        solved = solve(wishes) if facts else {}
        if solved is not None and (key := tuple((point | solved).values())) not in seen:
            seen.add(key)
            yield point | solved


def _feed(
    inputs: Sequence[onnx.ValueInfoProto], point: Mapping[str, int]
) -> dict[str, Array] | None:
    rng, feed = np.random.default_rng(0), {}
    for info in inputs:
        extents, kind = declared_extents(info, point), info.type.tensor_type.elem_type
        problem = f"--check cannot make the input '{info.name}'"
        if extents is None or kind not in onnx.helper.get_all_tensor_dtypes():
            raise Error(f"{problem}: its shape or type is unknown. Pass --inputs")
        shape = [
            size if isinstance(size, int) else point[place(info.name, axis)]
            for axis, size in enumerate(extents)
        ]
        span = math.prod(filter(None, shape))
        if span > _LARGEST_INPUT and max(point.values(), default=0) > 3:
            return None
        if span > _LARGEST_DECLARED_INPUT:
            raise Error(f"{problem}: {shape} is too large")
        dtype = onnx.helper.tensor_dtype_to_np_dtype(kind)
        # Zeros and ones are valid as masks and as indices.
        values = rng.normal(size=shape) if is_float(dtype) else rng.integers(0, 2, shape)
        feed[info.name] = np.asarray(values).astype(dtype)
    return feed
