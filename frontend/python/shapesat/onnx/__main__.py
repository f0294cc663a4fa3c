"""Shrink the shape subgraphs of an ONNX model, keeping its axes dynamic."""

import argparse
import contextlib
import gc
import shutil
import sys
from pathlib import Path

from .._error import Error
from . import _check, _feeds, _files, _optimize, _report, _table
from ._axes import Premises


def _dim(text: str) -> tuple[str, int]:
    name, _, size = text.rpartition("=")
    if not name or not size.strip().isdecimal():
        raise argparse.ArgumentTypeError(f"expected NAME=SIZE, such as batch=1, not '{text}'")
    return name.strip(), int(size)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="shapesat-onnx", description=__doc__)
    add = parser.add_argument
    add("input", type=Path, metavar="IN.onnx")
    add("output", type=Path, metavar="OUT.onnx", nargs="?", help="may be left out with --shapes")
    add("--assume", action="append", default=[], metavar="COND", help='such as "seq <= 4096"')
    add("--dim", action="append", default=[], type=_dim, metavar="NAME=SIZE", help="fix an axis")
    add(
        "--trust-names",
        action="store_true",
        help="axes of one name are equal, and a name such as 'past + seq' is that formula",
    )
    add(
        "--annotate",
        action="store_true",
        help="write all value_info, even if that slows the runtime",
    )
    add("--check", action="store_true", help="compare both models in ONNX Runtime before writing")
    add(
        "--inputs",
        action="append",
        default=[],
        type=Path,
        metavar="FILE.npz",
        help="check on these arrays, named as the model's inputs",
    )
    add(
        "--shapes",
        action="store_true",
        help="print each output's shape as a formula, and the conditions on sizes",
    )
    return parser


def _progress(text: str) -> None:
    """Shows `text` in place of the last, on a terminal only."""
    if sys.stderr.isatty():
        width = shutil.get_terminal_size().columns - 1
        print(f"\r\x1b[K{text[:width]}", end="", file=sys.stderr, flush=True)


def _work(args: argparse.Namespace) -> tuple[list[str], list[str]]:
    """The paragraphs for standard output, and the notes."""
    dims = dict(args.dim)
    for name, size in args.dim:
        if dims[name] != size:
            raise Error(f"--dim gives '{name}' two sizes, {size} and {dims[name]}")
    premises = Premises(args.assume, dims, args.trust_names)
    feeds = {str(path): _feeds.from_file(path) for path in args.inputs}
    _progress(f"reading {args.input}")
    model = _files.load(args.input, args.output)
    shapes = [_report.report(model, premises)] if args.shapes else []
    if args.output is None:
        return shapes, []
    outcome = _optimize.run(model, premises, _progress, annotate=args.annotate)
    table = _table.table(model, outcome.model)
    check = _check.Check(_feeds.required_inputs(model.graph), premises, feeds, _progress)
    # Writing takes a copy of the weights, so the original's go first. Its graph has cycles.
    del model
    gc.collect()

    def vet(staged: Path) -> None:
        if args.check or feeds:
            agreed = check.compare(args.input, staged)
            outcome.notes.extend(f"same outputs at {where}" for where in agreed)

    _progress(f"writing {args.output}")
    _files.save(outcome.model, args.input, args.output, vet)
    return [table, *shapes], outcome.notes


def _run(args: argparse.Namespace) -> None:
    try:
        paragraphs, notes = _work(args)
    finally:
        _progress("")
    try:
        print("\n\n".join(paragraphs), flush=True)
    except (OSError, UnicodeEncodeError) as error:
        # Or Python would try again at exit, and print that failure too.
        with contextlib.suppress(OSError):
            sys.stdout.close()
        done = f"{args.output} is written, but the table" if args.output else "the shapes"
        raise Error(f"{done} cannot be printed: {error}") from None
    for note in notes:
        print(note, file=sys.stderr)


def _main() -> int:
    parser = _parser()
    args = parser.parse_intermixed_args()
    if args.output is None and (args.check or args.inputs or not args.shapes):
        parser.error("the following arguments are required: OUT.onnx")
    try:
        _run(args)
    except Error as error:
        print(f"error: {error}", file=sys.stderr)
        return 1
    except OSError as error:
        print(
            f"error: {error.filename or args.output or args.input}: {error.strerror}",
            file=sys.stderr,
        )
        return 1
    except MemoryError:
        print("error: out of memory", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
    return 0


if __name__ == "__main__":
    sys.exit(_main())
