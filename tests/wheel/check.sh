#!/usr/bin/env bash
# tests/wheel/check.sh WHEEL: installs a wheel in a Debian that has only Python, and tests it there.
# Run it as root, after `./dev wheel`. It needs debootstrap, and keeps each Debian under $TMPDIR.
set -euo pipefail

wheel=$(realpath "${1:?usage: tests/wheel/check.sh WHEEL}")
cd "$(dirname "${BASH_SOURCE[0]}")/../.."
case $wheel in
  *-cp311-*) suite=bookworm version=3.11 ;;
  *-cp313-*) suite=trixie version=3.13 ;;
  *) echo "check.sh: expected a wheel for a Debian's Python, 3.11 or 3.13" >&2 && exit 2 ;;
esac

.venv/bin/python -m auditwheel show "$wheel"

debian=${TMPDIR:-/tmp}/shapesat-$suite
if [[ ! -e $debian/complete ]]; then
  debootstrap --variant=minbase --include=python3-venv "$suite" "$debian"
  touch "$debian/complete"
fi

# The tests' packages are fetched out here, so that the root needs no network.
rm -rf "$debian/check"
mkdir "$debian/check"
cp -r README.md docs tests pyproject.toml "$debian/check"
"build-wheel/python-$version/bin/python" -m pip download -q -d "$debian/check/wheels" \
  "$wheel" pytest pexpect z3-solver

# The mounts end with the namespace.
unshare --mount --pid --fork --root="$debian" --wd=/check --mount-proc \
  env -i HOME=/check LANG=C.UTF-8 PATH=/check/venv/bin:/usr/bin SHAPESAT=/check/venv/bin/shapesat \
  PIP_NO_INDEX=1 PIP_FIND_LINKS=/check/wheels bash -euc '
    mount -t devpts devpts /dev/pts
    python3 -m venv venv
    time pip install -q shapesat
    pip install -q pytest pexpect z3-solver
    pytest -q tests/wheel tests/e2e/test_repl.py tests/python/test_package.py \
      "tests/python/test_manual.py::test_sessions[README.md]"'
