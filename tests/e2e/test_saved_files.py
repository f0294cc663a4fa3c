"""Programs and rule files, as people save and paste them, give the clean file's result."""

import textwrap

import pytest

PROGRAM = '''\
"""Trims één row."""
x: f32[größe, 3]
require(größe - 1 >= 0, 'too short')
y = x[1:] * 1e-3 \\
    + 1
if größe > 1:
    k = max(größe,
            2)  # één
    k -= 1
else:
    k = 0
return y, k
'''

RULES = """\
# Één rule.
def twice(größe) = größe + größe
both: a - b <-> a + -b
joined: a + 0 \\
-> a
triangle: abs(twice(a) - b) <= abs(twice(a)) + abs(b)
    -> True
"""


def pasted(plain, typographic):
    return lambda text: text.replace(plain, typographic).encode()


def with_smart_quotes(text):
    return text.replace("'too short'", "\u2018too short\u2019").replace('"', "\u201d")


SAVED = {
    "mark": lambda text: text.encode("utf-8-sig"),
    "marks on joined files": pasted("\n", "\n\ufeff"),
    "crlf": pasted("\n", "\r\n"),
    "cr": pasted("\n", "\r"),
    "utf-16": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "utf-16 without a mark": lambda text: text.encode("utf-16-be"),
    "latin-1": lambda text: text.encode("latin-1"),
    "windows-1252": lambda text: with_smart_quotes(text).replace("-", "\u2013").encode("cp1252"),
    "tabs": pasted("    ", "\t"),
    "trailing spaces": pasted("\n", " \t\n"),
    "blank lines": lambda text: text.replace("\n", "\n  \n").replace("\\\n  \n", "\\\n").encode(),
    "no final newline": lambda text: text.rstrip().encode(),
    "indented": lambda text: textwrap.indent(text, "      ").encode(),
    "minus signs": pasted("-", "\N{MINUS SIGN}"),
    "em dashes": pasted("-", "\N{EM DASH}"),
    "arrows": pasted(" -> ", " \N{RIGHTWARDS ARROW} "),
    "no-break spaces": pasted(" ", "\N{NO-BREAK SPACE}"),
    "zero-width spaces": pasted("\n", "\u200b\n\u200b"),
    "full-width brackets": pasted("(", "\N{FULLWIDTH LEFT PARENTHESIS}"),
    "smart quotes": lambda text: with_smart_quotes(text).encode(),
    "prompts": lambda text: (">>> " + text.replace("\n", "\n... ")).encode(),
}


@pytest.mark.parametrize("way", SAVED)
def test_a_saved_file_gives_the_clean_files_result(shapesat, tmp_path, way):
    (tmp_path / "säved 1.shape").write_bytes(SAVED[way](PROGRAM))
    (tmp_path / "säved 1.rules").write_bytes(SAVED[way](RULES))
    # The blanks in a string are its own.
    saved = shapesat("simplify", "säved 1.shape").stdout.replace("\N{NO-BREAK SPACE}", " ")
    assert saved == shapesat("simplify", "-e", PROGRAM).stdout
    assert shapesat("rules", "check", "säved 1.rules").stdout == "3 of 3 rules proved\n"


def test_what_a_session_printed_is_not_taken_for_code(shapesat):
    error = shapesat("simplify", "-", stdin=">>> n + 0\n4\n", code=1).stderr
    assert error.startswith("<stdin>:2:1: this line has no `>>>`")


@pytest.mark.parametrize(
    ("line", "column", "caret"),
    [("größe + $", 9, " " * 8), ("宽度 + $", 6, " " * 7), ("e\u0301 +\t$", 6, "   \t")],
)
def test_the_caret_is_under_the_fault(shapesat, line, column, caret):
    error = shapesat("simplify", "-", stdin="\n" * 5_000 + line, code=1).stderr
    assert error == f"<stdin>:5001:{column}: unexpected character `$`\n{line}\n{caret}^\n"


def test_control_characters_are_refused_and_not_echoed(shapesat):
    for text, code in (("a\0b", "U+0000"), ("a\0bc", "U+0000"), ("\x1b[31mn\x1b[0m", "U+001B")):
        error = shapesat("simplify", "-", stdin=text, code=1).stderr
        assert code in error
        assert not {"\0", "\x1b"} & set(error)


def test_what_is_no_text_file_is_refused(shapesat, program, tmp_path):
    (tmp_path / "binary").write_bytes(program.read_bytes()[:10_000])
    for before in ([], ["-e", "n", "--rules"]):
        assert "is this a text file?" in shapesat("simplify", *before, "binary", code=1).stderr
        assert "Is a directory" in shapesat("simplify", *before, ".", code=1).stderr


def test_escapes_are_pythons(shapesat):
    written = r"require(n > 0, 'a\tb\x41\u00e9\101\q' r'\n')" + "\nn"
    printed = shapesat("simplify", "-e", written).stdout
    assert eval(printed.splitlines()[1].partition(", ")[2][:-1]) == "a\tbAéA\\q\\n"
    assert shapesat("simplify", "-e", printed).stdout == printed


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be"])
def test_unmarked_utf_16_may_start_with_any_name(shapesat, tmp_path, encoding):
    (tmp_path / "a.shape").write_bytes("长度 + 1 + 1\n".encode(encoding))
    assert shapesat("simplify", "a.shape").stdout == "长度 + 2\n"


PROSE = "# The length of the tensor after the padding and the stride, in the order of the axes.\n"
TURKISH = "# bir de bu boyutlarin sonunda olan ve daha sonra gelen bilgileri\n"


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252", "utf-16-le", "utf-32"])
@pytest.mark.parametrize("comment", ["", PROSE, TURKISH], ids=["bare", "english", "turkish"])
@pytest.mark.parametrize("name", ["é", "maßý"])
def test_a_files_prose_does_not_change_its_letters(shapesat, tmp_path, encoding, comment, name):
    (tmp_path / "a.shape").write_bytes(f"{comment}1 + 1 + {name}".encode(encoding))
    assert shapesat("simplify", "a.shape").stdout == f"{name} + 2\n"
