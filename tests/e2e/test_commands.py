"""The command line: inputs, options, formats and exit codes."""

import json
import os
import re
import shlex
import signal
import subprocess
from pathlib import Path

import pexpect
import pytest
import z3

TRIPLE_SLICE = "x[1:-1][1:-1][1:-1].shape[0]"
SHARED = "n: dim\nk: int\nassume(n < 50)\nrequire(k != 0)\nreturn n // k, min(n // k, 7) + 0\n"


def test_a_lone_expression_gives_an_expression(shapesat):
    done = shapesat("simplify", "-e", TRIPLE_SLICE)
    assert done.stdout in ("max(x.shape[0] - 6, 0)\n", "max(0, x.shape[0] - 6)\n")
    assert done.stderr == ""


def test_a_file_standard_input_and_text_agree(shapesat, tmp_path):
    (tmp_path / "é 'a'.shape").write_text(SHARED)
    expected = shapesat("simplify", "-e", SHARED).stdout
    assert expected.splitlines()[-1].startswith("return ")
    assert shapesat("simplify", "é 'a'.shape").stdout == expected
    assert shapesat("simplify", "-", stdin=SHARED).stdout == expected


def test_text_may_start_with_a_minus_sign(shapesat):
    assert shapesat("simplify", "-e", "--n").stdout == "n\n"
    assert shapesat("simplify", "-e", "-n + 1").stdout == "1 - n\n"
    assert shapesat("simplify", "-e", "-j").stdout == "-j\n"


def test_assumptions_add_up(shapesat):
    done = shapesat("simplify", "--assume", "a <= b", "-e", "min(a, c)", "--assume", "b <= c")
    assert done.stdout == "a\n"


def test_effort_none_changes_nothing(shapesat):
    assert shapesat("simplify", "--effort", "none", "-e", "(n + 0) * 1").stdout == "(n + 0) * 1\n"


def test_the_rule_files_do_the_work(shapesat):
    source = "min(n, n + 1) + ceildiv(m, 1)"
    assert "min" not in shapesat("simplify", "-e", source).stdout
    assert "min" in shapesat("simplify", "--no-default-rules", "-e", source).stdout


def test_a_users_rule_is_checked_then_used(shapesat, tmp_path):
    (tmp_path / "true.rules").write_text("mine: min(a, b) -> a  when a <= b\n")
    (tmp_path / "false.rules").write_text("mine: min(a, b) -> a\n")
    command = ("simplify", "--no-default-rules", "-e", "min(n, n + 1)", "--rules")
    assert shapesat(*command, "true.rules").stdout == "n\n"
    assert shapesat("rules", "check", "true.rules").stdout == "1 of 1 rules proved\n"
    for refused in (
        (*command, "false.rules"),
        (*command, "false.rules", "--trust-rules"),
        ("rules", "check", "false.rules"),
    ):
        assert shapesat(*refused, code=1).stderr.startswith("false.rules:1:1: mine is false at")


SHADOWING = """\
def ceildiv(a, b) = 100 * a + b
def slice_bound(n, i, step) = 0
def range_len(start, stop, step) = later(start)
def later(a) = a + 7
min_dominated: ceildiv(a, 0) -> a * 100
"""


@pytest.mark.parametrize(
    ("text", "result"),
    [
        ("ceildiv(n, 2)", "100 * n + 2"),
        ("range_len(n, 0, 1)", "n + 7"),
        ("slice_len(10, 2, 8, 1)", "6"),
        ("x: f32[10]\nreturn x[2:8].shape[0], arange(5).shape[0]", "6, 5"),
    ],
)
def test_a_users_def_shadows_a_standard_one_in_the_users_text_only(
    shapesat, tmp_path, text, result
):
    (tmp_path / "my.rules").write_text(SHADOWING)
    printed = shapesat("simplify", "--rules", "my.rules", "-e", text).stdout
    assert printed.splitlines()[-1].removeprefix("return ") == result


