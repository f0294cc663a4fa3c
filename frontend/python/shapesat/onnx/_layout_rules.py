"""The shapes of operators that move elements, and the other operands that would do for them."""

from __future__ import annotations

from collections.abc import Sequence
from functools import reduce

from .._engine import INT64_MAX
from ._graph import INTEGER_LIMITS, Extents, Lanes, present
from ._operator import Call, Fragile, Unknown, resolve_axes, resolve_axis, rule
from ._sizes import AXIS_LIMIT, DOUBLE_LIMIT, CannotRun, Shape, Size, Sizes, Term, product

#: Going backward, ONNX Runtime reads these ends as "past the front". The specification does not.
_DISPUTED_ENDS = (2**31 - 1, INT64_MAX)
#: A Slice reads any lower index as it reads this one, which leaves room for arithmetic.
_BEFORE_ANY_AXIS = -(2**62)


def shape_window(call: Call) -> Shape:
    """What a Shape node gives."""
    return call.shape()[call.node.attribute("start", 0) : call.node.attribute("end")]


@rule("Shape")
def _shape(call: Call) -> list[Extents]:
    return [[None if present(call.node.input(0)).shape is None else len(shape_window(call))]]


@rule("Size")
def _size(call: Call) -> list[Extents]:
    return [[]]


@rule("ConstantOfShape")
def _constant_of_shape(call: Call) -> list[Extents]:
    return [[call.natural(size) for size in call.entries(0)]]


@rule("Range")
def _range(call: Call) -> list[Extents]:
    if any(call.symbols(present(value)) is None for value in call.node.inputs):
        return [[None]]
    start, limit, step = map(call.scalar, range(3))
    call.sizes.require(call.sizes.apply("!=", step, 0), "the step is 0")
    # ONNX Runtime subtracts in the operands' type, and divides in doubles.
    sizes, widest = call.sizes, INTEGER_LIMITS[present(call.node.input(0)).dtype]
    is_fine = isinstance(step, int) and abs(step) <= DOUBLE_LIMIT // AXIS_LIMIT
    if not sizes.fits(limit - start, widest if is_fine else min(widest, DOUBLE_LIMIT)):
        return [[None]]
    return [[sizes.call("range_len", start, limit, step)]]


def _inferred_extent(sizes: Sizes, operand: Shape, others: list[Size]) -> Size:
    """What -1 stands for. Beside a zero, ONNX Runtime divides the extents that are not zero."""
    quotient = sizes.quotient(operand, others)
    if sizes.all_positive(others):
        return sizes.named(quotient)
    top, bottom = ([sizes.apply("max", size, 1) for size in part] for part in (operand, others))
    return sizes.named(
        sizes.apply("if", product(others) > 0, quotient, sizes.quotient(top, bottom))
    )


def _same_size(sizes: Sizes, a: Shape, b: Sequence[Size]) -> Size:
    return sizes.equal(product(a), product(b))


def _unwrapped(sizes: Sizes, operand: Shape, wanted: list[Size]) -> list[Size]:
    """A product in int32 has not wrapped if the other entries leave the axis no other extent."""
    exact = [sizes.unwrapped.get(size, size) for size in wanted]
    others = [size for size in wanted if size not in sizes.unwrapped]
    is_forced = len(others) == len(wanted) - 1 and sizes.all_positive(others)
    return exact if is_forced and sizes.holds(_same_size(sizes, operand, exact)) else wanted


