"""Installing, the Debian package, and the projects of docs/cpp-api.md."""

import json
import os
import re
import shutil
import subprocess

import pexpect
import pytest

pytestmark = pytest.mark.unsanitized


def needs(*tools):
    missing = [tool for tool in tools if not shutil.which(tool)]
    return pytest.mark.skipif(bool(missing), reason=f"not installed: {missing}")


def output_of(*command, **options):
    env = {name: value for name, value in os.environ.items() if name != "SHAPESAT_RULES"}
    done = subprocess.run(command, capture_output=True, text=True, env=env, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def manual_blocks(root, language):
    page = (root / "docs/cpp-api.md").read_text()
    return re.findall(rf"^```{language}\n(.*?)^```", page, re.MULTILINE | re.DOTALL)


@pytest.fixture(scope="module")
def prefix(program, tmp_path_factory):
    """An installation that was moved, and whose rules can be told from the checkout's."""
    folder = tmp_path_factory.mktemp("install")
    output_of("cmake", "--install", program.parent, "--prefix", folder / "first")
    prefix = (folder / "first").rename(folder / "moved")
    (prefix / "share/shapesat/rules/marker.rules").write_text("def installed(a) = a + 1\n")
    return prefix


def test_the_program_finds_its_rules_even_through_a_link(prefix, tmp_path):
    (tmp_path / "link").symlink_to(prefix / "bin/shapesat")
    for path in (prefix / "bin/shapesat", tmp_path / "link"):
        assert output_of(path, "simplify", "-e", "installed(n)") == "n + 1\n"


def test_the_library_exports_only_the_facade(prefix):
    symbols = output_of("nm", "-DC", "--defined-only", prefix / "lib/libshapesat.so")
    assert "shapesat::Simplifier::simplify" in symbols
    assert not re.search(r" [TW] shapesat::(egraph|rules|backend|frontend|api)::", symbols)


def test_the_manuals_project_builds_and_runs(prefix, root, tmp_path):
    (tmp_path / "CMakeLists.txt").write_text(manual_blocks(root, "cmake")[0])
    (tmp_path / "main.cpp").write_text(manual_blocks(root, "cpp")[0])
    build = tmp_path / "build"
    output_of("cmake", "-S", tmp_path, "-B", build, "-GNinja", f"-DCMAKE_PREFIX_PATH={prefix}")
    output_of("cmake", "--build", build)
    assert output_of(build / "example") == manual_blocks(root, "text")[0]


@needs("git")
def test_fetching_it_leaves_the_parent_project_alone(root, tmp_path):
    """Building would take minutes, so this reads what CMake plans to do."""
    origin, build = tmp_path / "origin", tmp_path / "build"
    for folder in ("egraph", "rules", "backend", "frontend"):
        shutil.copytree(root / folder, origin / folder)
    shutil.copy(root / "CMakeLists.txt", origin)
    git = (
        "git",
        "-C",
        origin,
        "-c",
        "user.name=test",
        "-c",
        "user.email=",
        "-c",
        "commit.gpgsign=0",
    )
    for command in ("init -b main", "add .", "commit -m copy"):
        output_of(*git, *command.split())
    _, project, installing = manual_blocks(root, "cmake")
    project = project.replace("/path/to/shapesat", str(origin))
    (tmp_path / "main.cpp").touch()

    def configure(text):
        (tmp_path / "CMakeLists.txt").write_text(text)
        output_of("cmake", "-S", tmp_path, "-B", build, "-GNinja")
        scripts = "".join(path.read_text() for path in build.rglob("cmake_install.cmake"))
        return output_of("ninja", "-C", build, "-t", "commands", "all"), scripts

    commands, scripts = configure(project)
    (own,) = (line for line in commands.splitlines() if line.endswith(f"{tmp_path}/main.cpp"))
    assert not re.search(r" -(W|O|DNDEBUG|fvisibility)", own)
    assert "libshapesat.so" in commands
    assert "-O2" in commands
    assert "/cli/" not in commands
    assert "file(INSTALL" not in scripts
    assert "CMAKE_BUILD_TYPE:STRING=\n" in (build / "CMakeCache.txt").read_text()
    assert not [*build.glob("C[PT]*"), *build.glob("compile_commands.json")]

    _, scripts = configure(project.replace("FetchContent_Make", installing + "FetchContent_Make"))
    assert "share/shapesat/rules" in scripts
    assert not list(build.glob("CPack*"))


@needs("dpkg-shlibdeps", "file")
def test_the_debian_package(program, tmp_path):
    config = program.parent / "CPackConfig.cmake"
    output_of("cpack", "--config", config, "-B", tmp_path, umask=0o077)
    (package,) = tmp_path.glob("shapesat_*.deb")
    version = output_of(program, "--version").split()[1]
    fields = output_of("dpkg-deb", "--field", package)
    for field in (f"Version: {version}", "Depends: .*libz3", "Recommends: g\\+\\+"):
        assert re.search(field, fields)
    files = tmp_path / "files"
    output_of("dpkg-deb", "--raw-extract", package, files)
    assert "ldconfig" in (files / "DEBIAN/triggers").read_text()
    assert not re.search("^[^ ]*--- ", output_of("dpkg-deb", "--contents", package), re.MULTILINE)
    for name in ("man/man1/shapesat.1.gz", "zsh/vendor-completions/_shapesat", "doc/shapesat/docs"):
        assert (files / "usr/share" / name).exists()
    assert ", stripped" in output_of("file", files / "usr/bin/shapesat")
    assert output_of(files / "usr/bin/shapesat", "simplify", "-e", "ceildiv(n, 1)") == "n\n"


@needs("groff")
def test_the_man_page_has_no_warnings(prefix):
    page = prefix / "share/man/man1/shapesat.1"
    done = subprocess.run(["groff", "-man", "-ww", "-Tutf8", page], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
    for words in ("found the claim false", "shapesat rules check", "Have Z3 check"):
        assert words in done.stdout


COMPLETIONS = {
    "sim": "simplify",
    "--effort max rules ch": "check",
    "rules check --no": "--no-default-rules",
    "simplify --eff": "--effort",
    "simplify --effort fa": "fast",
    "simplify --format=sm": "--format=smt2",
    "simplify -e n --ver": "--verify",
    "prove mod": "model.shape",
    "run model.shape --device int": "interpreter",
    "run model.shape x=mod": "x=model.shape",
    "run model.shape --out m": "more/",
}


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "model.shape").touch()
    (tmp_path / "more").mkdir()
    return tmp_path


@pytest.mark.parametrize(
    ("shell", "setup"),
    [
        ("bash --norc", "source {}/bash-completion/completions/shapesat"),
        pytest.param(
            "zsh -f",
            "fpath=({}/zsh/site-functions $fpath); autoload compinit; compinit -uD",
            marks=needs("zsh"),
        ),
    ],
    ids=["bash", "zsh"],
)
def test_tab_completes(prefix, folder, shell, setup):
    env = {"PATH": os.environ["PATH"], "HOME": str(folder), "TERM": "xterm", "PS1": "ready> "}
    child = pexpect.spawn(shell, cwd=folder, env=env, encoding="utf-8", dimensions=(50, 500))
    child.delaybeforesend = None
    child.sendline(setup.format(prefix / "share") + '; shapesat() { echo "got $* $((6 * 7))"; }')
    for typed, word in COMPLETIONS.items():
        child.expect_exact("ready> ")
        child.sendline(f"shapesat {typed}\t")
        child.expect(r"got [^$\n]*?(\S+) 42")
        assert child.match[1].rstrip("=/") == word.rstrip("/"), typed
    child.close(force=True)


@needs("fish")
def test_fish_completes(prefix, folder):
    script = f"source {prefix}/share/fish/vendor_completions.d/shapesat.fish\n" + "".join(
        f"complete -C {json.dumps('shapesat ' + typed)} | head -1 | cut -f1\n"
        for typed in COMPLETIONS
    )
    found = output_of("env", f"HOME={folder}/more", "fish", "-c", script, cwd=folder)
    assert found.split() == list(COMPLETIONS.values())
