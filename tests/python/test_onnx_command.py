"""python -m shapesat.onnx: its table, its files and its errors."""

import contextlib
import os
import pkgutil
import pty
import subprocess
import sys
import tomllib
from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx_models import assert_same, model_of, outputs, parse, session

from shapesat.onnx import __main__ as command
from shapesat.onnx import _optimize, _report
from shapesat.onnx._axes import Premises

TEXT = """g (float[b, s, 64] x) => (float[?, ?] y) <int64[1] two = {2}, int64[1] rest = {-1}> {
    sx = Shape(x) e = Gather(sx, two) t = Concat<axis=0>(rest, e) z = Reshape(x, t) y = MatMul(z, w)
}"""


#: ONNX Runtime ends its process on an empty batch.
GRU = "<float[1, 3, 1] w = {1, 2, 3}> { y = GRU<hidden_size=1>(x, w, w) }"


def save(path, weight=1.0, **options):
    model = parse(TEXT)
    weights = np.full((64, 64), weight, np.float32)
    model.graph.initializer.append(onnx.numpy_helper.from_array(weights, "w"))
    onnx.save(model, path, **options)


def save_external(path, weight=1.0):
    save(path, weight, save_as_external_data=True, location=f"{weight}.bin", size_threshold=0)


def files(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


@pytest.fixture
def run(monkeypatch, capsys, tmp_path):
    monkeypatch.chdir(tmp_path)
    save("in.onnx")

    def call(*arguments):
        monkeypatch.setattr(sys, "argv", ["onnx", *arguments])
        return command._main(), capsys.readouterr().err

    return call


def test_the_command_prints_a_table_and_checks(run):
    arguments = ["in.onnx", "out.onnx", "--check", "--dim", "b=2", "--assume", "s % 100 == 5"]
    done = subprocess.run(
        [sys.executable, "-m", "shapesat.onnx", *arguments], capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    rows = [line.split() for line in done.stdout.splitlines()]
    assert rows[-2:] == [["shape", "nodes", "3", "0"], ["all", "nodes", "5", "2"]]
    assert "same outputs at b=2, s=" in done.stderr


def test_external_data_is_copied_and_earlier_data_kept(run, tmp_path):
    (tmp_path / "out").mkdir()
    for weight, names in ((1.0, 2), (1.0, 2), (2.0, 3)):
        save_external("in.onnx", weight)
        assert run("in.onnx", "out/m.onnx", "--check")[0] == 0
        assert assert_same(onnx.load("in.onnx"), onnx.load("out/m.onnx"))
        assert len(files(tmp_path / "out")) == names
        (tmp_path / f"{weight}.bin").unlink()
    assert (tmp_path / "out/m.onnx").stat().st_size < 1000


def test_a_model_can_be_replaced_in_place(run):
    save_external("in.onnx")
    before = onnx.load("in.onnx")
    assert run("in.onnx", "in.onnx")[0] == run("in.onnx", "in.onnx")[0] == 0
    assert assert_same(before, onnx.load("in.onnx"))


def truncate(name):
    return lambda folder: (folder / name).write_bytes((folder / name).read_bytes()[:150])


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (truncate("in.onnx"), "is truncated"),
        (truncate("1.0.bin"), "is cut short"),
        (lambda folder: (folder / "1.0.bin").unlink(), "is missing"),
        (lambda folder: (folder / "in.onnx").unlink(), "No such file"),
        (lambda folder: (folder / "in.onnx").write_bytes(b""), "no graph"),
    ],
)
def test_a_failure_changes_no_file(run, tmp_path, damage, message):
    save_external("in.onnx")
    assert run("in.onnx", "out.onnx")[0] == 0
    damage(tmp_path)
    before = files(tmp_path)
    status, error = run("in.onnx", "out.onnx")
    assert (status, files(tmp_path)) == (1, before)
    assert message in error


def test_check_catches_a_wrong_result(run, tmp_path, monkeypatch):
    save("wrong.onnx", 2.0)
    monkeypatch.setattr(
        _optimize, "run", lambda *_, **__: _optimize.Outcome(onnx.load("wrong.onnx"), [])
    )
    status, error = run("in.onnx", "out.onnx", "--check")
    assert (status, "the outputs differ at b=1, s=1" in error) == (1, True)
    assert not (tmp_path / "out.onnx").exists()


def test_the_output_cannot_replace_the_weights_of_the_input(run, tmp_path):
    save_external("in.onnx")
    before = files(tmp_path)
    status, error = run("in.onnx", "1.0.bin")
    assert (status, files(tmp_path)) == (1, before)
    assert "holds the external data" in error


def relocate(location):
    model = onnx.load("in.onnx", load_external_data=False)
    model.graph.initializer[-1].external_data[0].value = location
    Path("inner").mkdir()
    Path("inner/in.onnx").write_bytes(model.SerializeToString())