@rule("Reshape")
def _reshape(call: Call) -> list[Extents]:
    sizes, wanted = call.sizes, call.entries(1)
    copies, operand = not call.node.attribute("allowzero", 0), present(call.node.input(0)).shape
    if any(isinstance(size, int) and size < -1 for size in wanted):
        raise CannotRun("an entry is below -1")
    if not copies and 0 in wanted and -1 in wanted:
        raise Fragile("it has allowzero, and both 0 and -1 in its target")
    if operand is not None:
        wanted = _unwrapped(sizes, operand, wanted)
    if operand is None or not all(size == -1 or sizes.holds(size >= 0) for size in wanted):
        return [[size if sizes.holds(size > 0) else None for size in wanted]]
    if wanted.count(-1) > 1:
        raise CannotRun("more than one entry is -1")

    # The choices are found first, so that the node's own checks cannot justify them.
    result = list(wanted)
    for axis, size in enumerate(wanted):
        if copies and size != -1 and axis < len(operand) and not sizes.holds(size > 0):
            result[axis] = sizes.call("onnx_reshape_extent", size, operand[axis])
    others = [size for size in result if size != -1]
    is_positive = sizes.all_positive(others)
    may_copy = [
        axis < len(operand) and size != -1 and sizes.same(size, operand[axis])
        for axis, size in enumerate(result)
    ]
    if -1 in wanted and (is_positive or not copies):
        result[wanted.index(-1)] = _inferred_extent(sizes, operand, others)
    if (
        -1 not in result
        and sizes.holds(_same_size(sizes, operand, result))
        and (
            not copies
            or all(sizes.holds(size > 0) for size in wanted[len(operand) :] if size != -1)
        )
    ):
        _offer_any_target(call, operand, wanted, result)
        return [result]
    if copies:
        lanes = [
            (result[axis] if size == 0 else size, 0) if copy else (size,)
            for axis, (size, copy) in enumerate(zip(wanted, may_copy, strict=True))
        ]
        call.node.choices[1] = [tuple(lanes)]
        for size in others if -1 in wanted else wanted[len(operand) :]:
            sizes.require(size > 0, "an entry is 0 where that has no meaning")
    if -1 in result:
        # With no zero beside it, as was just required.
        result[wanted.index(-1)] = sizes.named(sizes.quotient(operand, others))
    sizes.require(_same_size(sizes, operand, result), "the number of elements changes")
    return [result]


def _offer_any_target(call: Call, operand: Shape, wanted: list[Size], result: list[Size]) -> None:
    """The Reshape is proved to succeed, so any target with the same result will do."""
    sizes, node = call.sizes, call.node
    positive = [sizes.holds(size > 0) for size in result]
    kept = [i < len(operand) and sizes.same(size, operand[i]) for i, size in enumerate(result)]
    call.is_identity, call.is_view = len(result) == len(operand) and all(kept), True
    if present(node.input(1)).tensor is not None:
        return
    lanes = [(size,) * (positive[i] or kept[i]) + (0,) * kept[i] for i, size in enumerate(result)]
    free = [i for i in range(len(result)) if all(positive[:i] + positive[i + 1 :])]

    def targets(lanes: Sequence[tuple[Size, ...]]) -> list[Lanes]:
        return [tuple(lanes), *((*lanes[:i], (-1,), *lanes[i + 1 :]) for i in free)]

    if not node.attribute("allowzero", 0):
        extended = [
            (*lane, size) if size != -1 else lane for lane, size in zip(lanes, wanted, strict=True)
        ]
        node.choices[1] = targets(extended)
    elif fixed := [target for target in targets(lanes) if literal_choice(target) is not None]:
        del node.attributes["allowzero"]
        node.choices[1] = fixed
    else:
        node.choices[1] = targets([(size,) for size in result])


def literal_choice(lanes: Lanes) -> list[int] | None:
    choice = [next((size for size in lane if isinstance(size, int)), None) for lane in lanes]
    return None if None in choice else [size for size in choice if size is not None]


@rule("Expand")
def _expand(call: Call) -> list[Extents]:
    sizes, operand, wanted = call.sizes, call.shape(), call.entries(1)
    extra = len(wanted) - len(operand)
    lanes: list[tuple[Size, ...]] = []
    for axis, size in enumerate(wanted):
        had = operand[axis - extra] if axis >= extra else 1
        lanes.append((1, had, size) if size == 1 or sizes.same(size, had) else (size,))
    idle = next((axis for axis, lane in enumerate(lanes) if len(lane) == 1), len(lanes))
    call.is_identity = extra <= 0 and idle == len(lanes)
    call.node.choices[1] = [tuple(lanes), *([tuple(lanes[idle:])] if extra <= 0 < idle else [])]
    return [call.broadcast(operand, tuple(map(call.natural, wanted)))]


