"""Chains of views, folded weights, nodes that must stay, and the runtime's fusions."""

import numpy as np
import onnx
import onnxruntime
import pytest
from onnx_models import (
    assert_same,
    assert_same_at,
    left,
    model_of,
    operators,
    parse,
    session,
    shape_of,
)

from shapesat.onnx import _optimize, optimize
from shapesat.onnx._axes import Premises

SWAP = "Transpose<perm=[1, 0, 2]>"


def ints(*numbers):
    return f"Constant<value_ints={list(numbers)}>()"


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        (f"t = {SWAP}(x) z = {SWAP}(t)", ""),
        (f"t = {SWAP}(x) z = Transpose(t)", "Transpose"),
        ("u = Unsqueeze(x, v1) z = Squeeze(u, v1)", ""),
        ("u = Unsqueeze(x, v0) t = Transpose<perm=[1, 0, 2, 3]>(u) z = Squeeze(t, v1)", ""),
        (f"p = {ints(0, 0, 2, 4)} q = {ints(0, 0, 8)} r = Reshape(x, p) z = Reshape(r, q)", ""),
        (f"u = Unsqueeze(x, v0) t = {ints(-1, 3, 2)} z = Reshape(u, t)", "Reshape"),
        ("u = Slice(x, v1, big, v0) z = Slice(u, m1, v0, m1, m1)", "Slice"),
        ("u = Slice(x, v1, big, v2) z = Slice(u, v1, big, m1)", "Slice Slice"),
        # Each 0 copies an extent of the view, and not of its operand.
        (f"u = Unsqueeze(x, v0) t = {ints(0, 0, -1)} z = Reshape(u, t)", "Reshape Unsqueeze"),
        # The Squeeze refuses inputs.
        ("u = Squeeze(x, v1) z = Unsqueeze(u, v1)", "Squeeze Unsqueeze"),
    ],
)
def test_a_chain_is_shortened(body, expected):
    assert left(model_of(f"{body} y = Abs(z)")) == f"Abs {expected}".strip()


def test_a_transpose_of_merged_axes_needs_no_reshape():
    model = parse("""g (float[b, 2, s, 4] x) => (float[?, ?, ?, ?] y) <int64[1] rest = {-1},
        int64[4] order = {0, 1, 3, 2}> { last = Shape<start=2>(x) t = Concat<axis=0>(rest, last)
        merged = Reshape(x, t) z = Transpose<perm=[0, 2, 1]>(merged) whole = Shape(x)
        u = Gather(whole, order) y = Reshape<allowzero=1>(z, u) }""")
    assert left(model, (1, 2, 5), assume="s > 0") == "Transpose"
    assert "Reshape" in left(model)


@pytest.mark.parametrize(
    ("node", "stays"),
    [
        ("z = Dropout(x)", ""),
        ("z, mask = Dropout(x, half, no)", ""),
        ("z = Dropout(x, zero, yes)", "Dropout"),
        ("z = Mul(one, x)", ""),
        ("z = Div(one, x)", "Div"),
        ("z = Sub(x, zero)", ""),
        ("z = Add(x, zero)", "Add"),
        ("ones = Constant<value=float[1, 1, 1, 1] {1}>() z = Mul(x, ones)", "Mul"),
    ],
)
def test_only_a_node_that_changes_no_bit_is_dropped(node, stays):
    numbers = {"zero": 0.0, "half": 0.5, "one": 1.0}
    constants = " ".join(f"{name} = Constant<value_float={x}>()" for name, x in numbers.items())
    model = model_of(f"{constants} no = Not(yes) {node} y = Tanh(z)")
    model.graph.output[0].ClearField("type")
    assert list(operators(optimize(model))) == f"{stays} Tanh".split()
    assert assert_same(model, optimize(model), (1, 2))


def test_dropout_stays_for_its_mask():
    assert left(model_of("z, y = Dropout(x)", output="bool[?, ?, ?] y")) == "Dropout"


def test_the_places_of_a_constant_that_are_not_zero_are_folded():
    body = "c = Constant<value=float[2, 2] {0, 3, -0.0, -1}>() y = NonZero(c)"
    assert left(model_of(body, output="int64[2, ?] y"), (1,)) == ""


def with_weight(body, dtype=np.float32, values=None):
    """The graph reads `w`, of 64 by 128 elements."""
    model = model_of(f"{body} y = Cast<to=11>(z)", output="double[?, ?] y")
    values = np.arange(64 * 128) % 100 if values is None else np.resize(values, 64 * 128)
    weight = values.reshape(64, 128).astype(dtype)
    model.graph.initializer.append(onnx.numpy_helper.from_array(weight, "w"))
    return model


