"""Runs the examples in the README and the manual.

In a `console` block, a line that starts with `$ ` is a command. Standard output and standard error
together must match the lines below it, where `...` stands for any text. `$ cat FILE` creates the
file if there is none. A page's commands share one folder. A `pycon` block is a session of the REPL.
"""

import os
import re
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)


def pages_with(language):
    pages = [page for page in PAGES if blocks(page, language)]
    return pytest.mark.parametrize("page", pages, ids=lambda page: page.name)


def assert_prints(command, expected, folder, program, stdin=""):
    done = subprocess.run(
        ["bash", "-c", command],
        input=stdin,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
        cwd=folder,
        env=os.environ | {"PATH": f"{program.parent}{os.pathsep}{os.environ['PATH']}"},
        timeout=120,
        check=False,
    )
    pattern = ".*".join(map(re.escape, expected.strip().split("...")))
    assert re.fullmatch(pattern, done.stdout.strip(), re.DOTALL), f"{command}\n{stdin}{done.stdout}"


@pages_with("console")
def test_commands(page, program, tmp_path):
    for block in blocks(page, "console"):
        for example in re.split(r"^\$ ", block, flags=re.MULTILINE)[1:]:
            command, _, expected = example.partition("\n")
            shown = re.fullmatch(r"cat ([\w.]+)", command)
            if shown and not (tmp_path / shown[1]).exists():
                (tmp_path / shown[1]).write_text(expected)
            else:
                assert_prints(command, expected, tmp_path, program)


@pages_with("pycon")
def test_repl_sessions(page, program, tmp_path):
    for block in blocks(page, "pycon"):
        typed = re.compile(r"^(?:>>> |\.\.\. )(.*\n)", re.MULTILINE)
        entries = "".join(typed.findall(block))
        assert_prints("shapesat", typed.sub("", block), tmp_path, program, entries)