def test_two_users_files_cannot_share_a_name(shapesat, tmp_path):
    (tmp_path / "my.rules").write_text(SHADOWING)
    done = shapesat("simplify", *["--rules", "my.rules"] * 2, "-e", "n", code=1)
    assert "`ceildiv` is already declared at my.rules:1:" in done.stderr


def test_a_timeout_gives_a_correct_result_and_says_why(shapesat):
    source = "x" + "[1:-1]" * 200 + ".shape[0]"
    done = shapesat("simplify", "--timeout", "0", "-e", source)
    assert "timeout" in done.stderr
    *bindings, value = done.stdout.replace("x.shape[0]", "500").splitlines()
    scope = {}
    exec("\n".join(bindings), scope)
    assert eval(value, scope) == 100


@pytest.mark.parametrize(
    ("option", "report"), [("--verify", "verified"), ("--stats", "e-graph:"), ("--explain", "max")]
)
def test_reports_go_to_standard_error(shapesat, option, report):
    done = shapesat("simplify", option, "-e", TRIPLE_SLICE)
    assert done.stdout == shapesat("simplify", "-e", TRIPLE_SLICE).stdout
    assert report in done.stderr


def test_static_shapes_build_no_egraph(shapesat):
    done = shapesat("simplify", "--stats", "-e", "x: f32[4, 5]\nreturn x.T.shape[0]")
    assert done.stdout.endswith("return 5\n")
    assert "e-graph: none" in done.stderr


def test_types_annotate_bindings(shapesat):
    done = shapesat("simplify", "--types", "-e", "x: f32[n, 3]\ny = concatenate([x, x])\nreturn y")
    assert "f32[2 * n, 3]" in done.stdout or "f32[n * 2, 3]" in done.stdout


def test_json_holds_the_graph(shapesat):
    graph = json.loads(shapesat("simplify", "--format", "json", "-e", SHARED).stdout)
    nodes = graph["nodes"]
    assert [nodes[i]["op"] for i in graph["outputs"]] == ["//", "min"]
    assert [check["kind"] for check in graph["checks"]] == ["assume", "require"]
    assert all(arg < i for i, node in enumerate(nodes) for arg in node.get("args", []))
    assert graph["size"] == 2


def test_tree_and_dot_show_a_shared_term_once(shapesat):
    assert shapesat("simplify", "--format", "tree", "-e", SHARED).stdout.count("//") == 1
    assert shapesat("simplify", "--format", "dot", "-e", SHARED).stdout.count('label="//"') == 1


def test_z3_reads_the_smt2_format(shapesat):
    script = shapesat("simplify", "--format", "smt2", "-e", SHARED).stdout
    solver = z3.Solver()
    solver.from_string(script + "(assert (> output.1 7))")
    assert solver.check() == z3.unsat


def test_the_egraph_is_serialized(shapesat):
    command = ("simplify", "--format", "egraph-json", "-e")
    assert json.loads(shapesat(*command, "3").stdout)["nodes"] == {}
    graph = json.loads(shapesat(*command, SHARED).stdout)
    assert len(graph["root_eclasses"]) >= 2
    assert set(graph["root_eclasses"]) <= {node["eclass"] for node in graph["nodes"].values()}


def test_prove_has_an_exit_code_for_each_verdict(shapesat):
    assert shapesat("prove", "-e", "x[1:].shape[0] <= x.shape[0]").stdout == "true\n"
    refuted = shapesat("prove", "--assume", "0 <= n < 9", "-e", "n * n != 49", code=4)
    assert refuted.stdout == "false\ncounterexample: n=7\n"
    hard = "a * a * a + b * b * b != c * c * c or a * b * c == 0"
    assert shapesat("prove", "--timeout", "0.2", "-e", hard, code=3).stdout == "unknown\n"


def test_bounds(shapesat):
    done = shapesat("bounds", "-e", "n: dim\nk: int\nreturn n + 1, k % 8, k, n < 3")
    assert done.stdout == "[1, inf]\n[0, 7]\n[-inf, inf]\n[0, 1]\n"


