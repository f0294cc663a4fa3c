"""Shrink the shape subgraphs of an ONNX model, keeping its axes dynamic."""

import argparse
import contextlib
import sys
from pathlib import Path

from .._error import Error
from . import _check, _files, _optimize, _table
from ._axes import Premises


def _dim(text: str) -> tuple[str, int]:
    name, _, size = text.rpartition("=")
    if not name or not size.strip().isdecimal():
        raise argparse.ArgumentTypeError(f"expected NAME=SIZE, such as batch=1, not '{text}'")
    return name.strip(), int(size)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="python -m shapesat.onnx", description=__doc__)
    parser.add_argument("input", type=Path, metavar="IN.onnx")
    parser.add_argument("output", type=Path, metavar="OUT.onnx")
    add = parser.add_argument
    add("--assume", action="append", default=[], metavar="COND", help='such as "seq <= 4096"')
    add("--dim", action="append", default=[], type=_dim, metavar="NAME=SIZE", help="fix an axis")
    add(
        "--trust-names",
        action="store_true",
        help="axes of one name are equal, and a name such as 'past + seq' is that formula",
    )
    add("--check", action="store_true", help="compare both models in ONNX Runtime before writing")
    return parser


def _run(args: argparse.Namespace) -> None:
    dims = dict(args.dim)
    for name, size in args.dim:
        if dims[name] != size:
            raise Error(f"--dim gives '{name}' two sizes, {size} and {dims[name]}")
    model = _files.load(args.input, args.output)
    premises = Premises(args.assume, dims, args.trust_names)
    outcome = _optimize.run(model, premises)
    table, notes = _table.table(model, outcome.model), list(outcome.notes)

    def vet(staged: Path) -> None:
        if args.check:
            agreed = _check.compare(model.graph, args.input, staged, premises)
            notes.extend(f"same outputs at {where}" for where in agreed)

    _files.save(outcome.model, args.input.parent, args.output, vet)
    try:
        print(table, flush=True)
    except (OSError, UnicodeEncodeError) as error:
        # Or Python would try again at exit, and print that failure too.
        with contextlib.suppress(OSError):
            sys.stdout.close()
        raise Error(f"{args.output} is written, but the table cannot be printed: {error}") from None
    for note in notes:
        print(note, file=sys.stderr)


def _main() -> int:
    args = _parser().parse_args()
    try:
        _run(args)
    except Error as error:
        print(f"error: {error}", file=sys.stderr)
        return 1
    except OSError as error:
        print(f"error: {error.filename or args.output}: {error.strerror}", file=sys.stderr)
        return 1
    except MemoryError:
        print("error: out of memory", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
    return 0


if __name__ == "__main__":
    sys.exit(_main())
