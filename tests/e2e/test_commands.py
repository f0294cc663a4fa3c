"""The command line: inputs, options, formats and exit codes."""

import json
import subprocess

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
    "arguments",
    [
        "simplify",
        "simplfy -e n",
        "simplify a.shape -e n",
        "simplify -e n --effort huge",
        "simplify -e n --timeout -1",
        "simplify -e n --timeout nan",
        "simplify -e n -j 2",
        "simplify --jsonl -j 0",
        "simplify --jsonl --format dot",
        "rules",
        "run -e n 3",
    ],
)
def test_wrong_usage_exits_with_2(shapesat, arguments):
    done = shapesat(*arguments.split(), code=2)
    assert done.stdout == ""
    assert "--help" in done.stderr


@pytest.mark.parametrize("command", ["simplify", "prove", "bounds", "emit"])
def test_an_output_that_always_divides_by_zero_has_a_place(shapesat, command):
    done = shapesat(command, "-e", "zero = m - m\nreturn n // zero > 0", code=1)
    assert done.stderr.startswith("<text>:2:1: this always divides by zero")


def test_run_gives_that_place_too(shapesat):
    done = shapesat("run", "-e", "zero = m - m\nreturn n // zero", "n=1", "m=2", code=1)
    assert "<text>:2:1: this always divides by zero" in done.stderr


def test_a_full_disk_is_an_error(program):
    with open("/dev/full", "w") as full:  # noqa: PTH123
        done = subprocess.run([program, "simplify", "-e", "n"], stdout=full, stderr=subprocess.PIPE)
    assert done.returncode == 1
    assert b"cannot write" in done.stderr
