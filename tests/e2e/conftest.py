"""Fixtures that run the built program, which is build/shapesat unless SHAPESAT names another."""

import os
import signal
import subprocess
from pathlib import Path

import pytest

# A background job ignores Ctrl-C, and the programs that it starts would too.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(scope="session")
def root():
    """The checkout."""
    return Path(__file__).resolve().parents[2]


@pytest.fixture(scope="session")
def program(root):
    """The path of the program."""
    return Path(os.environ.get("SHAPESAT", root / "build" / "shapesat")).resolve()


@pytest.fixture(scope="session", autouse=True)
def private_folders(tmp_path_factory):
    """Keeps the kernel cache and the REPL's history out of the user's home."""
    with pytest.MonkeyPatch.context() as patch:
        for name in ("XDG_CACHE_HOME", "XDG_STATE_HOME"):
            patch.setenv(name, str(tmp_path_factory.mktemp(name)))
        yield


@pytest.fixture
def shapesat(program, tmp_path):
    """`shapesat("simplify", "-e", "n + 0").stdout`: runs in `tmp_path` and checks the exit code.

    `code=None` accepts any code. `env` adds to the environment.
    """

    def run(*arguments, stdin="", code=0, env=None, timeout=120):
        done = subprocess.run(
            [program, *map(str, arguments)],
            input=stdin,
            capture_output=True,
            encoding="utf-8",
            errors="surrogateescape",
            cwd=tmp_path,
            env=os.environ | (env or {}),
            timeout=timeout,
            check=False,
        )
        assert code in (None, done.returncode), f"exit code {done.returncode}: {done.stderr}"
        return done

    return run
