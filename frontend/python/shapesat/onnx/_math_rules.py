"""The shapes of operators that compute: elementwise, products, reductions and windows."""

from __future__ import annotations

from fractions import Fraction

import numpy as np

from ._graph import INTEGRAL_TYPES, Extents, present
from ._operator import Call, Unknown, resolve_axes, rule
from ._sizes import FLOAT_LIMIT, CannotRun, Shape, Size, Sizes, Term

#: The operand that changes nothing, and the places where it may stand.
_NEUTRAL = {"Add": (0, (1, 0)), "Sub": (0, (1,)), "Mul": (1, (1, 0)), "Div": (1, (1,))}
_NEUTRAL |= {"And": (1, (1, 0)), "Or": (0, (1, 0))}


@rule(
    """Abs Acos Acosh Asin Asinh Atan Atanh BitwiseNot Ceil Celu Clip Cos Cosh CumSum
    DequantizeLinear Elu Erf Exp Floor Gelu GroupNormalization HardSigmoid HardSwish Hardmax
    InstanceNormalization IsInf IsNaN LRN LeakyRelu Log LogSoftmax LpNormalization
    MeanVarianceNormalization Mish Neg Not QuantizeLinear RMSNormalization Reciprocal Relu
    ReverseSequence RotaryEmbedding Round Scatter ScatterElements ScatterND Selu Shrink Sigmoid
    Sign Sin Sinh Softmax Softplus Softsign Sqrt Swish Tan Tanh ThresholdedRelu Trilu"""
)
def _like_operand(call: Call) -> list[Extents]:
    return [call.shape()]


@rule("Dropout")
def _dropout(call: Call) -> list[Extents]:
    mode = call.node.input(2)
    is_training = mode is not None and (mode.array is None or mode.array.any())
    call.is_identity = not is_training and len(call.node.outputs) == 1
    return [call.shape()]


@rule("Identity Cast CastLike")
def _copy(call: Call) -> list[Extents]:
    dtype = present(call.node.input(0)).dtype
    wanted = call.node.attribute("to", present(call.node.inputs[-1]).dtype)
    call.is_identity = call.node.op == "Identity" or dtype == wanted != 0
    return [call.shape()]


@rule(
    """Add And BitShift BitwiseAnd BitwiseOr BitwiseXor Div Equal Greater GreaterOrEqual Less
    LessOrEqual Max Mean Min Mod Mul Or PRelu Pow Sub Sum Where Xor"""
)
def _elementwise(call: Call) -> list[Extents]:
    number, places = _NEUTRAL.get(call.node.op, (0, ()))
    for place in places:
        array, other = present(call.node.input(place)).array, present(call.node.input(1 - place))
        if array is None or array.size != 1 or array.ndim > len(other.shape or ()):
            continue
        # Of floats, only -0.0 can be added and only 0.0 subtracted, or a zero could change sign.
        is_negative = call.node.op == "Add" and call.dtype(place) not in INTEGRAL_TYPES
        if array.item() == number and np.signbit(float(array.item())) == is_negative:
            call.is_identity, call.kept = True, 1 - place
    return [call.broadcast(*call.shapes())]


@rule("DynamicQuantizeLinear")
def _dynamic_quantize(call: Call) -> list[Extents]:
    return [call.shape(), []]


@rule("BatchNormalization")
def _batch_normalization(call: Call) -> list[Extents]:
    return [call.shape(), call.shape(1)]


@rule("LayerNormalization")
def _layer_normalization(call: Call) -> list[Extents]:
    if call.opset < 17:
        call.dtypes = [call.dtype(1)]  # It is ONNX Runtime's own there.
    shape, axis = call.shape(), call.axis(-1)
    return [shape, [*shape[:axis], *[1] * (len(shape) - axis)]]


@rule("MatMul MatMulInteger QLinearMatMul")
def _matmul(call: Call) -> list[Extents]:
    return multiplied(call, call.shape(), call.shape(3 if call.node.op == "QLinearMatMul" else 1))


def multiplied(call: Call, a: Shape, b: Shape) -> list[Extents]:
    if not a or not b:
        raise CannotRun("an operand has rank 0")
    call.require_equal(a[-1], b[-2] if len(b) > 1 else b[0])
    return [[*call.broadcast(a[:-2], b[:-2]), *a[-2:-1], *(b[-1:] if len(b) > 1 else ())]]


@rule("Gemm")
def _gemm(call: Call) -> list[Extents]:
    a = call.shape(0)
    *rows, inner = (*a[:-2], *a[-2:][::-1]) if call.node.attribute("transA") else a
    other, columns = call.shape(1)[:: -1 if call.node.attribute("transB") else 1]
    call.require_equal(inner, other)
    return [[*rows, columns]]


