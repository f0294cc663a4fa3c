"""Each fuzzer accepts its seeds, and the inputs in its found/ that once made it fail."""

import subprocess
import sys

import pytest


@pytest.mark.parametrize("reader", ["program", "rules", "npy"])
def test_seeds_and_past_findings_pass(root, program, tmp_path, reader):
    fuzzer = program.parent / f"fuzz_{reader}"
    if not fuzzer.exists():
        pytest.skip("fuzzers are built with Clang's sanitizers")
    subprocess.run(
        [sys.executable, root / "tests/random/fuzz/seeds.py", reader, tmp_path], check=True
    )
    seeds = sorted(tmp_path.iterdir())
    # Each seed of the rules costs a proof.
    step = 4 if reader == "rules" else 1
    files = [*seeds[::step], *root.glob(f"tests/random/fuzz/found/{reader}-*")]
    done = subprocess.run([fuzzer, *files], capture_output=True, errors="replace", check=False)
    assert done.returncode == 0, done.stderr[-4000:]
    assert done.stderr.count("Executed ") == len(files) > 50
