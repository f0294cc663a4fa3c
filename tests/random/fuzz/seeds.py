"""Writes a fuzzer's first inputs, from the project's examples and tests, and its dictionary."""

import io
import itertools
import json
import re
import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np

ROOT = Path(__file__).parents[3]
LONGEST = 1_500


def programs() -> Iterator[bytes]:
    for path in ROOT.glob("docs/examples/*.shape"):
        yield path.read_bytes()
    for path in (
        *ROOT.glob("tests/cases/*.cases"),
        *ROOT.glob("tests/unit/frontend/programs/*.txt"),
    ):
        for case in ("\n" + path.read_text()).split("\n== ")[1:]:
            yield case.partition("\n")[2].partition("\n-->")[0].encode()
    for path in ROOT.glob("tests/corpus/*.jsonl"):
        for line in path.read_text().splitlines()[::40]:
            yield json.loads(line)["source"].encode()
    for encoding in ("utf-8-sig", "utf-16"):
        yield "größe: dim\r\nreturn größe \N{MINUS SIGN} 1  # ß\r\n".encode(encoding)


def rule_files() -> Iterator[bytes]:
    for path in ROOT.glob("rules/standard/*.rules"):
        for declaration in re.findall(r"^\w.*\n(?: +.*\n)*", path.read_text(), re.M):
            yield declaration.replace("def ", "def my_").encode()
    yield b"def twice(a) = a + a\nhalf: twice(a) // 2 <-> a + 0\nuse: a * 2 // 2 -> a by half(a)\n"


def arrays() -> Iterator[bytes]:
    dtypes = ("|b1", "|u1", ">i4", "<i8", "<f2", "<f4", ">f8")
    shapes = ((), (0, 2), (3,), (2, 3, 2))
    for k, (dtype, shape, order) in enumerate(itertools.product(dtypes, shapes, "CF")):
        array = np.arange(np.prod(shape, dtype=int)).astype(dtype).reshape(shape)
        file = io.BytesIO()
        np.lib.format.write_array(file, array.T if order == "F" else array, (1 + k % 3, 0))
        yield file.getvalue()


SEEDS = {"program": programs, "rules": rule_files, "npy": arrays}
WORDS = {"program": "docs/language.md", "rules": "docs/rules.md", "npy": "backend/npy.cpp"}
NUMBERS = ("9223372036854775807", "-9223372036854775808", "4294967296", "2147483647", "2**62")


def write_seeds(reader: str, folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for k, seed in enumerate(SEEDS[reader]()):
        if len(seed) <= LONGEST:
            (folder / f"seed-{k}").write_bytes(seed)


def dictionary(reader: str) -> str:
    """The words that the reader's manual page or source quotes."""
    quoted = re.findall(r'`[^`\n]+`|"[^"\n]+"', (ROOT / WORDS[reader]).read_text())
    words = set(re.findall(r"\.?[A-Za-z_]\w*\(?|[-+*/<>=!~]{2,3}", " ".join(quoted), re.ASCII))
    return "".join(f'"{word}"\n' for word in sorted(words | set(NUMBERS)))


if __name__ == "__main__":
    write_seeds(sys.argv[1], Path(sys.argv[2]))
    print(dictionary(sys.argv[1]), end="")
