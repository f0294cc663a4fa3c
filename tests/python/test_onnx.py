"""What shapesat.onnx removes and what it must keep, on small models."""

import onnx
import pytest
from onnx_models import assert_same_at, left, model_of, operators, parse, shape_of

from shapesat.onnx import _optimize, optimize
from shapesat.onnx._axes import Premises


@pytest.mark.parametrize("allowzero", [0, 1])
def test_a_reshape_target_becomes_constant(allowzero):
    body = f"t = Concat<axis=0>(b, s, m1, v4) y = Reshape<allowzero={allowzero}>(x, t)"
    assert left(model_of(body, output="float[?, ?, ?, ?] y")) == "Reshape"


def test_minus_one_needs_the_other_sizes_to_be_positive():
    body = "e = Mul(v2, v4) n = Mul(s, e) t = Concat<axis=0>(b, n) y = Reshape<allowzero=1>(x, t)"
    model = model_of(body, output="float[?, ?] y")
    assert "Shape" in left(model)
    assert left(model, (1, 2, 5), assume="b > 0") == "Reshape"


def test_a_zero_entry_copies_the_operand():
    body = "t = Concat<axis=0>(s, b, m1) z = Reshape(x, t) y = Shape(z) w = Relu(z)"
    assert "Reshape" in left(model_of(body, output="int64[3] y, float[?, ?, ?] w"))


def test_a_reshape_that_can_fail_is_no_no_op():
    body = "t = Concat<axis=0>(m1, s, e) z = Reshape(x, t) y = Relu(z)"
    model = model_of(f"e = Gather(sx, v2) {body}")
    assert left(model) == "Relu Reshape"
    assert left(model, (1, 3), assume=["s >= 1"]) == "Relu"


def test_expand_needs_no_equal_and_where():
    body = """t = Concat<axis=0>(v3, b, m1, v1) e = Equal(t, m1) w = Where(e, v1, t)
        y = Expand(x, w)"""
    assert left(model_of(body, output="float[?, ?, ?, ?] y")) == "Expand"


def test_pads_are_computed_as_a_vector():
    body = """p = Mod(s, v3) q = Sub(v3, p) r = Mod(q, v3) u = Mod(b, v3) v = Sub(v3, u)
        w = Mod(v, v3) t = Concat<axis=0>(v0, w, v0, r, v0, v0) c = Concat<axis=0>(m1, v2)
        m = Reshape(t, c) n = Transpose(m) pads = Reshape(n, m1) y = Pad(x, pads)"""
    assert left(model_of(body)) == "Concat Mod Neg Pad Shape"


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [("v0, s, v1", "Relu"), ("v0, big, v1", "Relu"), ("m1, low, v1, m1", "Relu Slice")],
)
def test_only_a_whole_forward_slice_is_dropped(arguments, expected):
    assert left(model_of(f"low = Neg(big) z = Slice(x, {arguments}) y = Relu(z)")) == expected


def test_an_assumption_removes_a_slice():
    model = model_of("z = Slice(x, v0, v4, v1) y = Relu(z)")
    assert left(model) == "Relu Slice"
    assert left(model, (0, 1, 4), assume="s <= 4") == "Relu"


@pytest.mark.parametrize("op", ["Div", "Mod", "Mod<fmod=1>"])
def test_division_of_negative_sizes(op):
    body = f"d = Sub(s, v4) e = Add(d, v0) n = Neg(v3) p = {op}(e, v3) q = {op}(e, n)"
    model = model_of(f"{body} y = Concat<axis=0>(p, q)", output="int64[2] y")
    assert "Shape" in left(model, range(9))


def test_arithmetic_that_wraps_is_left_alone():
    assert "Add" in left(model_of("n = Add(s, big) y = Max(n, v0)", output="int64[1] y"))