@pytest.mark.parametrize("device", ["cpu", "interpreter"])
def test_run_prints_values(shapesat, device):
    source = "n: int\nreturn n // 2, n < 0, arange(-n).reshape(2, -1) / 2, arange(2000)"
    assert shapesat("run", "-e", source, "n=-4", "--device", device).stdout == (
        "-2\nTrue\nf64[2, 2]\n[[0.0, 0.5],\n [1.0, 1.5]]\n"
        "i64[2000]\n[0, 1, 2, ..., 1997, 1998, 1999]\n"
    )


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["simplify", "-e", "n +* 2"], "<text>:1:4: "),
        (["simplify", "-e", "# nothing"], "expected an expression"),
        (["simplify", "-e", "frob(n)"], "frob"),
        (["simplify", "-e", "n", "--assume", "n >"], "--assume:1:4: "),
        (["simplify", "-e", "n", "--assume", "n > 1", "--assume", "n < 1"], "cannot hold"),
        (["simplify", "missing.shape"], "missing.shape"),
        (["simplify", "--jsonl", "missing.jsonl"], "missing.jsonl"),
        (["simplify", "--jsonl", "."], "cannot read"),
        (["simplify", "-e", "n", "--rules", "missing.rules"], "missing.rules"),
        (["prove", "-e", "n: dim"], "<text>:1:7: "),
        (["run", "-e", "n", "n=1.5"], "expected an integer"),
        (["run", "-e", "n", "n=9223372036854775808"], "beyond int64"),
        (["run", "-e", "n", "n=1", "n=2"], "twice"),
    ],
)
def test_wrong_input_exits_with_1(shapesat, arguments, message):
    done = shapesat(*arguments, code=1)
    assert done.stdout == ""
    assert message in done.stderr


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("simplify", "give a FILE"),
        ("simplfy -e n", "did you mean `simplify`?"),
        ("simp -e n", "did you mean `simplify`?"),
        ("check my.rules", "did you mean `rules check`?"),
        ("help", "did you mean `--help`?"),
        ("a.shape", "expected a command (simplify, "),
        ("-e n", "`-e` goes after a command"),
        ("rules", "expected `rules check`"),
        ("rules chek", "did you mean `check`?"),
        ("simplify --asume n>0 -e n", "did you mean `--assume`?"),
        ("simplify -e n --efort=max", "did you mean `--effort`?"),
        ("simplify -e n -effort max", "did you mean `--effort`?"),
        ("simplify -e n \N{EN DASH}verify", "did you mean `--verify`?"),
        ("prove -e n --stats", "only of `shapesat simplify`, `shapesat run`"),
        ("simplify a.shape -e n", "both -e and the FILE `a.shape`"),
        ("simplify -e n + 1", "in quotes after -e"),
        ("simplify '-n + 1'", "in quotes after -e"),
        ("simplify ''", "empty"),
        ("simplify -e", "-e needs a value"),
        ("simplify --assume -e n", "--assume needs a value"),
        ("simplify -e n -e m", "only once"),
        ("simplify -e n --effort maxx", "did you mean `max`?"),
        ("simplify -e n --timeout ''", "--timeout needs a value"),
        *((f"simplify -e n --timeout {t}", "seconds") for t in ("-1", "nan", "inf", "5s", "1,5")),
        *((f"simplify --jsonl -j {j}", "1 to 256") for j in ("0", "-1", "x", "1.5", 2**32 + 1)),
        ("simplify -e n -j 2", "--jsonl"),
        ("simplify --jsonl --format dot", "--format text"),
        ("run -e n 3", "NAME=VALUE"),
        ("run -e n n = 3", "without spaces"),
        ("run -e n n=3 --out ''", "--out needs a value"),
    ],
)
def test_wrong_usage_exits_with_2(shapesat, arguments, message):
    done = shapesat(*shlex.split(arguments), code=2)
    assert done.stdout == ""
    assert message in done.stderr
    assert "--help" in done.stderr


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("x.npy", b"\x93NUMPY\x01\x00v\x00{}", "as in `shapesat run"),
        ("m.onnx", b"\x08\x08\x12\x07pytorch", "python -m shapesat.onnx"),
        ("my.rules", b"mine: a + 0 -> a", "--rules"),
        ("cases.jsonl", b'{"id": 1, "source": "n"}', "--jsonl"),
        ("empty.shape", b"", "expected an expression"),
    ],
)
def test_a_file_of_another_kind_gets_advice(shapesat, tmp_path, name, content, message):
    (tmp_path / name).write_bytes(content)
    assert message in shapesat("simplify", name, code=1).stderr


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("n // 2 + 1", "-e before a text"),
        ("x.shape[0]", "-e before a text"),
        ("größe", "did you mean `größe.shape`?"),
        ("größe.shpae", "did you mean `größe.shape`?"),
        ("no/such.shape", "No such file or directory\n"),
        (".", "Is a directory"),
    ],
)
def test_a_name_that_is_no_file_gets_advice(shapesat, tmp_path, name, message):
    (tmp_path / "größe.shape").write_text("n")
    assert message in shapesat("simplify", name, code=1, env={"LC_ALL": "C"}).stderr


