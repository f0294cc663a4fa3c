"""The runtimes: choosing a device, the cache, and each way that a driver or compiler can fail."""

import os
import signal
import stat
import subprocess
import sys

import numpy as np
import pytest
from runner import EXAMPLES, Runner, assert_same, needs_gpu, needs_no_gpu

SLICE = "x: f32[n]\nreturn x[1:-1][1:-1][1:-1]"
# It uploads, gathers, checks, multiplies, and has a temporary.
EVERYTHING = "w: f32[n, n]\nids: i64[k]\nreturn take(w, ids, axis=0) @ w + array([1], dtype=f32)"
EVERYTHING_INPUTS = {"w": np.eye(3, dtype=np.float32), "ids": np.array([2, -3])}


@pytest.fixture
def run(program, tmp_path, monkeypatch):
    """Each test starts with an empty cache."""
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    return Runner(program, tmp_path)


def sliced(run, device, length=10, **env):
    x = np.arange(length, dtype=np.float32)
    if device == "stand-in":
        device, env = "cuda", run.stand_in(sanitize=False) | env
    result = run(SLICE, {"x": x}, device, env=env)
    assert result.code == 0, result.errors
    assert_same(result.outputs[0], x[3:-3])
    return result


def heavy(run, **env):
    """It is estimated at a billion operations, and does few."""
    source = "x: f32[n]\nreturn (broadcast_to(x, (2**30, n)) + 1)[:2]"
    result = run(source, {"x": np.ones(1, np.float32)}, "auto", "--effort", "none", env=env)
    assert result.outputs[0].tolist() == [[2], [2]], result.errors
    return result


@needs_no_gpu
def test_without_a_gpu_auto_says_so_if_it_would_have_taken_one(run):
    assert "note" not in sliced(run, "auto").errors
    result = heavy(run)
    assert "running on the CPU: " in result.errors
    assert result.statistic("device") == "cpu"


@needs_no_gpu
def test_without_a_gpu_cuda_says_what_is_missing(run):
    for source, device in [("n + 1", "cuda"), ("x: f32[n] @ cuda\nreturn x + 1", "auto")]:
        result = run(source, {"n": 1}, device)
        assert (result.code, result.outputs) == (1, [])
        assert "cannot run on CUDA: no NVIDIA driver" in result.errors or "cuInit" in result.errors


def test_auto_leaves_cuda_alone_unless_there_is_much_work_for_each_byte(run):
    log = run.folder / "log"
    env = run.stand_in(sanitize=False) | {"STAND_IN_LOG": str(log)}
    assert sliced(run, "auto", 1_000_000, **env).statistic("device") == "cpu"
    assert run("n + 1", {"n": 1}, "auto", env=env).statistic("device") == "cpu"
    asks = "x: f32[n]\nrequire(not x.is_cuda)\nreturn (broadcast_to(x, (2**30, n)) + 1)[0]"
    assert run(asks, {"x": np.ones(1, np.float32)}, "auto", "--effort", "none", env=env).code == 0
    assert not log.exists()
    assert heavy(run, **env).statistic("device") == "cuda(0)"


def test_auto_takes_the_device_that_the_program_declares(run):
    env = run.stand_in(sanitize=False)
    x = {"x": np.ones(2, np.float32)}
    assert run("x: f32[n] @ cpu\nreturn x.size", x, "auto", env=env).statistic("device") == "cpu"
    assert "there is no GPU 1" in run("x: f32[n] @ cuda(1)\nreturn x", x, "auto", env=env).errors
    assert run("x: f32[n] @ cuda\nreturn x", x, "cpu", env=env).code == 1


def test_a_gpu_that_nvrtc_does_not_know(run):
    log = run.folder / "log"
    sliced(run, "stand-in", STAND_IN_CAPABILITY="130", STAND_IN_LOG=str(log))
    assert "nvrtcGetPTX" in log.read_text()
    old = heavy(run, **run.stand_in(sanitize=False), STAND_IN_CAPABILITY="52")
    assert "cannot compile for this GPU, which is sm_52" in old.errors


@pytest.mark.parametrize(
    "compiler, reason", [("/no/such/c++", "not a program"), ("false", "failed")]
)
def test_without_a_compiler_the_interpreter_runs_and_says_so(run, compiler, reason):
    result = sliced(run, "cpu", CXX=compiler)
    assert "using the slow interpreter" in result.errors
    assert reason in result.errors
    batch = run("n: dim\nreturn 12 // n", {"n": np.array([1, 5])}, "cpu", env={"CXX": compiler})
    assert batch.outputs[0].tolist() == [12, 2]
    batch = run("n: dim\nreturn 12 // n", {"n": np.array([1, 0])}, "cpu", env={"CXX": compiler})
    assert "division by zero" in batch.errors
    assert "at element 1" in batch.errors