def test_a_decided_if_is_inlined():
    body = """c = GreaterOrEqual(s, v0) y = If(c) <
        then_branch = t () => (float[?, ?, ?] p) { p = Relu(x) },
        else_branch = e () => (float[?, ?, ?] q) { q = Neg(x) }>"""
    assert left(model_of(body)) == "Relu"


def test_a_check_in_a_branch_says_nothing_outside():
    body = """c = Equal(s, v1) z = If(c) <
        then_branch = t () => (float[?, ?, ?] p) { o = Squeeze(x, v1) p = Unsqueeze(o, v1) },
        else_branch = e () => (float[?, ?, ?] q) { q = Neg(x) }>
        y = Slice(z, v0, v1, v1)"""
    assert "Slice" in left(model_of(body))


def test_a_branch_that_cannot_run_must_still_load():
    body = """c = Equal(s, v3) y = If(c) <then_branch = t () => (float[?, ?, ?] p) {
            e = Gather(sx, v2) n = Neg(e) t = Concat<axis=0>(v1, v1, n) p = Reshape(x, t) },
        else_branch = e () => (float[?, ?, ?] q) { q = Neg(x) }>"""
    assert "If" in left(model_of(body), (1, 3))
    assert "cannot run" in _optimize.run(model_of(body), Premises()).notes[0]


def test_a_node_that_only_inference_refuses_must_still_load():
    body = """t = Concat<axis=0>(b, s, m1) u = Slice(t, v0, big) n = Mul(s, v0) k = Add(n, v3)
        w = Slice(u, v0, k) z = Reshape(x, w) m = Transpose<perm=[2, 1, 0]>(z)
        r = ReduceSum<keepdims=0>(m, v2) y = Einsum<equation="...i,...ij->...j">(z, r)"""
    assert "Einsum" in left(model_of(body), (1, 3))


def test_a_loop_keeps_only_invariant_extents():
    body = """n = Squeeze(b, v0) z = Loop(n, yes, x) <body = l (int64 i, bool c, float[?, ?, ?] a)
        => (bool d, float[?, ?, ?] e) { d = Identity(c) e = Concat<axis=1>(a, x) }> y = Relu(z)"""
    batch, length, width = shape_of(optimize(model_of(body)), "z")
    assert (batch, width) == ("b", 8)
    assert length.startswith("unk_")


def test_scan_stacks_its_items():
    body = """z = Scan<num_scan_inputs=1, scan_input_axes=[1], body = l (float[?, ?] a)
        => (float[?, ?] e) { t = Shape(a) r = Relu(a) e = Reshape(r, t) }>(x) y = Relu(z)"""
    model = model_of(body)
    assert left(model, (1, 3), assume="s > 0") == "Relu Relu Scan"
    assert shape_of(optimize(model, assume="s > 0"), "z") == ["s", "b", 8]


def test_the_rest_simplifies_around_an_unknown_operator():
    body = """z = my.Op(x) t = Shape(z) u = Reshape(z, t) c = Concat<axis=0>(b, s, m1)
        w = Reshape(x, c) y = Add(u, w)"""
    model = model_of(body)
    assert operators(optimize(model)) == {"Op": 1, "Shape": 1, "Reshape": 2, "Add": 1}
    model.graph.value_info.append(onnx.helper.make_tensor_value_info("z", 1, [2, 3, 8]))
    assert operators(optimize(model))["Shape"] == 1


def test_a_size_that_depends_on_data_is_read_at_run_time():
    body = "z = NonZero(x) t = Shape(z) r = Gather(t, v0) n = Gather(t, v1) k = Add(r, v1)"
    model = model_of(f"{body} y = Concat<axis=0>(k, n)", output="int64[2] y")
    assert left(model) == "Concat Gather NonZero Shape"


def test_axes_without_a_name_are_not_equal():
    model = model_of("t = Shape(z) y = Expand(x, t)", "float[1, 1, 8] x, float[1, 1, 8] z")
    for info in model.graph.input:
        info.type.tensor_type.shape.dim[1].dim_param = "?"
    assert operators(optimize(model))["Expand"] == 1


