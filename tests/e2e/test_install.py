"""The installed program and library, used as docs/cpp-api.md describes."""

import os
import re
import subprocess

import pytest


def output_of(*command):
    env = {name: value for name, value in os.environ.items() if name != "SHAPESAT_RULES"}
    done = subprocess.run(command, capture_output=True, text=True, env=env, check=False)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def prefix(program, tmp_path_factory):
    """An installation that was moved, and whose rules can be told from the checkout's."""
    folder = tmp_path_factory.mktemp("install")
    output_of("cmake", "--install", program.parent, "--prefix", folder / "first")
    prefix = (folder / "first").rename(folder / "moved")
    (prefix / "share/shapesat/rules/marker.rules").write_text("def installed(a) = a + 1\n")
    return prefix


def test_the_program_finds_its_rules(prefix):
    assert output_of(prefix / "bin/shapesat", "simplify", "-e", "installed(n)") == "n + 1\n"


def test_the_library_exports_only_the_facade(prefix):
    symbols = output_of("nm", "-DC", "--defined-only", prefix / "lib/libshapesat.so")
    assert "shapesat::Simplifier::simplify" in symbols
    assert not re.search(r" [TW] shapesat::(egraph|rules|backend|frontend|api)::", symbols)


def test_the_manuals_project_builds_and_runs(prefix, root, tmp_path):
    page = (root / "docs/cpp-api.md").read_text()
    blocks = dict(reversed(re.findall(r"^```(\w+)\n(.*?)^```", page, re.MULTILINE | re.DOTALL)))
    (tmp_path / "CMakeLists.txt").write_text(blocks["cmake"])
    (tmp_path / "main.cpp").write_text(blocks["cpp"])
    build = tmp_path / "build"
    output_of("cmake", "-S", tmp_path, "-B", build, "-GNinja", f"-DCMAKE_PREFIX_PATH={prefix}")
    output_of("cmake", "--build", build)
    assert output_of(build / "example") == blocks["text"]