@pytest.mark.parametrize("location", ["../1.0.bin", "{}/1.0.bin", "link.bin", "up/1.0.bin"])
def test_external_data_must_be_inside_the_folder(run, tmp_path, location):
    save_external("in.onnx")
    relocate(location.format(tmp_path))
    Path("inner/link.bin").symlink_to("../1.0.bin")
    Path("inner/up").symlink_to("..")
    status, error = run("inner/in.onnx", "out.onnx")
    assert (status, "the model's folder" in error, Path("out.onnx").exists()) == (1, True, False)


def test_shared_weights_are_copied_once(run):
    save_external("in.onnx")
    model = onnx.load("in.onnx", load_external_data=False)
    model.graph.initializer.append(model.graph.initializer[-1])
    model.graph.initializer[-1].name = "tied"
    model.graph.node[-1].output[0] = "half"
    model.graph.node.append(onnx.helper.make_node("MatMul", ["half", "tied"], ["y"]))
    Path("in.onnx").write_bytes(model.SerializeToString())
    assert run("in.onnx", "modèle 'final'.onnx", "--check")[0] == 0
    assert Path("modèle 'final'.onnx.data").stat().st_size == Path("1.0.bin").stat().st_size


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["in.onnx", "out.onnx", "--assume", "s < \udcff"], "expected UTF-8"),
        (["in.onnx", "\udcff.onnx"], "expected UTF-8"),
        (["/dev/zero", "out.onnx"], "at most 2 GB"),
        ([".", "out.onnx"], "Is a directory"),
    ],
)
def test_a_wrong_argument_is_an_error(run, tmp_path, arguments, message):
    save_external("in.onnx")
    before = files(tmp_path)
    status, error = run(*arguments)
    assert (status, files(tmp_path)) == (1, before)
    assert message in error


@pytest.mark.parametrize(
    ("text", "status", "message"),
    [
        (
            "(bfloat16[n] x) => (bfloat16[?] y, int64[1] s) { y = Identity(x) s = Shape(x) }",
            0,
            "n=0",
        ),
        (f"(float[{10**12}] x) => (float[?] y) {{ y = Relu(x) }}", 1, "is too large"),
        ("(float[n] x) => (float[?] y) { y = RandomUniformLike(x) }", 0, "same outputs"),
        (
            "(float[n] x) => (float[?] y) { u = Identity(x) y = RandomNormalLike(u) }",
            0,
            "n=2",
        ),
        (
            "(float[?, 1, ?] x) => (float[?, ?, ?] y) { y = MaxPool<kernel_shape=[3]>(x) }",
            0,
            "x.shape[2]=7",
        ),
        (f"(float[s, b, 1] x) => (float[?, ?, ?, ?] y) {GRU}", 0, "same outputs"),
        ("(seq(float[n]) x) => (seq(float[n]) y) { y = Identity(x) }", 1, "cannot make the input"),
    ],
    ids=["bfloat16", "terabyte", "random", "moved random", "unnamed", "crash", "sequence"],
)
def test_check_on_other_inputs(run, text, status, message):
    onnx.save(parse(f"g {text}"), "in.onnx")
    found, error = run("in.onnx", "out.onnx", "--check")
    assert (found, message in error) == (status, True), error


def test_check_takes_any_name_of_an_axis(run):
    model = onnx.load("in.onnx")
    model.graph.input[0].type.tensor_type.shape.dim[0].dim_param = "batch size"
    onnx.save(model, "in.onnx")
    status, error = run(
        "in.onnx", "out.onnx", "--check", "--dim", "batch size=5", "--assume", "s>3"
    )
    assert (status, "same outputs at batch size=5, s=" in error) == (0, True)


def test_check_seeds_a_model_with_external_data(run):
    save_external("in.onnx")
    model = onnx.load("in.onnx", load_external_data=False)
    model.graph.node[-1].output[0] = "product"
    model.graph.node.append(onnx.helper.make_node("RandomUniformLike", ["product"], ["noise"]))
    model.graph.node.append(onnx.helper.make_node("Add", ["product", "noise"], ["y"]))
    Path("in.onnx").write_bytes(model.SerializeToString())
    assert run("in.onnx", "out.onnx", "--check")[0] == 0


def test_a_crash_of_the_runtime_is_an_error(run, monkeypatch):
    monkeypatch.setattr("shapesat.onnx._runtime.load", lambda _: os._exit(1))
    assert run("in.onnx", "out.onnx", "--check") == (
        1,
        "error: --check: ONNX Runtime ended its process\n",
    )


@pytest.mark.parametrize(
    ("write", "status", "message"),
    [
        (lambda: np.savez("a.npz", x=np.ones((2, 3, 64), "f4")), 0, "same outputs at a.npz"),
        (lambda: np.savez("a.npz", x=np.ones((2, 3, 63), "f4")), 1, "the original fails at a.npz"),
        (lambda: np.savez("a.npz", other=np.ones(1)), 1, "the original fails at a.npz"),
        (lambda: np.savez("a.npz", x=np.array([{}])), 1, "no .npz file"),
        (lambda: Path("a.npz").write_text("text"), 1, "no .npz file"),
        (lambda: None, 1, "No such file"),
    ],
)
def test_check_takes_the_users_inputs(run, write, status, message):
    write()
    found, error = run("in.onnx", "out.onnx", "--inputs", "a.npz")
    assert (found, message in error, Path("out.onnx").exists()) == (status, True, not status), error


