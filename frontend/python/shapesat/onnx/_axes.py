"""The sizes of the inputs' axes, and what the user says of them."""

from __future__ import annotations

import contextlib
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import onnx

from .._arguments import checked_text
from .._error import Error
from ._graph import named_axes
from ._sizes import Size, Sizes, Term, list_axes, symbol


@dataclass(frozen=True)
class Premises:
    """What the user vouches for."""

    #: Conditions on named axes.
    assume: Sequence[str] = ()
    #: The axes that are fixed.
    dims: Mapping[str, int] = field(default_factory=dict)
    #: Whether axes of one name are equal, and a name such as `past + seq` is that formula.
    trust_names: bool = False
    #: For a report alone: no input is empty, and floats do not round sizes.
    is_nominal: bool = False


def place(name: str, axis: int) -> str:
    """How formulas write an axis of an input, if no name tells it from others."""
    return f"{symbol(name)}.shape[{axis}]"


def formula_of(name: str, axes: Sequence[str], sizes: Sizes) -> Size | None:
    """What `name` says, if it is integer arithmetic on `axes`, whose variables `sizes` has."""
    if name.isidentifier():
        return None
    with contextlib.suppress(Error):
        root = sizes.graph.parse(name, "<axis>")
        size = sizes.wrap(root)
        is_known = not isinstance(size, Term) or size.variables <= set(axes)
        if is_known and not sizes.graph.is_bool(root) and not sizes.graph.may_fail(root):
            return size
    return None


def input_shapes(
    inputs: Sequence[onnx.ValueInfoProto], premises: Premises, sizes: Sizes
) -> list[list[Size] | None]:
    """The extents of each input, or None if its rank is unknown.

    ONNX Runtime checks the numbers and the rank that an input declares, unless that is 0. It never
    checks names, so axes that share one are each a variable of their own, such as `mask.shape[1]`.
    """
    names = named_axes(inputs)
    named: dict[str, Size] = {name: sizes.variable(symbol(name)) for name in names}
    claims = [_condition(text, names, sizes) for text in premises.assume]
    meanings = dict(named)
    for name in names if premises.trust_names else ():
        if (formula := formula_of(name, names, sizes)) is not None:
            meanings[name] = formula
    uses = Counter(dim.dim_param for info in inputs for dim in info.type.tensor_type.shape.dim)
    bearers: dict[str, list[Size]] = {symbol(name): [] for name in names}

    def extent(info: onnx.ValueInfoProto, axis: int) -> Size:
        dim = info.type.tensor_type.shape.dim[axis]
        name = dim.dim_param
        if dim.HasField("dim_value") and dim.dim_value >= 0:
            return int(dim.dim_value)
        if name not in named:
            return sizes.variable(place(info.name, axis))
        size = meanings[name]
        if uses[name] > 1 and not premises.trust_names:
            size = sizes.variable(place(info.name, axis))
        if name in premises.dims:
            sizes.assume(sizes.equal(size, premises.dims[name]), f"{name} == {premises.dims[name]}")
            size = premises.dims[name]
        bearers[symbol(name)].append(size)
        return size

    shapes = [
        [extent(info, axis) for axis in range(len(info.type.tensor_type.shape.dim))] or None
        for info in inputs
    ]
    first = {name: all_[0] for name, all_ in bearers.items()}
    for text, claim in zip(premises.assume, claims, strict=True):
        # A name speaks of each axis that has it.
        spoken = sorted(claim.variables) if isinstance(claim, Term) else []
        for choice in [first, *(first | {n: size} for n in spoken for size in bearers[n][1:])]:
            sizes.assume(sizes.substitute(claim, choice), text)
    sizes.is_nominal = premises.is_nominal
    for size in (size for shape in shapes for size in shape or () if premises.is_nominal):
        if not sizes.same(size, 0):
            sizes.assume(size > 0, f"{size} > 0")
    return shapes


def _condition(text: str, names: Sequence[str], sizes: Sizes) -> Size:
    try:
        root = sizes.graph.parse(checked_text(text), "--assume")
    except Error as error:
        raise Error(f"{error}\n{list_axes(names)}") from None
    if not sizes.graph.is_bool(root):
        raise Error(f"the assumption '{text}' is no condition")
    return sizes.wrap(root)