@rule("Einsum")
def _einsum(call: Call) -> list[Extents]:
    operands, arrow, output = call.node.attribute("equation").replace(" ", "").partition("->")
    extents: dict[str, list[Shape]] = {}
    for labels, shape in zip(operands.replace("...", ".").split(","), call.shapes(), strict=True):
        spanned = len(shape) - len(labels) + 1
        if spanned < 0 or ("." not in labels and spanned != 1):
            raise CannotRun(f"'{labels}' does not fit rank {len(shape)}")
        for label in labels:
            width = spanned if label == "." else 1
            extents.setdefault(label, []).append(shape[:width])
            shape = shape[width:]
    if not arrow:
        output = "".join(sorted(k for k in extents if k == "." or len(extents[k]) == 1))
    result: list[Size | None] = []
    for label in output.replace("...", "."):
        shapes = extents.get(label, [()])
        for axis in range(-max(map(len, shapes)), 0):
            # Runtimes differ on which other extents they let meet.
            first, *rest = [s[axis] for s in shapes if len(s) >= -axis and s[axis] != 1] or [1]
            agree = all(call.sizes.same(first, size) for size in rest)
            result.append(
                first
                if agree and (len(shapes) == len(rest) + 1 or call.sizes.holds(first > 0))
                else None
            )
    return [result]


def _reduced(call: Call, axes: list[int]) -> list[Extents]:
    shape, keeps = call.shape(), call.node.attribute("keepdims", 1)
    return [[1 if i in axes else size for i, size in enumerate(shape) if keeps or i not in axes]]


@rule(
    """ReduceL1 ReduceL2 ReduceLogSum ReduceLogSumExp ReduceMax ReduceMean ReduceMin ReduceProd
    ReduceSum ReduceSumSquare"""
)
def _reduce(call: Call) -> list[Extents]:
    rank = len(call.shape())
    axes = call.literals(1) if call.has(1) else call.node.attribute("axes", [])
    if not axes and not call.node.attribute("noop_with_empty_axes"):
        axes = range(rank)
    return _reduced(call, resolve_axes(axes, rank))


@rule("ArgMax ArgMin")
def _arg_extreme(call: Call) -> list[Extents]:
    return _reduced(call, [call.axis(0)])


@rule("TopK")
def _top_k(call: Call) -> list[Extents]:
    result, axis, k = list(call.shape()), call.axis(-1), call.natural(call.scalar(1))
    call.sizes.require(k <= result[axis], "k is larger than the axis")
    result[axis] = k
    return [result]


@rule("GlobalAveragePool GlobalLpPool GlobalMaxPool")
def _global_pool(call: Call) -> list[Extents]:
    return [[*call.shape()[:2], *[1] * (len(call.shape()) - 2)]]


def _auto_pad(call: Call) -> str:
    """ONNX Runtime reads an empty one as NOTSET."""
    mode: str = call.node.attribute("auto_pad") or "NOTSET"
    if mode not in ("NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER"):
        raise Unknown
    return mode


def _windows(call: Call, kernel: Shape) -> list[tuple[Size, Size, int, int, int]]:
    """For each spatial axis: its extent, the window, the stride, and the padding at both ends."""
    node, space, rank = call.node, call.shape()[2:], len(kernel)
    pads = (_auto_pad(call) == "NOTSET" and node.attribute("pads")) or [0] * 2 * rank
    dilations = zip(kernel, node.attribute("dilations") or [1] * rank, strict=True)
    windows = [call.sizes.call("onnx_window", *pair) for pair in dilations]
    strides = node.attribute("strides") or [1] * rank
    if min(strides) < 1:
        raise CannotRun("a stride is not positive")
    return list(zip(space, windows, strides, pads[:rank], pads[rank:], strict=True))


def _keeps_size(call: Call) -> bool:
    return _auto_pad(call).startswith("SAME")


@rule("Conv ConvInteger QLinearConv")
def _conv(call: Call) -> list[Extents]:
    return convolved(call, call.shape(3 if call.node.op == "QLinearConv" else 1))


def convolved(call: Call, weights: Shape) -> list[Extents]:
    if present(call.node.input(0)).shape is None:
        return [[None, weights[0], *[None] * len(weights[2:])]]
    sizes, result = call.sizes, [call.shape()[0], weights[0]]
    for n, window, stride, before, after in _windows(call, weights[2:]):
        if _keeps_size(call):
            result.append(sizes.call("ceildiv", n, stride))
        else:
            sizes.require(n + (before + after) >= window, "the kernel is wider than its input")
            result.append(sizes.call("onnx_windows", n, window, stride, before, after))
    return [result]