def test_a_model_and_its_data_may_be_links_into_one_folder(run):
    save_external("in.onnx")
    Path("snapshot").mkdir()
    for name in ("in.onnx", "1.0.bin"):
        Path("snapshot", name).symlink_to(f"../{name}")
    assert run("snapshot/in.onnx", "out.onnx")[0] == 0
    assert assert_same(onnx.load("in.onnx"), onnx.load("out.onnx"))


def test_a_terminal_shows_progress_and_then_clears_it(run, monkeypatch):
    assert run("in.onnx", "out.onnx") == (0, "")
    screen, terminal = pty.openpty()
    with os.fdopen(terminal, "w") as stream, monkeypatch.context() as patch:
        patch.setattr(sys, "stderr", stream)
        assert run("in.onnx", "out.onnx", "--check")[0] == 0
    shown = b""
    with contextlib.suppress(OSError), os.fdopen(screen, "rb", 0) as stream:
        while part := stream.read(4096):
            shown += part
    *progress, last = shown.decode().split("\r\x1b[K")
    assert {"optimizing: 5 nodes", "checking at b=1, s=1"} <= set(progress)
    assert last.startswith("same outputs")


def test_the_installed_command_is_this_one():
    project = tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text())["project"]
    assert pkgutil.resolve_name(project["scripts"]["shapesat-onnx"]) is command._main


def test_shapes_need_no_output(run, monkeypatch, capsys, tmp_path):
    monkeypatch.setattr(sys, "argv", ["onnx", "in.onnx", "--shapes"])
    assert (command._main(), capsys.readouterr().out) == (0, "y: [b * s, 64]\n")
    assert list(files(tmp_path)) == ["in.onnx"]
    with pytest.raises(SystemExit, match="2"):
        run("in.onnx")


def u_net(depth, down, join):
    body = "scales = Constant<value_floats=[1.0, 1.0, 2.0, 2.0]>() d0 = Relu(x)"
    for level in range(depth):
        body += f" d{level + 1} = MaxPool<{down}, strides=[2, 2]>(d{level})"
    body += f" u{depth} = Relu(d{depth})"
    for level in reversed(range(depth)):
        body += (
            f' r{level} = Resize(u{level + 1}, "", scales) u{level} = {join}(r{level}, d{level})'
        )
    return parse(f"g (float[1, 1, height, width] x) => (float[?, ?, ?, ?] u0) {{ {body} }}")


@pytest.mark.parametrize("down", ["kernel_shape=[2, 2]", "kernel_shape=[3, 3], pads=[1, 1, 1, 1]"])
def test_the_conditions_of_a_u_net_are_one_remainder(down):
    assert _report.report(u_net(5, down, "Concat<axis=1>"), Premises()).splitlines() == [
        "u0: [1, 6, height, width]",
        "requires height % 32 == 0",
        "requires width % 32 == 0",
    ]


@pytest.mark.parametrize(
    "model",
    [
        u_net(3, "kernel_shape=[2, 2]", "Add"),
        u_net(3, "kernel_shape=[3, 3], pads=[1, 1, 1, 1]", "Add"),
    ],
)
def test_the_conditions_admit_each_size_that_runs(model):
    _, *lines = _report.report(model, Premises()).splitlines()
    runner, admitted, ran = session(model), set(), set()
    for height in range(1, 70):
        point = {"height": height, "width": 32}
        if all(eval(line.removeprefix("requires "), point) for line in lines):
            admitted.add(height)
        if outputs(runner, {"x": np.ones((1, 1, height, 32), "f4")}) is not None:
            ran.add(height)
    assert ran <= admitted
    assert {height for height in admitted - ran if height > 16} == set()


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("y = Squeeze(x, v1)", "y: [b, 8]\nrequires s == 1"),
        ("y = MatMul(x, x)", "y: [b, 8, 8]\nrequires s == 8"),
        ("t = Transpose<perm=[2, 1, 0]>(x) y = MatMul(t, t)", "y: [8, b, b]\nrequires b == s"),
        ("y, i = TopK<axis=1>(x, v3)", "y: [b, 3, 8]\nrequires s >= 3"),
        ("y = NonZero(x)", "y: [3, ?]"),
        ("y = my.Op(x)", "y: unknown rank"),
    ],
)
def test_the_report(body, expected):
    assert _report.report(model_of(body), Premises()) == expected


def test_annotate_writes_every_shape(run):
    model = onnx.parser.parse_model("""<ir_version: 9, opset_import: ["": 18]>
        g (float[b, s, 2] x, float[b, t, 2] w) => (float[?, ?, ?] y) <float[2] k = {1, 2}>
        { z = Add(x, w) y = LayerNormalization(z, k, k) }""")
    onnx.save(model, "in.onnx")
    for options, names in (((), []), (("--annotate",), ["z"])):
        assert run("in.onnx", "out.onnx", *options)[0] == 0
        assert [info.name for info in onnx.load("out.onnx").graph.value_info] == names
