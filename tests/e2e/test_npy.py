"""Arrays as people save them, headers that lie, and outputs that cannot be written."""

import io
import itertools
import os
import pickle
import resource
import subprocess

import numpy as np
import pytest
from tensor_numpy import DTYPES

IDENTITY = "x: any[...]\nreturn x"


def saved(array, version=None):
    file = io.BytesIO()
    np.lib.format.write_array(file, array, version)
    return file.getvalue()


def header(shape):
    file = io.BytesIO()
    fields = {"descr": "<f4", "fortran_order": False, "shape": shape}
    np.lib.format.write_array_header_1_0(file, fields)
    return file.getvalue()


def written_by(save, *arguments):
    file = io.BytesIO()
    save(file, *arguments)
    return file.getvalue()


@pytest.fixture
def run(program, tmp_path):
    """Gives the exit code and the errors. `limit` is a resource and how much there is of it."""

    def run(source, *words, stdin=b"", limit=None, device="interpreter"):
        done = subprocess.run(
            [program, "run", "-e", source, *words, "--device", device],
            input=stdin,
            capture_output=True,
            cwd=tmp_path,
            timeout=60,
            check=False,
            preexec_fn=limit and (lambda: resource.setrlimit(limit[0], (limit[1], limit[1]))),
        )
        return done.returncode, done.stderr.decode()

    return run


def test_every_way_to_save_an_array_gives_the_same_tensor(run, tmp_path):
    wanted, words = [], []
    for dtype, order, layout, version, shape in itertools.product(
        DTYPES.values(), "<>", "CF", [1, 2, 3], [(), (0, 3), (2, 3, 4)]
    ):
        wanted.append(np.arange(np.prod(shape)).reshape(shape).astype(dtype))
        stored = wanted[-1].astype(np.dtype(dtype).newbyteorder(order), order=layout)
        path = tmp_path / f"größe={len(words)} $(x).npy"
        path.write_bytes(saved(stored, (version, 0)))
        words.append(f"x{len(words)}={path.name}")
    names = [f"x{k}" for k in range(len(words))]
    source = "".join(f"{name}: any[...]\n" for name in names) + f"return {', '.join(names)}"
    assert run(source, *words, "--out", "a=ß/b") == (0, "")
    for k, want in enumerate(wanted):
        np.testing.assert_array_equal(np.load(tmp_path / f"a=ß/b/{k}.npy"), want, strict=True)


@pytest.mark.parametrize("path", ["x.npy", "/dev/stdin"], ids=["file", "pipe"])
def test_what_is_not_one_array_gets_advice(run, tmp_path, path):
    whole = saved(np.ones(100_000, np.float32))
    for content, message in [
        (whole, ""),
        (whole[:-1], "takes 400000 bytes, but 399999 follow"),
        (whole + whole, "takes 400000 bytes, but "),
        (whole[:20], "ends inside its .npy header"),
        (b"", "it is empty"),
        (b"1.0,2.0,3.0\n", "save the array with np.save"),
        (written_by(np.savez, np.ones(2)), "save one array with np.save"),
        (pickle.dumps(np.ones(2)), "this is a pickle"),
        (saved(np.array([{}])), "pickled Python objects"),
        (saved(np.ones(2, np.int16)), "dtype '<i2' is not supported: save it as float16"),
        (saved(np.zeros(2, "f4,i4")), "save one field"),
    ]:
        (tmp_path / "x.npy").write_bytes(content)
        code, errors = run(IDENTITY, f"x={path}", stdin=content)
        assert code == (1 if message else 0)
        assert message in errors


@pytest.mark.unsanitized
@pytest.mark.parametrize("path", ["x.npy", "/dev/stdin"], ids=["file", "pipe"])
def test_a_header_cannot_claim_the_memory(run, tmp_path, path):
    for content, message in [
        (header((10**6, 250_000)), " 1000000000000 bytes"),
        (header((2**40, 2**40)), "overflows int64"),
        (b"\x93NUMPY\2\0\xff\xff\xff\xff", "limit of 1 MiB"),
    ]:
        (tmp_path / "x.npy").write_bytes(content)
        code, errors = run(IDENTITY, f"x={path}", stdin=content, limit=(resource.RLIMIT_AS, 10**9))
        assert (code, message in errors) == (1, True), errors


def test_an_endless_pipe_is_refused(shapesat, tmp_path):
    os.mkfifo(tmp_path / "x.npy")
    with subprocess.Popen("exec yes > x.npy", shell=True, cwd=tmp_path):
        assert "not a .npy file" in shapesat("run", "-e", IDENTITY, "x=x.npy", code=1).stderr


@pytest.mark.parametrize("device", ["interpreter", "cpu"])
def test_a_tensor_larger_than_the_machine_is_refused(run, device):
    huge = "zeros((10**7, 10**7))"
    for source in (huge, f"({huge} @ ones(10**7)).max()"):
        code, errors = run(source, device=device)
        assert (code, "out of memory: cannot allocate" in errors) == (1, True), errors


def test_outputs_that_cannot_all_be_written_leave_the_folder_as_it_was(run, tmp_path):
    np.save(tmp_path / "0.npy", np.arange(3))
    words = ["x: i64[n]\nreturn x + 1, tile(x, 10_000)", "x=0.npy", "--out"]
    code, errors = run(*words, ".", limit=(resource.RLIMIT_FSIZE, 4096))
    assert (code, "cannot write ./1.npy" in errors) == (1, True), errors
    for folder in ("0.npy", "0.npy/out", "/proc"):
        assert run(*words, folder)[0] == 1
    assert [path.name for path in tmp_path.iterdir()] == ["0.npy"]
    assert np.load(tmp_path / "0.npy").tolist() == [0, 1, 2]

    assert run(*words, ".") == (0, "")
    assert sorted(path.name for path in tmp_path.iterdir()) == ["0.npy", "1.npy"]
    assert np.load(tmp_path / "0.npy").tolist() == [1, 2, 3]