RECENT_MASK = """total = Shape<start=1, end=2>(mask) past = Sub(total, s)
    z = Slice(mask, past, big, v1) y = Mul(x, z)"""


def test_axes_of_one_name_may_differ():
    model = model_of(RECENT_MASK, "float[b, s, 8] x, float[b, s, 8] mask")
    assert_same_at(model, {"x": (1, 1, 8), "mask": (1, 6, 8)})
    assert shape_of(optimize(model), "z")[0] == "mask.shape[0]"
    assert operators(optimize(model, trust_names=True)) == {"Mul": 1}


def test_an_assumption_speaks_of_each_axis_with_the_name():
    body = "p = Slice(x, v0, v4, v1) q = Slice(z, v0, v4, v1) y = Concat<axis=1>(p, q)"
    model = model_of(body, "float[1, s, 8] x, float[1, s, 8] z")
    assert left(model, (1, 4), assume="s <= 4") == "Concat"


def test_a_name_is_a_formula_only_on_the_users_word():
    body = """c = Concat<axis=1>(cache, x) n = Shape<start=1, end=2>(c)
        z = Slice(mask, v0, n, v1) y = Mul(c, z)"""
    model = model_of(body, 'float[1, s, 8] x, float[1, p, 8] cache, float[1, "p + s", 8] mask')
    assert "Slice" in left(model, (1, 2, 5))
    assert operators(optimize(model, trust_names=True)) == {"Concat": 1, "Mul": 1}


def test_an_input_declared_a_scalar_may_have_any_rank():
    assert_same_at(parse("g (float x) => (int64 y) { y = Size(x) }"), {"x": (2, 3)})


def test_a_declared_rank_is_not_believed():
    model = parse("""g (float[n, 4] x) => (int64[?] y) <float z> {
        z = com.microsoft.Gelu(x) y = Shape(z) }""")
    assert_same_at(model, {"x": (2, 4)})


def test_a_stale_output_shape_gets_no_reader():
    model = parse("""g (float[n, 4] x) => (float[1, ?] y, int64[2] w) {
        z = Unique<axis=0>(x) y = Identity(z) w = Shape(z) }""")
    assert_same_at(model, {"x": (3, 4)})


@pytest.mark.parametrize("node", ["Conv<{}>(x, w)", "MaxPool<{}, kernel_shape=[3]>(x)"])
def test_an_empty_auto_pad_leaves_the_pads(node):
    text = f"""g (float[1, 1, n] x) => (int64[3] y) <float[1, 1, 3] w = {{1, 2, 3}}> {{
        z = {node.format('auto_pad="", pads=[1, 1]')} y = Shape(z) }}"""
    assert_same_at(parse(text), {"x": (1, 1, 7)})


@pytest.mark.parametrize(("scale", "length"), [(3, 5592407), (1, 2**24 + 1)])
def test_resize_rounds_a_long_axis(scale, length):
    model = parse(f"""g (float[n, 1] x) => (int64[2] y) <float[2] scales = {{{scale}, 2}}> {{
        z = Resize(x, "", scales) y = Shape(z) }}""")
    assert_same_at(model, {"x": (length, 1)})
    assert shape_of(optimize(model, assume="n <= 4096"), "z")[0] in ("n", "3 * n")


@pytest.mark.parametrize(
    "body",
    [
        "p = Mul(s, s) q = Mul(p, p) y = Div(q, p)",
        "p = Mul(s, s) q = Mul(p, p) r = Less(q, v0) y = Cast<to=7>(r)",
        "p = Mul(s, s) q = Mul(p, s) r = Mul(q, v3) y = Mod<fmod=1>(r, s)",
        "t = Concat<axis=0>(s, s, s) p = ReduceProd(t) y = Mod(p, s)",
    ],
)
def test_arithmetic_on_a_long_axis_wraps_and_rounds_as_before(body):
    for length in (60_001, 1_000_003):
        assert_same_at(model_of(body, output="int64[1] y"), {"x": (0, length, 8)})


