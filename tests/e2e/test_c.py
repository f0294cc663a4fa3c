"""`--input c` and `--format c`, on C as it is pasted from a kernel and back."""

import json

import pytest
from runner import SANITIZED

C = ("--input", "c", "--format", "c")


def last_lines(done, count=1):
    return "\n".join(done.stdout.splitlines()[-count:])


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("a / 4 * 4 + a % 4", "a"),
        ("-7 / 2 + 10 * (-7 % 2)", "-13"),
        ("a / b", "tdiv(a, b)"),
        ("threadIdx.x / 32 * 32 + threadIdx.x % 32", "threadIdx_x"),
        ("a ? b : 0 ? 1 : b", "b"),
        ("(5 && 7) + (0 || 9) + !3", "2"),
        ("6 & 3 == 2", "0"),
        ("1 << 2 + 1", "8"),
        ("010 + 0x10 + 0b10 + 1'000 + 1u + 1LL", "1028"),
        ("std::min(a, b) + max(a, b)", "a + b"),
        ("static_cast<int>(a) - int(a) + (signed)b", "b"),
        ("(bool)6 + true", "2"),
        ("args.n - args.n + p->stride", "p_stride"),
        ("lambda + 0", "lambda_"),
        ("(int)0xFFFFFFFF", "-1"),
    ],
)
def test_an_expression_has_the_meaning_that_c_gives_it(shapesat, source, expected):
    assert shapesat("simplify", "--input", "c", "-e", source).stdout == expected + "\n"


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("k // 3", "k / 3 - (k % 3 < 0)"),
        ("k % 3", "k % 3 + (k % 3 < 0 ? 3 : 0)"),
        ("k // 8", "k >> 3"),
        ("k % 8", "k & 7"),
        ("a // b", "a / b - (a % b != 0 && (a < 0) != (b < 0))"),
        ("tdiv(a, b)", "a / b"),
        ("min(a, b)", "a < b ? a : b"),
        ("a & b == c", "(a & b) == c"),
        ("a << k", "a * (1LL << k)"),
    ],
)
def test_python_is_printed_with_its_own_meaning(shapesat, source, expected):
    assert shapesat("simplify", "--format", "c", "-e", source).stdout == expected + "\n"


def test_a_known_sign_needs_no_correction(shapesat):
    done = shapesat("simplify", "--format", "c", "--assume", "k >= 0", "-e", "k // 3")
    assert done.stdout == "k / 3\n"


def test_assignments_that_are_not_read_come_back_as_they_were_declared(shapesat):
    source = """const int lane = threadIdx.x % 32, warp = threadIdx.x / 32;
                unsigned int flat = warp * 32;
                flat += lane;
                const bool is_first = lane < 32 && warp == 0;"""
    assert last_lines(shapesat("simplify", *C, "-e", source), 2) == (
        "unsigned int flat = threadIdx.x;\nconst bool is_first = threadIdx.x <= 31;"
    )


def test_an_array_is_an_unknown_function_and_comes_back_an_array(shapesat):
    source = "b: dim; t: dim; assume(t < 16); page[(b * 16 + t) / 16][0] - page[b][0] + row[t % 16]"
    assert last_lines(shapesat("simplify", *C, "-e", source)) == "return row[t];"


def test_a_wide_program_is_printed_wide(shapesat):
    done = shapesat("simplify", *C, "-e", "long long at = (long long)row * pitch;")
    assert "(long long)row" in done.stdout


def test_a_printed_program_reads_back(shapesat):
    source = "n: dim\nk: int\nassume(n > 2)\nrequire(k != 5)\nreturn k // n"
    printed = shapesat("simplify", "--format", "c", "-e", source).stdout
    assert "assert(k != 5);" in printed
    assert last_lines(shapesat("simplify", "--input", "c", "-e", printed)) == "return k // n"


def test_an_unsigned_difference_is_checked_where_its_sign_would_show(shapesat):
    source = "(threadIdx.x - 1) / 2"
    assert shapesat("simplify", *C, "-e", source).stdout.startswith("assert(threadIdx.x > 0);\n")
    assert shapesat("simplify", *C, "-e", "int left = threadIdx.x - 1;").stdout.count("\n") == 1
    claim = ("prove", "--input", "c", "-e", f"{source} >= 0")
    assert "C takes this as unsigned" in shapesat(*claim, code=1).stderr
    assert shapesat(*claim, "--assume", "threadIdx.x > 0").stdout == "true\n"


@pytest.mark.parametrize(
    ("source", "inputs", "expected"),
    [
        (
            "unsigned u; unsigned h = (u * 2654435761u) >> 28;",
            ["u=5"],
            5 * 2654435761 % 2**32 >> 28,
        ),
        ("unsigned u; unsigned low = (u << 28) >> 28;", ["u=21"], 5),
        ("unsigned u; signed v = u; int r = (v - 3) / 2;", ["u=0"], -1),
    ],
)
def test_unsigned_idioms_give_what_c_gives(shapesat, source, inputs, expected):
    done = shapesat("run", "--input", "c", "--device", "interpreter", "-e", source, *inputs)
    assert done.stdout == f"{expected}\n"