def test_a_rank_that_depends_on_the_sizes_is_interpreted(run):
    result = run("x: f32[n, 2]\nreturn squeeze(x) + 1", {"x": np.ones((1, 2), np.float32)}, "cpu")
    assert result.outputs[0].shape == (2,)
    assert "using the slow interpreter: program.shape:2:" in result.errors


def test_numbers_alone_compile_nothing(run):
    result = run("(n + 1) // 2, n > 0", {"n": 2**63 - 1}, "cpu", env={"CXX": "false"})
    assert [output.item() for output in result.outputs] == [2**62, True]
    assert (result.statistic("device"), result.statistic("kernels")) == ("cpu", "0")


@pytest.mark.parametrize("device", ["cpu", "stand-in"])
def test_other_sizes_compile_nothing_and_a_damaged_entry_is_rebuilt(run, device):
    assert [sliced(run, device, n).statistic("compilations") for n in (10, 0, 5000)] == [
        "1",
        "0",
        "0",
    ]
    (entry,) = (run.folder / "cache" / "shapesat").iterdir()
    assert stat.S_IMODE(entry.parent.stat().st_mode) == 0o700
    whole = entry.read_bytes()
    for damaged in (
        whole[: len(whole) // 2],
        whole[:1000] + bytes([whole[1000] ^ 1]) + whole[1001:],
    ):
        entry.write_bytes(damaged)
        assert sliced(run, device).statistic("compilations") == "1"
    assert sliced(run, device).statistic("compilations") == "0"


def test_the_cache_tells_architectures_apart(run):
    counts = [
        sliced(run, "stand-in", STAND_IN_CAPABILITY=c).statistic("compilations")
        for c in ("90", "75", "90")
    ]
    assert counts == ["1", "1", "0"]


def test_a_cache_that_others_can_write_to_is_not_used(run):
    folder = run.folder / "cache" / "shapesat"
    folder.mkdir(parents=True)
    folder.chmod(0o777)
    assert sliced(run, "cpu").statistic("device") == "cpu"
    assert not list(folder.iterdir())


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can give a file away")
def test_nothing_is_loaded_that_another_user_owns(run):
    sliced(run, "cpu")
    (entry,) = (run.folder / "cache" / "shapesat").iterdir()
    for path in (entry, entry.parent):
        os.chown(path, 65534, -1)
        assert sliced(run, "cpu").statistic("compilations") == "1"


def test_the_cache_is_made_private_and_drops_what_was_used_longest_ago(run):
    sliced(run, "cpu")
    folder = run.folder / "cache" / "shapesat"
    (used,) = folder.iterdir()
    folder.chmod(0o755)
    others = [folder / f"{k:016x}.kernels" for k in range(1000)]
    for age, path in enumerate([used, folder / "notes.txt", *others]):
        path.touch()
        os.utime(path, (age, age))
    assert sliced(run, "cpu").statistic("compilations") == "0"
    assert stat.S_IMODE(folder.stat().st_mode) == 0o700
    run("arange(n)", {"n": 1}, "cpu")
    assert [path for path in (used, folder / "notes.txt", *others) if not path.exists()] == others[
        :2
    ]
    os.truncate(others[-1], 2**28)
    os.utime(others[-1], (2000, 2000))
    run("-arange(n)", {"n": 1}, "cpu")
    assert len(list(folder.glob("*.kernels"))) == 3


def test_a_home_that_is_missing_or_read_only_is_left_alone(run):
    for home in (run.folder / "missing", "/proc"):
        assert sliced(run, "cpu", HOME=str(home), XDG_CACHE_HOME="").statistic("device") == "cpu"
    assert not (run.folder / "missing").exists()


def test_processes_can_fill_the_cache_at_once(run):
    command = [run.program, "run", "-e", "arange(n).sum()", "n=5", "--device", "cpu"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    processes = [subprocess.Popen(command, **pipes) for _ in range(4)]
    assert [process.communicate()[0] for process in processes] == [b"10\n"] * 4
    assert len(list((run.folder / "cache" / "shapesat").iterdir())) == 1


@pytest.mark.parametrize("name", ["a b;$(touch x)'\",\n", "-o", "@log"])
def test_paths_stay_paths(run, name):
    odd = run.folder / name
    odd.mkdir()
    (odd / "c++").write_text('#!/bin/sh\nexec c++ "$@"\n')
    (odd / "c++").chmod(0o700)
    result = sliced(run, "cpu", TMPDIR=name, XDG_CACHE_HOME=str(odd), CXX=str(odd / "c++"))
    assert result.statistic("device") == "cpu"
    assert sorted(path.name for path in odd.iterdir()) == ["c++", "shapesat"]


@pytest.mark.parametrize("name", ["INT", "TERM"])
def test_a_signal_during_a_compile_leaves_no_folder(run, name):
    scratch = run.folder / "scratch"
    scratch.mkdir()
    compiler = run.folder / "compiler"
    compiler.write_text(f"#!/bin/sh\nkill -{name} $PPID\nexec sleep 600\n")
    compiler.chmod(0o755)
    env = {"CXX": str(compiler), "TMPDIR": str(scratch)}
    result = run(SLICE, {"x": np.zeros(10, np.float32)}, "cpu", env=env)
    assert result.code == -signal.Signals[f"SIG{name}"]
    assert list(scratch.iterdir()) == []


def test_the_compiler_may_be_a_command_with_quoted_words(run):
    result = sliced(run, "cpu", CXX='c++ "-DUNUSED=a b"', TMPDIR="/proc")
    assert result.statistic("device") == "cpu"


@pytest.mark.parametrize("pools", ["1", "0"])
def test_every_call_of_the_driver_may_fail(run, pools):
    log = run.folder / "log"
    # Nothing can be released once a context is lost. The stand-in itself checks the other cases.
    env = run.stand_in(sanitize=False) | {"STAND_IN_POOLS": pools, "LSAN_OPTIONS": "detect_leaks=0"}
    run(EVERYTHING, EVERYTHING_INPUTS, "cuda", env=env)
    good = run(EVERYTHING, EVERYTHING_INPUTS, "cuda", env=env | {"STAND_IN_LOG": str(log)})
    calls = log.read_text().split()
    assert "cublasGemmStridedBatchedEx" in calls
    # The first and the last call of each function.
    firsts = {calls.index(name) for name in calls}
    lasts = {len(calls) - 1 - calls[::-1].index(name) for name in calls}
    for k in sorted(firsts | lasts if pools == "1" else {calls.index("cuMemAlloc_v2")}):
        result = run(
            EVERYTHING, EVERYTHING_INPUTS, "cuda", env=env | {"STAND_IN_FAIL_AT": str(k + 1)}
        )
        if result.code == 0:
            # Only a failure to release something goes unreported.
            assert calls[k] in ("cuCtxPushCurrent_v2", "cuCtxSynchronize")
            assert_same(result.outputs[0], good.outputs[0])
        else:
            assert (result.code, result.outputs) == (1, []), result.errors
            assert f"{calls[k]} failed: the stand-in refuses" in result.errors


def test_exhausted_memory_and_overflowing_sizes_leave_no_output(run):
    source = "n: dim\nreturn ones(3), ones((n, n))"
    env = run.stand_in(sanitize=False) | {"STAND_IN_MEMORY": "100000"}
    for device, n, message in [
        ("cuda", 1000, "out of memory"),
        ("cpu", 2**28, "out of memory"),
        ("cuda", 2**32, "overflows int64"),
        ("cpu", 2**31, "overflows int64"),
    ]:
        result = run(source, {"n": n}, device, env=env)
        assert (result.code, result.outputs) == (1, [])
        assert message in result.errors


def test_buffers_are_reused_and_released(run):
    source = "w: f32[n, n]\n" + "w = (w @ w)[::-1]\n" * 6 + "return w"
    log = run.folder / "log"
    env = run.stand_in(sanitize=False) | {
        "STAND_IN_LOG": str(log),
        "STAND_IN_MEMORY": str(3 * 4 * 32 * 32),
    }
    assert run.agrees(source, {"w": np.eye(32, dtype=np.float32)}, "cuda", env=env).code == 0
    assert log.read_text().count("cuMemAlloc") == 3


@pytest.mark.unsanitized
def test_the_interpreter_drops_what_it_no_longer_needs(run):
    # Its tensors take 2 MiB each, and 480 in all.
    source = "x = arange(n) * 1.0\n" + "x = x[::-1]\nx = x + x[0]\n" * 120 + "return x[:1]"
    command = [run.program, "run", *run.words(source, {"n": 2**18}), "--device", "interpreter"]
    result = run.call(["bash", "-c", 'ulimit -v 300000; "$@" --effort none', "-", *command])
    assert result.code == 0, result.errors


def test_arrays_for_scalars_must_fit_the_program(run):
    two, three = np.arange(2), np.arange(3)
    for source, inputs, message in [
        ("a + b", {"a": two, "b": three}, "the arrays before it have 2 elements"),
        ("a + 1", {"a": two.astype(np.float32)}, "it takes an integer"),
        ("a + 1", {"a": np.eye(2, dtype=np.int64)}, "one axis"),
        ("a: dim\nreturn ones(a)", {"a": two}, "computes no tensor"),
    ]:
        result = run(source, inputs, "cpu")
        assert result.code == 1
        assert message in result.errors
    inputs = {"x": np.ones(5, np.float32), "k": np.array([0, 2, 9], np.uint8)}
    assert run("k: dim\nreturn x[k:].shape[0]", inputs, "cpu").outputs[0].tolist() == [5, 3, 0]


@pytest.mark.unsanitized
@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=needs_gpu)])
def test_the_measuring_script(run, root, device):
    names = [path.stem for path in EXAMPLES] if device == "cuda" else ["split_heads"]
    command = [
        sys.executable,
        root / "tests/gpu/measure.py",
        "--device",
        device,
        "--megabytes",
        "1",
        *names,
    ]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr
    assert done.stdout.count(" right") == len(names)
