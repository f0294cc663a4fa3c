"""Makes the built package importable, here and in the processes that tests start.

It is in build/python, or beside the program that SHAPESAT names.
"""

import os
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("SHAPESAT", ROOT / "build" / "shapesat")).resolve().parent

sys.path.insert(0, str(BUILD / "python"))
os.environ["PYTHONPATH"] = str(BUILD / "python")
# The rewrite is the same for every linker, and the Python one needs no compiler.
os.environ["PYTENSOR_FLAGS"] = (
    f"cxx=,linker=py,on_opt_error=raise,base_compiledir={BUILD / 'pytensor'}"
)


@pytest.fixture(scope="session", autouse=True)
def private_kernel_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture
def python():
    """Runs a new interpreter, and gives what it printed. `env` adds to the environment."""

    def run(*arguments, env=None):
        done = subprocess.run(
            [sys.executable, *arguments],
            capture_output=True,
            text=True,
            env=os.environ | (env or {}),
            timeout=120,
            check=False,
        )
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()

    return run


@pytest.fixture
def stand_in():
    """The environment in which the stand-in takes the place of CUDA."""
    return {"LD_LIBRARY_PATH": str(BUILD / "stand_in")}
