"""The REPL, through a pseudo-terminal and through a pipe."""

import os
import textwrap
import time

import pexpect
import pytest

UP = "\x1b[A"
RED = "\x1b[31m"


class Screen:
    def __init__(self, program, folder, **env):
        env = os.environ | {"TERM": "xterm", "NO_COLOR": "", "XDG_STATE_HOME": str(folder)} | env
        self.child = pexpect.spawn(
            str(program), cwd=folder, env=env, encoding="utf-8", timeout=30, dimensions=(50, 500)
        )
        self.wait()

    def wait(self, prompt=">>> "):
        """The lines up to the next prompt, after the echo of what was typed."""
        self.child.expect_exact("\r\n" + prompt)
        return self.child.before.split("\r\n")[1:]

    def enter(self, keys, prompt=">>> "):
        self.child.send(keys + "\n")
        return self.wait(prompt)

    def leave(self):
        self.child.sendeof()
        self.child.expect(pexpect.EOF)
        self.child.close()
        return self.child.exitstatus


@pytest.fixture
def screen(program, tmp_path):
    screen = Screen(program, tmp_path)
    yield screen
    screen.child.close(force=True)


def test_bindings_and_assumptions_persist_until_reset(screen):
    assert screen.enter("assume(größe > 4)") == []
    assert screen.enter("m = min(größe, 3)") == []
    assert screen.enter("m + 1") == ["4"]
    screen.enter(":reset")
    assert screen.enter("m + 1") == ["m + 1"]
    assert screen.leave() == 0


def test_an_error_is_red_and_changes_nothing(screen):
    screen.enter("assume(n > 4)")
    for wrong in ("n = (1 +* 2)", "assume(n < 0)", ":rules add bad: a + b -> a", ":frob"):
        assert screen.enter(wrong)[0].startswith(RED)
    assert screen.enter("min(n, 3) + n") == ["n + 3"]
    assert screen.leave() == 0


def test_no_color_is_respected(program, tmp_path):
    screen = Screen(program, tmp_path, NO_COLOR="1")
    assert screen.enter("1 +* 2")[0].startswith("<repl>:1:4: ")
    screen.leave()


def test_history_outlives_the_session(screen, program, tmp_path):
    screen.enter("20 + 22")
    assert screen.enter(UP) == ["42"]
    screen.leave()
    later = Screen(program, tmp_path)
    assert later.enter(UP) == ["42"]
    later.leave()


def test_tab_completes_names_functions_commands_and_files(screen, tmp_path):
    (tmp_path / "my-model.shape").write_text("sequence_length = 7\n")
    screen.enter(":lo\t my-m\t")
    assert screen.enter("ceild\t(seq\t, 2)") == ["4"]
    screen.child.send(":r\t")
    screen.child.expect_exact("\r\nreset  rules")


def test_blocks_and_brackets_continue(screen):
    screen.enter("n = 0")
    screen.enter("if n < 1:", "... ")
    screen.enter("\tn = n + 6", "... ")
    screen.enter("")
    screen.enter("max(n,", "... ")
    assert screen.enter("1)") == ["6"]


def test_ctrl_c_drops_the_line_being_typed(screen):
    screen.enter("n = 5")
    screen.enter("n = (6 +", "... ")
    screen.child.send("7")
    screen.child.sendintr()
    screen.wait()
    assert screen.enter("n") == ["5"]


@pytest.mark.unsanitized
def test_ctrl_c_stops_the_computation_and_not_the_repl(screen, tmp_path):
    terms = (f"max(min(a{i}, b{i} // 3), a{i + 1} % 7 - b{i + 2})" for i in range(20_000))
    (tmp_path / "long.shape").write_text("s = " + " + ".join(terms))
    screen.enter(":effort none")
    screen.enter(":load long.shape")
    screen.enter(":effort max")
    screen.child.send(":stats s\n")
    screen.child.expect_exact("\n")
    time.sleep(0.05)
    screen.child.sendintr()
    screen.child.expect_exact("interrupted")
    screen.wait()
    assert screen.enter("1 + 1") == ["2"]


