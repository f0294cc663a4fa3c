"""Writes the man page and the shell completions in generated/ from the program's `--help`.

Run `python3 packaging/generate.py` after changing a command or option; a test fails until then.
The files are kept in the repository so that building and installing need no Python.
"""

import re
import subprocess
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

HERE = Path(__file__).resolve().parent
NOTICE = "Written by packaging/generate.py from `shapesat --help`. Do not edit."


@dataclass
class Option:
    """A positional argument has no names, and a flag has no value."""

    names: list[str]
    value: str
    help: str

    @property
    def choices(self) -> str:
        return self.value.replace("|", " ") if "|" in self.value else ""


@dataclass
class Command:
    """The name is empty for `shapesat` itself."""

    name: str
    description: str
    usage: str
    example: str
    arguments: list[Option]
    options: list[Option]
    inner: list["Command"]

    def walk(self) -> Iterator["Command"]:
        yield self
        for command in self.inner:
            yield from command.walk()


def read_command(program: Path, name: str = "") -> Command:
    text = subprocess.check_output([program, *name.split(), "--help"], text=True)
    sections = dict(re.findall(r"^(\w+):[ \n](.*?)(?:\n\n|\n\Z)", text, re.MULTILINE | re.DOTALL))

    def rows(section: str) -> list[tuple[str, str]]:
        return re.findall(r"^  (\S.*?)\s{2,}(\S.*)", sections.get(section, ""), re.MULTILINE)

    def option(term: str, help_text: str) -> Option:
        words = term.replace(",", "").split()
        names = [word for word in words if word.startswith("-")]
        return Option(names, "".join(words[len(names) :]), help_text)

    return Command(
        name,
        text.partition(".\n")[0],
        sections["Usage"],
        sections.get("Example", "").strip(),
        [option(*row) for row in rows("Arguments")],
        [option(*row) for row in rows("Options")],
        [
            read_command(program, f"{name} {term.split()[0]}".strip())
            for term, _ in rows("Commands")
        ],
    )


def roff(text: str) -> str:
    return text.replace("\\", r"\e").replace("-", r"\-").replace("'", r"\(aq")


def man_options(options: list[Option]) -> Iterator[str]:
    for option in options:
        names = ", ".join(rf"\fB{roff(name)}\fR" for name in option.names)
        value = rf"\fI{roff(option.value)}\fR" if option.value else ""
        yield from (".TP", f"{names} {value}".strip(), roff(option.help) + ".")


def man_page(root: Command) -> Iterator[str]:
    commands = [command for command in root.walk() if not command.inner]
    details = []
    for command in commands:
        own = [option for option in command.options if option not in root.options]
        details += [f'.SS "shapesat {command.name}"', roff(command.description) + "."]
        details += man_options(command.arguments + own)
    fields = {
        "synopsis": "\n.br\n".join(roff(command.usage) for command in [root, *commands]),
        "options": "\n".join(man_options(root.options)),
        "commands": "\n".join(details),
        "examples": "\n".join(roff(command.example) for command in [root, *commands]),
    }
    yield f'.\\" {NOTICE}'
    yield fill("shapesat.1.in", fields)


def fill(template: str, fields: dict[str, str]) -> str:
    text = (HERE / template).read_text().rstrip("\n")
    return re.sub(r"@(\w+)@", lambda field: fields[field[1]], text)


def last_word(command: Command) -> str:
    return command.name.rpartition(" ")[2]


def bash_completion(root: Command) -> Iterator[str]:
    words, values = [], {}
    for command in root.walk():
        names = " ".join(name for option in command.options for name in option.names)
        inner = " ".join(map(last_word, command.inner))
        words.append(f"      '{command.name}') commands='{inner}' options='{names}' ;;")
        for option in command.options:
            kind = {"FILE": "-f", "DIR": "-d"}.get(option.value, f"-W '{option.choices}'")
            if option.value:
                values[" | ".join(option.names)] = kind
    cases = [f"      {names}) source=({kind}) ;;" for names, kind in values.items()]
    yield f"# {NOTICE}"
    yield fill("shapesat.bash.in", {"commands": "\n".join(words), "values": "\n".join(cases)})


def zsh_specs(command: Command) -> Iterator[str]:
    for option in command.options:
        action = {"FILE": "_files", "DIR": "_files -/"}.get(option.value, " ")
        action = f"({option.choices})" if option.choices else action
        value = f":{option.value}:{action}" if option.value else ""
        for name in option.names:
            repeats = "*" if option.help.endswith("can be repeated") else ""
            joint = ("=" if name.startswith("--") else "+") if value else ""
            yield f"'{repeats}{name}{joint}[{option.help}]{value}'"
    if command.inner:
        names = " ".join(f'{last_word(inner)}\\:"{inner.description}"' for inner in command.inner)
        yield from (f"'1:command:(({names}))'", "'*::argument:->inner'")
    elif command.arguments:
        yield "'*:file:_shapesat_file'"


def zsh_completion(root: Command) -> Iterator[str]:
    yield from ("#compdef shapesat", f"# {NOTICE}", "")
    yield from ("_shapesat_file() {", "  compset -P 1 '*='", "  _files", "}", "")
    for command in root.walk():
        function = "_".join(["_shapesat", *command.name.split(), "command"])
        yield from (f"{function}() {{", "  local context state state_descr line")
        yield "  typeset -A opt_args"
        yield "  " + " \\\n    ".join(["_arguments", *zsh_specs(command)]) + " && return"
        if command.inner:
            yield "  case $state,$line[1] in"
            for inner in command.inner:
                target = "_".join(["_shapesat", *inner.name.split(), "command"])
                yield f"    inner,{last_word(inner)}) {target} ;;"
            yield "  esac"
        yield from ("}", "")
    yield '_shapesat_command "$@"'


def fish_completion(root: Command) -> Iterator[str]:
    yield f"# {NOTICE}"
    for command in root.walk():
        tests = [f"__fish_seen_subcommand_from {word}" for word in command.name.split()]
        if command.inner:
            words = " ".join(map(last_word, command.inner))
            tests.append(f"not __fish_seen_subcommand_from {words}")
        yield from ("", f"set -l here '{'; and '.join(tests)}'")
        start = "complete -c shapesat -n $here"
        for inner in command.inner:
            yield f"{start} -f -a {last_word(inner)} -d '{inner.description}'"
        for option in command.options:
            names = [
                f"-l {name[2:]}" if name[1] == "-" else f"-s {name[1]}" for name in option.names
            ]
            kinds = {"": [], "FILE": ["-r -F"], "DIR": ["-x -a '(__fish_complete_directories)'"]}
            other = f"-x -a '{option.choices}'" if option.choices else "-x"
            yield " ".join(
                [start, *names, *kinds.get(option.value, [other]), f"-d '{option.help}'"]
            )


def generate(program: Path) -> dict[Path, str]:
    root = read_command(program)
    writers = {
        "1": man_page,
        "bash": bash_completion,
        "zsh": zsh_completion,
        "fish": fish_completion,
    }
    return {
        HERE / f"generated/shapesat.{suffix}": "\n".join(write(root)) + "\n"
        for suffix, write in writers.items()
    }


if __name__ == "__main__":
    built = Path(sys.argv[1]) if len(sys.argv) > 1 else HERE.parent / "build/shapesat"
    for path, content in generate(built).items():
        path.write_text(content)