def test_an_option_after_the_command_overrides_one_before_it(shapesat):
    assert shapesat("--effort", "none", "simplify", "-e", "n + 0").stdout == "n + 0\n"
    assert shapesat("--effort", "none", "simplify", "-e", "n + 0", "--effort=max").stdout == "n\n"


@pytest.mark.parametrize(
    "command", ["", "simplify", "prove", "bounds", "rules check", "emit", "run"]
)
def test_help_fits_a_screen_and_has_a_working_example(shapesat, root, command):
    text = shapesat(*command.split(), "--help").stdout
    assert max(map(len, text.splitlines())) <= 80
    assert shapesat(*shlex.split(text.partition("Example:")[2])[1:]).stdout
    manual = (root / "docs/commands.md").read_text()
    assert [name for name in re.findall(r"--[a-z-]+", text) if name not in manual] == []


@pytest.mark.parametrize("command", ["simplify", "prove", "bounds", "emit"])
def test_an_output_that_always_divides_by_zero_has_a_place(shapesat, command):
    done = shapesat(command, "-e", "zero = m - m\nreturn n // zero > 0", code=1)
    assert done.stderr.startswith("<text>:2:1: this always divides by zero")


def test_run_gives_that_place_too(shapesat):
    done = shapesat("run", "-e", "zero = m - m\nreturn n // zero", "n=1", "m=2", code=1)
    assert "<text>:2:1: this always divides by zero" in done.stderr


@pytest.mark.parametrize("arguments", ["simplify -e n", "--help", "--version", ""])
def test_a_full_disk_is_one_error(program, arguments):
    with Path("/dev/full").open("w") as full:
        done = subprocess.run(
            [program, *arguments.split()], input=b"n\nm\n", stdout=full, stderr=subprocess.PIPE
        )
    assert (done.returncode, done.stderr.count(b"cannot write")) == (1, 1)


@pytest.mark.parametrize("arguments", ["simplify -", "simplify --jsonl", ""])
def test_unreadable_standard_input_is_an_error(program, arguments):
    done = subprocess.run(["sh", "-c", f'"$0" {arguments} < /', program], capture_output=True)
    assert done.returncode == 1
    assert re.fullmatch(rb"cannot read .*: Is a directory\n", done.stderr)


def test_a_closed_pipe_ends_it_quietly(program):
    reader, writer = os.pipe()
    os.close(reader)
    done = subprocess.run([program, "simplify", "-e", "n"], stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (done.returncode, done.stderr) == (-signal.SIGPIPE, b"")


def test_it_says_that_it_waits_for_a_terminal_and_ctrl_c_ends_it(program):
    child = pexpect.spawn(str(program), ["simplify", "-"], timeout=30)
    child.expect_exact("Ctrl-D ends it")
    child.sendintr()
    child.expect(pexpect.EOF)
    child.close()
    assert child.signalstatus == signal.SIGINT


@pytest.mark.unsanitized
def test_running_out_of_memory_is_an_error(program):
    command = ["prlimit", "--as=200000000", program, "run", "-e", "arange(n)", f"n={2**26}"]
    done = subprocess.run([*command, "--device", "interpreter"], capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (1, "")
    assert "memory" in done.stderr
