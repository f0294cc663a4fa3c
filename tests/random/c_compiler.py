"""Compiles thousands of small C functions as one file with UBSan, and runs each at its points."""

import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

from scalar_python import Point

#: The outputs, or `REJECTED` by an `assert`, or `UNDEFINED`.
Outcome = tuple[int, ...] | str

REJECTED, UNDEFINED = "rejected", "undefined"
FLAGS = ("-O0", "-w", "-fsanitize=undefined", "-fsanitize-undefined-trap-on-error")
PRELUDE = """
#include <setjmp.h>
#include <signal.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#define assert(condition) if (!(condition)) return 0
static int floormod(long long a, int m) { return (a % m + m) % m; }
static int f(long long a) { return (floormod(a, 13) * 5 + 3) % 13 - 4; }
static int g(long long a, long long b) { return (floormod(a, 7) * 3 + floormod(b, 7) * 5) % 7; }
"""
# Each line of the input is the number of a function, a count, and so many arguments.
MAIN = """
static sigjmp_buf trap;
static void on_trap(int signal) { siglongjmp(trap, 1); }
int main(void) {
  static long long in[64], out[64];
  static int which, count;
  struct sigaction action = {.sa_handler = on_trap, .sa_flags = SA_NODEFER};
  sigaction(SIGILL, &action, 0), sigaction(SIGTRAP, &action, 0), sigaction(SIGFPE, &action, 0);
  while (scanf("%d %d", &which, &count) == 2) {
    for (int i = 0; i < count; ++i) scanf("%lld", in + i);
    if (sigsetjmp(trap, 0)) { puts("undefined"); continue; }
    count = functions[which](in, out);
    for (int i = 0; i < count; ++i) printf("%lld ", out[i]);
    puts(count ? "" : "rejected");
  }
}
"""


@dataclass
class Function:
    #: The C type of each input.
    types: dict[str, str]
    statements: str
    outputs: list[str]
    points: list[Point]

    def definition(self, name: str) -> str:
        lines = [f"static int {name}(const long long* in_, long long* out_) {{"]
        for i, (variable, c_type) in enumerate(self.types.items()):
            vector, _, member = variable.partition("_")
            declared = (
                f"struct {{ {c_type} {member}; }} {vector}" if member else f"{c_type} {vector}"
            )
            lines.append(f"{declared} = {{in_[{i}]}};")
        lines.append(self.statements)
        lines += [f"out_[{i}] = {output};" for i, output in enumerate(self.outputs)]
        return "\n".join([*lines, f"return {len(self.outputs)};", "}"])


def run_all(functions: list[Function], prelude: str = "") -> list[list[Outcome]]:
    """For each function, what it gives at each of its points."""
    names = [f"function{i}" for i in range(len(functions))]
    table = f"static int (*functions[])(const long long*, long long*) = {{{', '.join(names)}}};"
    source = "\n".join([PRELUDE, prelude, *map(Function.definition, functions, names), table, MAIN])
    calls = "".join(
        f"{i} {len(function.types)} {' '.join(str(+point[name]) for name in function.types)}\n"
        for i, function in enumerate(functions)
        for point in function.points
    )
    with tempfile.TemporaryDirectory() as folder:
        program = Path(folder) / "program"
        subprocess.run(
            ["cc", *FLAGS, "-xc", "-", "-o", program], input=source, text=True, check=True
        )
        lines = iter(subprocess.check_output([program], input=calls, text=True).splitlines())

    def read(line: str) -> Outcome:
        return line if line.isalpha() else tuple(map(int, line.split()))

    return [[read(next(lines)) for _ in function.points] for function in functions]