def test_narrowing_is_checked(shapesat):
    run = ("run", "--input", "c", "--device", "interpreter", "-e", "long w; long r = w - (int)w;")
    assert shapesat(*run, "w=-5").stdout == "0\n"
    shapesat(*run, f"w={2**32}", code=1)


CLEAN = "// The lane.\nint lane = threadIdx.x % 32; /* of a\nwarp */\nint r = lane \\\n  % 64;\n"


@pytest.mark.parametrize(
    "saved",
    [
        CLEAN.encode(),
        CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
        CLEAN.replace("\n", "\r").encode(),
        CLEAN.encode("utf-16"),
        CLEAN.replace(" = ", "\u00a0=\t").rstrip(";\n").encode(),
        ("#pragma unroll\n    " + CLEAN.replace("\n", "\n    ")).encode(),
    ],
    ids=["clean", "windows", "cr", "utf-16", "web", "indented"],
)
def test_a_file_is_read_however_it_was_saved(shapesat, tmp_path, saved):
    (tmp_path / "index.cu").write_bytes(saved)
    assert shapesat("simplify", *C, "index.cu").stdout == "int r = threadIdx.x & 31;\n"


@pytest.mark.parametrize(
    ("source", "place", "message"),
    [
        ("int a = 1;\nfor (;;) {}", "2:1", "`for` is beyond the C that is read"),
        ("A[i] = 3;", "1:1", "only a name can be assigned to"),
        ("float x = 1;", "1:1", "`float` is not read"),
        ("int* p = q;", "1:4", "pointers and references are not read"),
        ("x * 1.5", "1:5", "expected an integer"),
        ("x + 09", "1:5", "expected an integer"),
        ("int x = i++;", "1:10", "`++` is not read"),
        ("#define N 3", "1:1", "the preprocessor is not run"),
        ("1 + popc(x)", "1:5", "declare it, as in `popc: Callable[[int], int]`"),
        ("a[1] + a[1][2]", "1:8", "`a` takes 1 argument, not 2"),
        ("a /* b", "1:3", "this comment is never closed"),
        ("(a + b", "1:7", "expected `)`"),
        ("int a = 1 int b = 2;", "1:11", "expected `;`"),
        ("a.b + a_b", "1:7", "would both be called `a_b`"),
        ("a + 'c'", "1:5", "is beyond the C that is read"),
        ("a << 70", "1:3", "takes a literal count from 0"),
        ("threadIdx.x > -1", "1:16", "C takes this as unsigned"),
    ],
)
def test_c_beyond_the_subset_is_refused_with_its_place(shapesat, source, place, message):
    errors = shapesat("simplify", "--input", "c", "-e", source, code=1).stderr
    assert errors.startswith(f"<text>:{place}: ")
    assert message in errors


def test_a_chain_of_comparisons_is_not_taken_for_pythons(shapesat):
    done = shapesat("simplify", "--input", "c", "-e", "assume(0 <= i < n && n > 2); i < n", code=1)
    assert done.stderr.startswith("<text>:1:")


@pytest.mark.parametrize("source", ["(" * 5000 + "a", "- " * 5000 + "a", "a ? b : " * 5000 + "c"])
def test_deep_nesting_names_its_limit(shapesat, source):
    # A sanitizer's frames are so large that the stack may end first.
    message = "limit" if SANITIZED else "limit of 1000"
    assert message in shapesat("simplify", *C, "-", stdin=source, code=1).stderr


@pytest.mark.parametrize(
    ("source", "message"),
    [("x[1:].shape[0]", "C has no tensors"), ("long + 1", "`long` is a keyword of C")],
)
def test_what_c_cannot_say_is_refused(shapesat, source, message):
    assert message in shapesat("simplify", "--format", "c", "-e", source, code=1).stderr


def test_a_batch_reads_and_prints_c(shapesat):
    sources = ["int r = a / 2 * 2 + a % 2;", "int r = ;"]
    lines = "".join(json.dumps({"id": i, "source": s}) + "\n" for i, s in enumerate(sources))
    done = shapesat("simplify", "--jsonl", *C, stdin=lines, code=1)
    good, bad = map(json.loads, done.stdout.splitlines())
    assert (good["source"], good["size"]) == ("int r = a;", 0)
    assert bad["error"].startswith("<source>:1:9: expected an expression")


def test_the_repl_changes_its_syntax_and_keeps_what_was_entered(shapesat):
    entries = [
        "n: dim",
        ":input c",
        "k / 3",
        "(2 * n + 1) / 2",
        ":format c",
        ":input",
        ":input text",
        "k // 3",
    ]
    done = shapesat(stdin="\n".join(entries))
    assert done.stdout.splitlines() == ["tdiv(k, 3)", "n", "c", "k / 3 - (k % 3 < 0)"]