@pytest.mark.parametrize("dtype", [np.float32, np.float16, np.int8])
@pytest.mark.parametrize(
    "body",
    [
        "z = Transpose(w)",
        "u = Identity(w) t = Transpose(u) z = Slice(t, v1, big, v0, v2)",
        "p, q = Split<axis=1, num_outputs=2>(w) z = Concat<axis=0>(q, p)",
    ],
)
def test_a_weight_is_moved(body, dtype):
    assert set(left(with_weight(body, dtype), (1,)).split()) <= {"Cast"}


@pytest.mark.parametrize(
    "body",
    [
        "t = Transpose(w) z = MatMul(w, t)",
        "u = Identity(w) t = Transpose(u) z = MatMul(w, t)",
        "r = Concat<axis=0>(v2, v2) z = Tile(w, r)",
        "z = Concat<axis=0>(w, w)",
        "z = Identity(w)",
    ],
)
def test_folding_does_not_grow_the_file(body):
    model = with_weight(body)
    assert optimize(model).ByteSize() < model.ByteSize() + 200
    assert assert_same(model, optimize(model), (1,))


@pytest.mark.parametrize(
    ("body", "dtype", "op"),
    [("h = Cast<to=10>(w) z = Relu(h)", np.float32, "Cast"), ("z = Mul(w, c)", np.float16, "Mul")],
)
def test_float16_is_folded_only_where_it_does_not_round(body, dtype, op):
    body = f"three = Constant<value_float=3.0>() c = Cast<to=10>(three) {body}"
    exact, rounded = (with_weight(body, dtype, [0.5, x]) for x in (1.5, 1.001))
    assert left(exact, (1,)).split().count(op) == left(rounded, (1,)).split().count(op) - 1


HEADS = "t = Concat<axis=0>(b, s, v2, v4) heads = Reshape(x, t)"
HIDDEN_RANK = """t2 = Concat<axis=0>(b, m1) n = Shape(t2) whole = Slice(t2, v0, n)
    signal = Reshape(x, whole) step = Squeeze(v2) length = Squeeze(v4)
    y = STFT(signal, step, "", length)"""
DEAD_BRANCH = """c = Equal(s, v3) y = If(c) <then_branch = t () => (float[?, ?, ?] p) {
        e = Gather(sx, v2) n = Neg(e) u = Concat<axis=0>(v1, v1, n) p = Reshape(x, u) },
    else_branch = e () => (float[?, ?, ?] q) { q = Neg(x) }>"""
NO_PASS = """n = Squeeze(b, v0) y = Loop(n, yes) <body = l (int64 i, bool c)
    => (bool d, float[?] e) { d = Identity(c) z = Sub(s, s) u = Add(z, v3)
    e = ConstantOfShape(u) }>"""


@pytest.mark.parametrize(("body", "rank"), [(HIDDEN_RANK, 4), (DEAD_BRANCH, 3), (NO_PASS, 2)])
def test_the_rest_is_optimized_around_a_fragile_node(body, rank):
    outputs = f"float[{', '.join('?' * rank)}] y, float[?, ?, ?, ?] heads"
    model = model_of(f"{HEADS} {body}", output=outputs)
    outcome = _optimize.run(model, Premises())
    (reshape,) = (node for node in outcome.model.graph.node if node.output == ["heads"])
    assert reshape.input[1] in [tensor.name for tensor in outcome.model.graph.initializer]
    assert [note.partition(":")[0] for note in outcome.notes] == ["left as it is"]
    assert assert_same(model, outcome.model)
    assert_same_at(model, {"x": (2, 2, 8)})
    assert operators(optimize(outcome.model)) == operators(outcome.model)


def test_the_ancestors_of_a_fragile_node_are_optimized_if_that_shows_no_more():
    model = parse("""g (float[b, n] x) => (float[?, ?, ?, ?] y) <int64 step = {2}, int64 l = {4}> {
        u = Identity(x) signal = Relu(u) y = STFT(signal, step, "", l) }""")
    assert operators(optimize(model)) == {"Relu": 1, "STFT": 1}
    assert_same_at(model, {"x": (2, 9)})


def test_a_loop_without_a_pass_gives_the_rank_and_the_numbers_that_it_declares():
    body = """n = Squeeze(b, v0) z = Loop(n, yes) <body = l (int64 i, bool c)
        => (bool d, float[?, 8] e) { d = Identity(c) e = ReduceSum<keepdims=0>(x, v0) }>
        t = Transpose<perm=[1, 0, 2]>(z) back = Transpose<perm=[1, 0, 2]>(t) y = Shape(back)"""
    model = model_of(body, output="int64[3] y")
    assert "Transpose" not in left(model)
    assert shape_of(optimize(model, annotate=True), "z")[::2] == ["b", 8]


