"""`simplify --jsonl`."""

import json
import shlex
import subprocess

import pexpect
import pytest


def lines(*sources):
    return "".join(json.dumps({"id": i, "source": s}) + "\n" for i, s in enumerate(sources))


def answers(text, drop=("micros",)):
    rows = map(json.loads, text.splitlines())
    return [{key: row[key] for key in row if key not in drop} for row in rows]


def test_a_result_is_a_whole_program(shapesat):
    (row,) = answers(shapesat("simplify", "--jsonl", stdin=lines("n + 1 + 1")).stdout, drop=())
    assert row.keys() == {"id", "source", "size", "micros", "stop"}
    assert row["source"].splitlines()[-1] == "return n + 2"
    assert (row["id"], row["size"]) == (0, 1)
    assert row["micros"] > 0


def test_options_add_fields(shapesat):
    options = ("--verify", "--stats", "--explain")
    done = shapesat("simplify", "--jsonl", *options, stdin=lines("min(n, n + 1)"))
    (row,) = answers(done.stdout)
    assert row["verified"] is True
    assert row["stats"]["input_size"] == 2
    assert row["explanation"]


@pytest.mark.parametrize(
    "bad",
    [
        "{",
        "[1]",
        '{"id": 1e999}',
        '{"id": "x", "source": 3}',
        '{"id": "x", "source": "n +"}',
        pytest.param('{"id": ' + "[" * 100_000, id="deep"),
        pytest.param("x" * 17_000_000, id="long"),
    ],
)
def test_a_bad_line_costs_only_that_line(shapesat, bad):
    done = shapesat("simplify", "--jsonl", stdin=lines("a") + bad + "\n" + lines("b"), code=1)
    first, failed, last = answers(done.stdout)
    assert first["source"].endswith("return a")
    assert last["source"].endswith("return b")
    assert failed.keys() == {"id", "error"}
    assert failed["id"] == ("x" if '"x"' in bad else None)


def test_threads_and_order_change_nothing(shapesat):
    sources = [f"x[{i % 7 - 3}:][:{i % 5 - 2}][::{i % 3 + 1}].shape[0] + {i}" for i in range(600)]
    text = lines(*sources)
    expected = answers(shapesat("simplify", "--jsonl", stdin=text).stdout)
    assert [row["id"] for row in expected] == list(range(600))
    backwards = "\n".join(reversed(text.splitlines()))
    done = shapesat("simplify", "--jsonl", "-j", "4", stdin=backwards)
    assert answers(done.stdout) == expected[::-1]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be"])
@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("mark", ["", "\ufeff"])
def test_files_as_people_save_them(shapesat, tmp_path, encoding, line_end, mark):
    text = '{"id": "é", "source": "größe + 0"}\n \n{"id": 2, "source": "n"} '
    (tmp_path / "a.jsonl").write_bytes((mark + text.replace("\n", line_end)).encode(encoding))
    rows = answers(shapesat("simplify", "--jsonl", "a.jsonl").stdout)
    assert [(row["id"], row["source"].split()[-1]) for row in rows] == [("é", "größe"), (2, "n")]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "cp1252", "utf-16"])
def test_the_first_accent_may_come_late(shapesat, tmp_path, encoding):
    text = "\n" + lines(*["n"] * 500) + '{"id": "é", "source": "größe"}'
    (tmp_path / "a.jsonl").write_bytes(text.encode(encoding))
    *_, last = answers(shapesat("simplify", "--jsonl", "a.jsonl").stdout)
    assert (last["id"], last["source"].split()[-1]) == ("é", "größe")


@pytest.mark.parametrize("jobs", ["1", "3"])
def test_each_line_is_answered_before_the_next_is_read(program, jobs):
    command = ["timeout", "60", program, "simplify", "--jsonl", "-j", jobs]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as run:
        for name in "abc":
            run.stdin.write(lines(name))
            run.stdin.flush()
            assert json.loads(run.stdout.readline())["source"].endswith(name)


def test_progress_shows_on_a_terminal_only(shapesat, program, tmp_path):
    (tmp_path / "in").write_text(lines("n"))
    assert shapesat("simplify", "--jsonl", "in").stderr == ""
    command = f"{shlex.quote(str(program))} simplify --jsonl in > out"
    assert b"lines done" in pexpect.spawn("sh", ["-c", command], cwd=tmp_path).read()
    assert len(answers((tmp_path / "out").read_text())) == 1


@pytest.mark.unsanitized
def test_facts_about_other_variables_change_no_size(shapesat, root):
    """Each of these facts adds a term to the class of 0, which most cases reach."""
    facts = "".join(f"v{k}_: int; assume(v{k}_ % {k} == 0)\n" for k in range(2, 42))
    cases = (root / "tests/corpus/slices.jsonl").read_text().splitlines()

    def sizes(prefix):
        text = lines(*(prefix + json.loads(case)["source"] for case in cases))
        return [row["size"] for row in answers(shapesat("simplify", "--jsonl", stdin=text).stdout)]

    assert sizes(facts) == sizes("")