@rule("Tile")
def _tile(call: Call) -> list[Extents]:
    shape, repeats = call.shape(), call.entries(1)
    call.is_identity = all(count == 1 for count in repeats)
    return [[n * call.natural(count) for n, count in zip(shape, repeats, strict=True)]]


@rule("Flatten")
def _flatten(call: Call) -> list[Extents]:
    shape, axis = call.shape(), call.node.attribute("axis", 1)
    axis = axis if axis == len(shape) else resolve_axis(axis, len(shape))
    call.is_identity, call.is_view = (len(shape), axis) == (2, 1), True
    return [[product(shape[:axis]), product(shape[axis:])]]


@rule("Squeeze")
def _squeeze(call: Call) -> list[Extents]:
    shape, sizes = call.shape(), call.sizes
    if call.has(1):
        axes = resolve_axes(call.literals(1), len(shape))
        if not axes:
            raise Unknown
    elif all(size == 1 or sizes.holds(sizes.apply("!=", size, 1)) for size in shape):
        axes = [axis for axis, size in enumerate(shape) if size == 1]
    else:
        raise Unknown
    for axis in axes:
        call.require_equal(shape[axis], 1)
    call.is_identity, call.is_view = not axes, True
    return [[size for axis, size in enumerate(shape) if axis not in axes]]


@rule("Unsqueeze")
def _unsqueeze(call: Call) -> list[Extents]:
    result, axes = list(call.shape()), call.literals(1)
    for axis in sorted(resolve_axes(axes, len(result) + len(axes))):
        result.insert(axis, 1)
    call.is_view = True
    return [result]


def permutation(call: Call) -> list[int]:
    shape, given = present(call.node.input(0)).shape, call.node.attribute("perm")
    axes = list(range(len(given if shape is None and given else call.shape())))
    order: list[int] = axes[::-1] if given is None else given
    if sorted(order) != axes:
        raise CannotRun(f"{order} is no permutation of {len(axes)} axes")
    return order


@rule("Transpose")
def _transpose(call: Call) -> list[Extents]:
    order = permutation(call)
    call.is_identity = order == sorted(order)
    if (shape := present(call.node.input(0)).shape) is None:
        return [[None] * len(order)]
    moved = [axis for axis in order if shape[axis] != 1]
    call.is_view = moved == sorted(moved)
    return [[shape[axis] for axis in order]]


@rule("Concat")
def _concat(call: Call) -> list[Extents]:
    shapes, axis, sizes = call.shapes(), call.axis(0), call.sizes
    call.is_identity = len(shapes) == 1
    result: list[Size | None] = []
    for index, extents in enumerate(zip(*shapes, strict=True)):
        if index == axis:
            result.append(sum(extents))
        elif all(sizes.same(size, extents[0]) for size in extents):
            result.append(extents[0])
        else:
            # ONNX Runtime lets an empty operand have any extents, so only a full one tells.
            full = [shape[index] for shape in shapes if sizes.all_positive(shape)]
            result.append(reduce(call.require_equal, full) if full else None)
    return [result]