def fused(model, folder):
    """The operators that the runtime's optimizer leaves."""
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_EXTENDED
    options.optimized_model_filepath = str(folder / "fused.onnx")
    onnxruntime.InferenceSession(model.SerializeToString(), options)
    return operators(onnx.load(folder / "fused.onnx"))


NORMALIZED = """<float[1, 1, 3] w = {1, 2, 3}, float[1] k = {3}> {
    c = Conv(x, w) b = BatchNormalization(c, k, k, k, k) same = Identity(b) y = Relu(same)"""


def test_no_new_shape_node_keeps_the_runtime_from_fusing(tmp_path):
    outputs = "float[?, ?, ?] y, int64[3] shape"
    model = parse(f"g (float[n, 1, l] x) => ({outputs}) {NORMALIZED} shape = Shape(y) }}")
    assert "BatchNormalization" not in fused(optimize(model), tmp_path)


def test_ir_version_3_keeps_its_weights_constant(tmp_path):
    inputs = "float[n, 1, l] x, float[1, 1, 3] w, float[1] k"
    model = parse(f"g ({inputs}) => (float[?, ?, ?] y) {NORMALIZED} }}", 8, ir_version=3)
    result = optimize(model)
    onnx.checker.check_model(result, full_check=True)
    assert (result.ir_version, fused(result, tmp_path)) == (3, {"FusedConv": 1})
    assert [info.name for info in session(result).get_inputs()] == ["x"]


def test_a_residual_sum_keeps_the_names_that_fuse_it(tmp_path):
    model = parse("""g (float[b, s, 2] p, float[b, s, 2] q) => (float[?, ?, ?] y)
        <float[2] k = {1, 2}> { u = Tanh(p) v = Tanh(q) z = Add(u, v)
        y = LayerNormalization(z, k, k) }""")
    assert "SkipLayerNormalization" in fused(model, tmp_path)
    assert fused(optimize(model), tmp_path) == fused(model, tmp_path)


def test_the_runtime_is_told_more_shapes_only_on_request(tmp_path):
    model = parse("""g (float[b, s, 2] x, int64[1] end) => (float[?, ?, ?] y)
        <float[2] k = {1, 2}, int64[1] one = {1}> { t = Slice(x, one, end, one)
        u = Tanh(t) v = Exp(t) z = Add(u, v) y = LayerNormalization(z, k, k) }""")
    plain, annotated = optimize(model), optimize(model, annotate=True)
    assert fused(plain, tmp_path) == fused(model, tmp_path) != fused(annotated, tmp_path)
    assert [info.name for info in annotated.graph.value_info] == ["t", "u", "v", "z"]


def test_an_attention_mask_keeps_the_two_unsqueezes_that_the_runtime_looks_for():
    body = "u = Unsqueeze({}, v1) y = Unsqueeze(u, v2)"
    mask, other = (
        model_of(text, "float[b, s] x", "float[?, ?, ?, ?] y")
        for text in (body.format("x"), f"r = Relu(x) {body.format('r')}")
    )
    assert (left(mask), left(other)) == ("Unsqueeze Unsqueeze", "Relu Unsqueeze")


@pytest.mark.parametrize("entries", ["eight, s, three", "d, three, v1"])
def test_a_folded_entry_leaves_no_lone_one_beside_a_zero(entries):
    body = f"""eight = Gather(sx, v2) three = Gather(sx, v3)
        d = Mul(s, eight) t = Concat<axis=0>(v0, {entries}) y = Reshape(x, t)"""
    model = model_of(body, "float[b, s, 8, 3] x", "float[?, ?, ?, ?] y")
    assert_same_at(model, {"x": (0, 5, 8, 3)})


@pytest.mark.parametrize(
    "node",
    [
        "z = Slice(u, v4, big, v2, m1)",
        'f = Constant<value=float[3] {1, 1, 0.7}>() z = Resize(u, "", f)',
        'z = MaxPool<auto_pad="SAME_UPPER", dilations=[2], strides=[2], kernel_shape=[3]>(u)',
        """k = Constant<value=float[1, 1, 3] {1, 1, 1}>()
        z = ConvTranspose<auto_pad="SAME_UPPER", strides=[2], output_padding=[1]>(u, k)""",
        "none = Constant<value=int64[0] {}>() z = Squeeze(u, none)",
    ],
)
def test_the_runtime_sees_no_more_of_a_node_that_it_infers_wrongly(node):
    body = f"""ten = Gather(sx, v2) real = Cast<to=1>(ten) length = Cast<to=7>(real)
        t = Concat<axis=0>(v1, v1, length) u = Expand(w, t) {node} y = Shape(z)"""
    model = model_of(body, "float[b, s, 10] x, float[1] w", "int64[?] y")
    assert_same_at(model, {"x": (2, 3, 10), "w": (1,)})
