"""Builds and runs the C++ example of docs/embedding.md. tests/python runs the one in Python."""

import re
import subprocess

import pytest

pytestmark = pytest.mark.unsanitized


def test_the_loop_nest_prints_what_the_page_shows(root, program, tmp_path):
    page = (root / "docs/embedding.md").read_text()
    source, expected = re.search(r"```cpp\n(.*?)```\s*```text\n(.*?)```", page, re.DOTALL).groups()
    build, example = program.parent, tmp_path / "example"
    compiler = ["c++", "-std=c++20", "-Wall", "-Wextra", "-Werror", f"-I{root}/frontend/include"]
    library = [f"-L{build}", f"-Wl,-rpath,{build}", "-lshapesat"]
    command = [*compiler, "-xc++", "-", *library, "-o", example]
    subprocess.run(command, input=source, text=True, check=True)
    assert subprocess.check_output([example], text=True) == expected