@pytest.mark.parametrize(
    ("command", "shown"),
    [
        (":prove y.shape[0] <= n", "true\n"),
        (":prove y.shape[0] > 0", "false\ncounterexample: n="),
        (":bounds y.shape[0] % 4", "[0, 3]\n"),
        (":type y.T[:, None].sum(axis=2)", "f32[3, 1]\n"),
        (":why min(n, n + 1)", "min(n, n + 1)"),
        (":stats y.shape[0]", "e-graph: "),
        (":cuda y.shape[0]", "__global__"),
        (":rules", "->"),
        (":rules ceildiv", "def ceildiv"),
        (":help", ":prove"),
        ("n % 5\n:bounds", "[0, 4]\n"),
    ],
)
def test_commands(shapesat, command, shown):
    assert shown in shapesat(stdin=f"x: f32[n, 3]\ny = x[1:-1]\n{command}\n").stdout


def test_added_rules_survive_a_reload_that_reads_their_files_again(screen, tmp_path):
    (tmp_path / "my.rules").write_text("def scale(a) = 2 * a\n")
    screen.enter(":rules add my.rules")
    screen.enter(":rules add def twice(a) = scale(scale(a))")
    assert screen.enter("twice(1)") == ["4"]
    (tmp_path / "my.rules").write_text("def scale(a) = 3 * a\n")
    screen.enter(":rules reload")
    assert screen.enter("twice(1)") == ["9"]


def test_piped_input_has_no_prompt_or_colour_and_goes_on_after_an_error(shapesat):
    script = "\ufeffn = 1\r\nif n > 0:\r\n    n = 2\r\nelse:\r\n    n = 3\r\nn\r\nn +\rn + 1"
    done = shapesat(stdin=script, code=1)
    assert done.stdout == "2\n3\n"
    assert done.stderr.startswith("<repl>:1:4: ")


def test_the_repl_takes_the_shared_options(shapesat):
    assert shapesat("--assume", "n > 3", stdin="m = 1\nmin(n, 2)\n:quit\n5\n").stdout == "2\n"


BLOCK = "a = 0\nif n > 0:\n    a = 1\n\n    # and then\n    a = 2\nelse:\n    a = 2\na\n"


@pytest.mark.parametrize(
    "script",
    [
        BLOCK,
        textwrap.indent(BLOCK, "\t"),
        BLOCK.replace("    ", "\N{NO-BREAK SPACE}" * 2),
        ">>> a = 0\n>>> if a < 1:\n...     a = max(2,\n... 1)\n...\n>>> a\n",
        "if n > 0:\n    pass\nelsewhere = \\\n  2\nelsewhere\n",
        "max(\n" + "  (1 + 1),\n" * 20_000 + ")\n",
    ],
    ids=["blank line", "indented", "no-break spaces", "prompts", "backslash", "long"],
)
def test_blocks_as_people_copy_them(shapesat, script):
    assert shapesat(stdin=script).stdout == "2\n"


def test_a_pasted_block_may_hold_blank_lines(screen):
    screen.child.send(BLOCK + "40 + a\n")
    screen.child.expect_exact("\r\n42\r\n")


def test_a_line_that_missed_its_block_is_refused(screen):
    screen.enter("a = 0")
    screen.enter("if a > 0:", "... ")
    screen.enter("    a = 1", "... ")
    screen.enter("")
    assert "has ended" in screen.enter("    a = 2")[0]
    assert screen.enter("a") == ["0"]


def test_the_body_of_an_unsupported_block_does_not_run(shapesat):
    script = "a = 1\nwith lock:\n    a = 2\na\n"
    assert shapesat(stdin=script, code=1).stdout == "1\n"


def test_a_piped_line_that_is_too_long_fails_alone(shapesat):
    done = shapesat(stdin="n" * (17 << 20) + "\n1 + 1\n", code=1)
    assert done.stdout == "2\n"
    assert "limit" in done.stderr


def test_a_typed_line_may_be_longer_than_the_terminals_buffer(screen):
    screen.child.send("1" + "+1" * 2500 + "\n")
    screen.child.expect_exact("\r\n2501\r\n")


def test_it_needs_no_home_or_locale(program, tmp_path):
    screen = Screen(program, tmp_path, HOME="", XDG_STATE_HOME="", LC_ALL="C")
    assert screen.enter("größe + 0") == ["größe"]
    assert screen.leave() == 0
    assert list(tmp_path.iterdir()) == []


def test_a_command_without_its_colon_gets_a_note(shapesat):
    assert ":quit" in shapesat(stdin="exit\n").stderr