def test_the_runtimes_optimizer_gets_no_target_that_it_would_break():
    body = """z = Slice(x, s, v0, v1) none = Shape<start=1, end=2>(z)
        t = Concat<axis=0>(v4, none, b) y = Reshape(z, t)"""
    assert_same_at(model_of(body), {"x": (2, 3, 8)})


def test_a_loop_that_may_make_no_pass_keeps_its_empty_output():
    body = """n = Squeeze(b, v0) y = Loop(n, yes) <body = l (int64 i, bool c)
        => (bool d, float[?] e) { d = Identity(c) z = Sub(s, s) t = Add(z, v3)
        e = ConstantOfShape(t) }>"""
    assert "Loop" in left(model_of(body, output="float[?, ?] y"))


def test_an_input_with_a_default_is_no_constant():
    model = model_of("y = Slice(x, v0, big, v1)", "float[b, s, 8] x, int64[1] big")
    result = optimize(model)
    assert operators(result) == {"Slice": 1}
    assert "big" in [tensor.name for tensor in result.graph.initializer]


def test_random_nodes_are_not_merged():
    body = "p = RandomUniformLike(x) q = RandomUniformLike(x) y = Sub(p, q)"
    assert operators(optimize(model_of(body)))["RandomUniformLike"] == 2


def test_a_lost_check_is_reported():
    model = model_of("z = Squeeze(x, v1) r = Relu(z) y = Shape(r)", output="int64[2] y")
    assert _optimize.run(model, Premises()).notes == [
        "no longer checked: Squeeze 'z' required s == 1"
    ]


def test_shapes_names_and_metadata_are_written():
    body = "z = Concat<axis=1>(x, x) y = Relu(z) w = Identity(y) n = Gather(sx, v2)"
    model = model_of(body, output="float[?, ?, ?] y, float[b, long, 8] w, int64[1] n")
    model.doc_string = "kept"
    onnx.helper.set_model_props(model, {"key": "value"})
    original = model.SerializeToString()
    result = optimize(model, dims={"b": 1})
    assert model.SerializeToString() == original
    assert shape_of(result, "z") == shape_of(result, "y") == [1, "2 * s", 8]
    assert shape_of(result, "w") == [1, "long", 8]
    assert [info.name for info in result.graph.output] == ["y", "w", "n"]
    assert result.graph.input[0].type.tensor_type.shape.dim[0].dim_value == 1
    assert (result.doc_string, result.metadata_props) == ("kept", model.metadata_props)
    assert result.opset_import == model.opset_import


def test_a_long_chain_needs_no_recursion():
    chain = " ".join(f"s{i + 1} = Add(s{i}, v1)" for i in range(1500))
    model = model_of(f"s0 = Identity(s) {chain} y = Identity(s1500)", output="int64[1] y")
    assert left(model, (3,)) == "Add Shape"


def test_a_split_with_an_empty_list_of_sizes_is_even():
    body = "none = Constant<value=int64[0] {}>() y, z = Split<axis=1>(x, none)"
    assert "Split" in operators(optimize(model_of(body, opset=13)))


@pytest.mark.parametrize("node", ["ReduceSum<keepdims=2>(x, v1)", "ArgMax<keepdims=-1>(x)"])
def test_a_flag_that_is_neither_0_nor_1_is_not_guessed_at(node):
    assert "Shape" in left(model_of(f"z = {node} y = Shape(z)", output="int64[?] y"), (1, 2))


@pytest.mark.parametrize(
    ("body", "output"),
    [
        ("t = Concat<axis=0>(big, m1) y = ReduceSum(t)", "int64[1] y"),
        ("z = Constant<value_float=0.0>() n = Neg(z) y = Where(yes, n, z)", "float y"),
    ],
)
def test_a_constant_on_which_runtimes_differ_is_not_folded(body, output):
    assert left(model_of(body, output=output), (1,)) in ("ReduceSum", "Where")