@rule("ConvTranspose")
def _conv_transpose(call: Call) -> list[Extents]:
    node, sizes, weights = call.node, call.sizes, call.shape(1)
    result: list[Size | None] = [call.shape()[0], weights[1] * node.attribute("group", 1)]
    windows = _windows(call, weights[2:])
    if node.attribute("output_shape"):
        return [result + node.attribute("output_shape")[-len(windows) :]]
    extras = node.attribute("output_padding") or [0] * len(windows)
    for (n, window, stride, before, after), extra in zip(windows, extras, strict=True):
        if not _keeps_size(call):
            result.append(
                sizes.call("onnx_transposed_len", n, window, stride, before, after, extra)
            )
        else:
            # Where the padding would be negative, runtimes differ.
            result.append(n * stride if extra == 0 and sizes.holds(window >= stride) else None)
    return [result]


@rule("AveragePool LpPool MaxPool")
def _pool(call: Call) -> list[Extents]:
    node, sizes, kernel = call.node, call.sizes, call.node.attribute("kernel_shape")
    rounds_up, is_automatic = node.attribute("ceil_mode"), _auto_pad(call) != "NOTSET"
    result: list[Size | None] = list(call.shape()[:2])
    for k, (n, window, stride, before, after) in zip(kernel, _windows(call, kernel), strict=True):
        if (rounds_up and is_automatic) or (_keeps_size(call) and window != k):
            result.append(None)  # ONNX Runtime and the specification differ.
        elif _keeps_size(call):
            result.append(sizes.call("ceildiv", n, stride))
        else:
            name = "onnx_ceil_windows" if rounds_up else "onnx_windows"
            result.append(sizes.call(name, n, window, stride, before, after))
    return [result]


def _scaled(sizes: Sizes, size: Size, scale: float) -> Size | None:
    """ONNX Runtime multiplies in float32, which rounds a long axis even at a scale of 1."""
    ratio = Fraction(scale)
    exact = size * ratio.numerator // ratio.denominator if ratio.denominator < 2**62 else None
    if isinstance(size, Term):
        odd = ratio.numerator // (ratio.numerator & -ratio.numerator)
        return None if exact is None else sizes.unless_rounded(exact, size, FLOAT_LIMIT // odd + 1)
    return exact if exact == int(np.float32(size) * np.float32(scale)) else None


@rule("Resize Upsample")
def _resize(call: Call) -> list[Extents]:
    node, shape = call.node, call.shape()
    axes = resolve_axes(node.attribute("axes", range(len(shape))), len(shape))
    extents: Extents = [None] * len(axes)
    if call.has(3) and call.shape(3) != (0,):
        if node.attribute("keep_aspect_ratio_policy", "stretch") == "stretch":
            extents = [call.natural(size) for size in call.entries(3)]
    elif node.attribute("coordinate_transformation_mode") != "tf_crop_and_resize":
        # Before opset 11 there is no region of interest, and before 9 the scales are an attribute.
        operand = node.input(1 if call.opset < 11 else 2)
        scales = np.array(node.attribute("scales", ())) if operand is None else operand.array
        if scales is not None and np.all(np.isfinite(scales) & (scales > 0)):
            factors = dict(zip(axes, scales.tolist(), strict=True))
            return [[_scaled(call.sizes, n, factors.get(i, 1)) for i, n in enumerate(shape)]]
    resized = dict(zip(axes, extents, strict=True))
    is_scaled = not call.has(3) or call.shape(3) == (0,)
    return [[resized.get(axis, None if is_scaled else size) for axis, size in enumerate(shape)]]


@rule("STFT")
def _short_time_fourier_transform(call: Call) -> list[Extents]:
    sizes, (batch, samples, *_), step = call.sizes, call.shape(), call.scalar(1)
    length = call.scalar(3) if call.has(3) else call.shape(2)[0]
    if not sizes.all_positive((step, length)):
        return [[batch, None, None, 2]]
    sizes.require(length <= samples, "the frame is longer than the signal")
    # ONNX Runtime divides in float32.
    frames = sizes.call("onnx_windows", samples, length, step, 0, 0)
    frames = sizes.unless_rounded(frames, samples + step, FLOAT_LIMIT)
    return [[batch, frames, length // 2 + 1 if call.node.attribute("onesided", 1) else length, 2]]
