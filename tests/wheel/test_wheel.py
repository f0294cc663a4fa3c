"""An installed manylinux wheel, on a machine without a compiler. check.sh runs this."""

import importlib.metadata
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import shapesat

README = Path(__file__).resolve().parents[2] / "README.md"
COMMAND = Path(sys.executable).with_name("shapesat")
NO_COMPILER = "using the slow interpreter: no C++ compiler was found: install g++, or set CXX"


def run(*command: str | Path) -> subprocess.CompletedProcess[str]:
    return subprocess.run(command, capture_output=True, text=True, timeout=120, check=False)


@pytest.mark.parametrize(
    ("command", "expected"), re.findall(r"^\$ (.*)\n([^$`]*)", README.read_text(), re.MULTILINE)
)
def test_the_readmes_commands(command: str, expected: str) -> None:
    done = run("bash", "-c", command)
    assert done.stdout == expected
    assert done.stderr in ("", f"note: {NO_COMPILER}\n")


def test_without_a_compiler_the_interpreter_runs_and_says_so() -> None:
    done = run(COMMAND, "run", "-e", "arange(n) * 2", "n=3", "--device", "cpu")
    assert (done.stdout, done.stderr) == ("i64[3]\n[0, 2, 4]\n", f"note: {NO_COMPILER}\n")
    doubled = shapesat.compile("arange(n) * 2", device="cpu")
    assert doubled(n=3).tolist() == [0, 2, 4]
    assert doubled.notes == [NO_COMPILER]


def test_the_command_works_through_a_link(tmp_path: Path) -> None:
    link = tmp_path / "link"
    link.symlink_to(COMMAND)
    assert run(link, "simplify", "-e", "min(n, n + 1)").stdout == "n\n"


def test_a_copy_of_the_command_says_what_to_do(tmp_path: Path) -> None:
    done = run(shutil.copy(COMMAND, tmp_path), "--version")
    assert done.returncode == 127 and "link to this command" in done.stderr


@pytest.mark.parametrize("option", ["--prefix", "--target"])
def test_the_command_works_wherever_pip_puts_it(option: str, tmp_path: Path) -> None:
    folder = tmp_path / "two words"
    run(sys.executable, "-m", "pip", "install", "-I", "--no-deps", option, folder, "shapesat")
    assert run(folder / "bin/shapesat", "simplify", "-e", "min(n, n + 1)").stdout == "n\n"


def test_the_bundled_z3_proves_the_rules() -> None:
    done = run(COMMAND, "rules", "check")
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "utf-32", "cp1252"])
def test_the_bundled_icu_reads_and_normalizes(encoding: str, tmp_path: Path) -> None:
    file = tmp_path / "saved.shape"
    file.write_text("\u00b5\u0153: int\nreturn \u00b5\u0153 + 0\n", encoding=encoding)
    assert run(COMMAND, "simplify", file).stdout.endswith("return \u03bc\u0153\n")


def test_what_is_bundled_has_its_licence() -> None:
    paths = [file.parts for file in importlib.metadata.files("shapesat") or []]
    licensed = {parts[2] for parts in paths if parts[1:2] == ("licenses",)}
    shared = {parts[1].split("-")[0] for parts in paths if parts[0] == "shapesat.libs"}
    packages = {"libz3": "z3", "libfmt": "fmt", "libedit": "libedit"}
    packages |= dict.fromkeys(["libicudata", "libicui18n", "libicuuc"], "icu")
    packages |= dict.fromkeys(["libncurses", "libtinfo"], "ncurses")
    compiled_in = {"boost-cpp", "cli11", "libstdc++", "nanobind", "nlohmann_json", "robin_map"}
    assert licensed == {packages[library] for library in shared} | compiled_in
