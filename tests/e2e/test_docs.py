"""Runs the examples in the README and the manual, and checks what they refer to.

In a `console` block, a line that starts with `$ ` is a command. Standard output and standard error
together must match the lines below it, where `...` stands for any text. `$ cat FILE` creates the
file if there is none. A page's commands share one folder, which has links to `docs/` and `build/`.
A `pycon` block is a session of the REPL, and a `rules` block is a rule file that must be proved.

An `sh` block is for commands that install, build or take minutes, so it is checked but not run.
test_install.py builds the projects of docs/cpp-api.md, and tests/python runs `python` blocks.
"""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.unsanitized

ROOT = Path(__file__).resolve().parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
every_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)


def prose(page):
    return re.sub(r"^```.*?^```", "", page.read_text(), flags=re.MULTILINE | re.DOTALL)


def pages_with(language):
    pages = [page for page in PAGES if blocks(page, language)]
    return pytest.mark.parametrize("page", pages, ids=lambda page: page.name)


def assert_prints(command, expected, folder, program, stdin=""):
    path = [str(program.parent), str(Path(sys.executable).parent), os.environ["PATH"]]
    done = subprocess.run(
        ["bash", "-c", command],
        input=stdin,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
        cwd=folder,
        env=os.environ | {"PATH": os.pathsep.join(path), "PYTHONPATH": str(ROOT / "build/python")},
        timeout=120,
        check=False,
    )
    pattern = ".*".join(map(re.escape, expected.strip().split("...")))
    assert re.fullmatch(pattern, done.stdout.strip(), re.DOTALL), f"{command}\n{stdin}{done.stdout}"


@pages_with("console")
def test_commands(page, program, tmp_path):
    (tmp_path / "docs").symlink_to(ROOT / "docs")
    (tmp_path / "build").symlink_to(program.parent)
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


@pages_with("rules")
def test_rules(page, shapesat):
    for block in blocks(page, "rules"):
        assert "rules proved" in shapesat("rules", "check", "-", stdin=block).stdout


@pages_with("sh")
def test_setup_commands_name_what_exists(page, program, tmp_path):
    script = "".join(blocks(page, "sh"))
    assert_prints("bash -n", "", tmp_path, program, script)
    usage = subprocess.check_output([ROOT / "dev", "help"], text=True)
    assert set(re.findall(r"\./dev (\S+)", script)) <= set(re.findall(r"\n  (\S+)", usage))
    presets = json.loads((ROOT / "CMakePresets.json").read_text())["configurePresets"]
    assert set(re.findall(r"--preset (\S+)", script)) <= {preset["name"] for preset in presets}
    for arguments in re.findall(r"^\./dev run (.*)", script, re.MULTILINE):
        assert_prints(f"set -e; shapesat {arguments}\necho done", "...done", tmp_path, program)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def links(page):
    """The file and the anchor of each link within the repository."""
    text = re.sub(r"`[^`]*`", "", prose(page))
    for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", text):
        yield (page.parent / file).resolve() if file else page, anchor


@every_page
def test_links(page):
    for file, anchor in links(page):
        assert file.exists()
        assert not anchor or anchor in anchors(file)


@every_page
def test_named_paths_exist(page):
    folders = "egraph|rules|backend|frontend|tests|docs"
    paths = re.findall(rf"`((?:{folders})/[\w./*-]*)`", prose(page))
    assert [path for path in paths if not any(ROOT.glob(path.rstrip("/")))] == []


def test_every_page_can_be_reached_from_the_readme():
    reached = [PAGES[0]]
    for page in reached:
        reached += {file for file, _ in links(page) if file in PAGES} - set(reached)
    assert set(reached) == set(PAGES)