@rule("Split")
def _split(call: Call) -> list[Extents]:
    shape, axis, sizes, count = call.shape(), call.axis(0), call.sizes, len(call.node.outputs)
    # ONNX Runtime reads an empty list of sizes as none.
    if call.has(1) and call.entries(1):
        parts = [call.natural(part) for part in call.entries(1)]
        call.require_equal(sum(parts), shape[axis])
    elif "num_outputs" in call.node.attributes:
        parts = [sizes.call("ceildiv", shape[axis], count)] * (count - 1)
        parts.append(call.natural(sizes.call("onnx_last_part", shape[axis], count)))
    else:
        call.require_equal(shape[axis] % count, 0)
        parts = [shape[axis] // count] * count
    if len(parts) != count:
        raise CannotRun(f"{len(parts)} sizes are given for {count} outputs")
    return [[*shape[:axis], part, *shape[axis + 1 :]] for part in parts]


def slice_bounds(call: Call) -> list[tuple[int, Size, Size, Size]]:
    """The axis, start, end and step of each part of a Slice."""
    starts, ends = call.entries(1), call.entries(2)
    axes = resolve_axes(call.literals(3) if call.has(3) else range(len(starts)), len(call.shape()))
    steps = call.entries(4) if call.has(4) else [1] * len(starts)
    bounds = list(zip(axes, starts, ends, steps, strict=True))
    for _, _, end, step in bounds:
        if end in _DISPUTED_ENDS and not call.sizes.holds(step >= 0):
            raise Unknown
    return bounds


@rule("Slice")
def _slice(call: Call) -> list[Extents]:
    sizes, result = call.sizes, list(call.shape())
    try:
        bounds = slice_bounds(call)
    except Unknown:
        return [[None] * len(result)]
    call.is_identity = True
    ends: list[tuple[Size, ...]] = []
    for axis, start, end, step in bounds:
        n = result[axis]
        reaches_end = sizes.holds(step > 0) and (end == INT64_MAX or sizes.holds(end >= n))
        ends.append((end, INT64_MAX) if reaches_end else (end,))
        sizes.require(sizes.apply("!=", step, 0), "the step is 0")
        ends_at = [max(i, _BEFORE_ANY_AXIS) if isinstance(i, int) else i for i in (start, end)]
        result[axis] = sizes.call(
            "onnx_slice_len", n, ends_at[0], n if reaches_end else ends_at[1], step
        )
        # With step 1, only the whole axis has full length.
        call.is_identity &= step == 1 and sizes.same(result[axis], n)
    if call.node.input(2) is not None:
        call.node.choices[2] = [tuple(ends)]
    return [result]


@rule("Pad")
def _pad(call: Call) -> list[Extents]:
    result, pads = list(call.shape()), call.entries(1)
    axes = resolve_axes(call.literals(3), len(result)) if call.has(3) else range(len(result))
    call.is_identity = all(pad == 0 for pad in pads)
    for axis, before, after in zip(axes, pads[: len(axes)], pads[len(axes) :], strict=True):
        result[axis] = call.natural(result[axis] + before + after)
    return [result]


@rule("Gather")
def _gather(call: Call) -> list[Extents]:
    shape, axis = call.shape(), call.axis(0)
    return [[*shape[:axis], *call.shape(1), *shape[axis + 1 :]]]


@rule("GatherElements")
def _gather_elements(call: Call) -> list[Extents]:
    return [call.shape(1)]


@rule("GatherND")
def _gather_nd(call: Call) -> list[Extents]:
    *outer, depth = call.shape(1)
    if isinstance(depth, Term):
        raise Unknown
    return [[*outer, *call.shape()[call.node.attribute("batch_dims", 0) + depth :]]]


@rule("NonZero")
def _non_zero(call: Call) -> list[Extents]:
    array, rank = present(call.node.input(0)).array, len(call.shape())
    return [[rank or None, None if array is None or not rank else int((array != 0).sum())]]


@rule("OneHot")
def _one_hot(call: Call) -> list[Extents]:
    result: list[Size | None] = list(call.shape())
    is_integer = call.symbols(present(call.node.input(1))) is not None
    result.insert(call.axis(-1, len(result) + 1), call.scalar(1) if is_integer else None)
    return [result]


@rule("DepthToSpace SpaceToDepth")
def _blocks(call: Call) -> list[Extents]:
    (batch, depth, *space), block = call.shape(), call.node.attribute("blocksize")
    if block < 1:
        raise CannotRun("the block size is not positive")
    if call.node.op == "DepthToSpace":
        call.require_equal(depth % (block * block), 0)
        return [[batch, depth // (block * block), *(size * block for size in space)]]
    for size in space:
        call.require_equal(size % block, 0)
    return [[batch, depth * block * block, *(size // block for size in space)]]
