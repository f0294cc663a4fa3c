"""python -m shapesat.onnx: its table, its files and its errors."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx_models import assert_same, parse

from shapesat.onnx import __main__ as command
from shapesat.onnx import _optimize

TEXT = """g (float[b, s, 64] x) => (float[?, ?] y) <int64[1] two = {2}, int64[1] rest = {-1}> {
    sx = Shape(x) e = Gather(sx, two) t = Concat<axis=0>(rest, e) z = Reshape(x, t) y = MatMul(z, w)
}"""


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
    monkeypatch.setattr(_optimize, "run", lambda *_: _optimize.Outcome(onnx.load("wrong.onnx"), []))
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
        ("(seq(float[n]) x) => (seq(float[n]) y) { y = Identity(x) }", 1, "cannot make the input"),
    ],
    ids=["bfloat16", "terabyte", "random", "sequence"],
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
