import random
import shutil
import subprocess

import pytest

from gatecell.config.base import Mistake
from tests.gate.validators.checking import Checked

SPEC = {
    "allow": [
        *("ls", "echo", "grep", "wc", "sort", "printf", "cd", "cat src/*", "git status"),
        *("git log **", "git fetch **", "find . **", "python -m pytest **", "xargs wc -l"),
        *("./build.sh", "sed -n 1p **", "timeout * ls **", "head -n * *"),
        *("sed -n *p **", "git grep **", "git -C * diff **", "git config --get *"),
    ],
    "variables": ["LANG"],
    "redirects": ["out/**"],
}
SHELL = Checked(shell=SPEC)


@pytest.mark.parametrize(
    "command",
    [
        "ls -la | grep 'a b' | wc -l",
        "git status && git log --oneline -5 main || echo none; ls &",
        "find . -name '*.py' -type f | xargs wc -l",
        "LANG=C sort -u src/*.txt > out/sorted 2>&1",
        "cd src && python -m pytest -q 2> /dev/null",
        'echo "${HOME}" $( ls *.py ) ~/a [ab]?',
        "( ls; ls ) | { wc; }",
        "! grep -q a <( cat src/a )",
        "timeout 5 ls -l",
        "head -n 5 a",
        "./build.sh",
        "sed -n 10,20p a",
        "git grep -n a; git -C src diff --stat",
        "cd /workspace && cat src/a > out/a",
        " && ".join(["ls"] * 100),
    ],
)
def test_an_allowed_command_passes_as_it_is(command):
    assert SHELL.passed(command) == command


@pytest.mark.parametrize(
    ("command", "checked"),
    [
        ('l"s" a\\ b # rm', "ls 'a b'"),
        ("ls \\\n -l\n\nls\n", "ls -l; ls"),
        ("echo `ls`", "echo $( ls )"),
        ('grep "a$" "\\$(rm)"', "grep 'a$' '$(rm)'"),
        ('echo "a $b $c"', "echo 'a '\"${b}\"' '\"${c}\""),
        ('echo "a $?"', "echo 'a '\"${?}\""),
        ("ls &>out/a", "ls > out/a 2>&1"),
        ("git log HEAD@{1}", "git log 'HEAD@{1}'"),
    ],
)
def test_the_tool_gets_the_command_as_it_was_understood(command, checked):
    assert SHELL.passed(command) == checked


REFUSED = {
    "runs a program": [
        *("rm a", "ls; rm", "ls | rm", "ls\nrm", "ls & rm", "echo $(rm)", 'echo "`rm`"'),
        *("ls <(rm)", "(rm)", "/bin/ls", "./ls", "$X", "l?", "$(echo ls)", "time rm"),
        "ls > $(rm)",
    ],
    "gives a program arguments": [
        *("git push", "git status -s", "git -c a=b log", "git log --outp=a", "git log $X"),
        *("git fetch --upload-pack=rm", "find . -exec rm {} +", "find . -delete", "find . *"),
        *("cat src/../a", "cat src/*", "cat src/$X", "sort --compress=rm", "sort a$X"),
        *("printf -v a b", "sed -n 1p -e x", "head -n 1 -v", "head -n 1 $X", "timeout 5 rm"),
        *("sed -n '1e rm;1p' a", "sed -n 1wp a", "git grep -nOrm a", "git grep --open=rm a"),
    ],
    "sets a variable": ["PATH=. ls", "LD_PRELOAD=a ls"],
    "redirects": ["ls > a", "wc < /etc/hosts", "ls >> out/../a", "ls > out/$X", "cd a; ls > out/a"],
    "relative path": ["cd a && ./build.sh", "cd /etc && cat src/a"],
    "entry that spells it out": ["git fetch --all"],
    "cannot be checked": [
        *("PATH=.; ls", "export A=b", "ls() { rm; }", "for a in b; do ls; done", "echo $((a))"),
        *("echo ${a:-$(rm)}", "echo ${a@P}", "echo {a,b}", "echo $'a'", "wc <<E\n$(rm)\nE"),
        *("ls >&a", "echo $(< a)", "[[ a ]]", "echo `echo \\`rm\\``", "git status\\\n-s"),
        *("git status > /dev/null -s", "LANG=$X ls", "(( a ))", "ls; {}", "ls *\\\n 2>&1"),
    ],
    "not a valid": ["echo 'a", "ls |", "echo $(ls"],
    "no command": ["", "# ls"],
    "limit": ["echo $(" * 60 + "ls" + ")" * 60, "ls" + " a" * 2000, "a|" * 4000],
}


@pytest.mark.parametrize(
    ("command", "cause"),
    [(command, cause) for cause, commands in REFUSED.items() for command in commands],
    ids=lambda text: text[:30],
)
def test_anything_else_is_refused(command, cause):
    assert cause in SHELL.refused(command)


def test_a_person_can_be_asked_instead_but_not_about_what_does_not_parse():
    shell = Checked(shell=SPEC | {"otherwise": "ask"})
    assert shell.validators.check({"a": "rm  a"}) == (
        {"a": "rm  a"},
        "Argument 'a' runs a program that is not allowed: 'rm'.",
    )
    assert "not a valid" in shell.refused("rm 'a")


@pytest.mark.parametrize(
    "pattern",
    [
        *("sh", "xargs", "find", "/usr/bin/python3.12", "git", "git **", "env **", "eval a*"),
        *(
            "sh -c *",
            "bash -c 'echo *'",
            "python *",
            "python -m *",
            "xargs -n 1 *",
            "xargs sh",
            "xargs sort",
        ),
        *("timeout 5 git **", "timeout ** ls", "awk * a", "find . -exec * ;", "*", "'ls"),
        *("git -c * log", "git c*", "git config **", "git submodule foreach *", "git -* log"),
        *("npm exec *", "yarn dlx **", "npm e*", "conda run -n a **", "valgrind", "ls | wc"),
        *("uv run -n * ls", "pnpm exec -c ls *"),
    ],
)
def test_leaving_open_what_is_run_is_a_mistake(pattern):
    with pytest.raises(Mistake) as caught:
        Checked(shell={"allow": ["ls", pattern]})
    assert caught.value.place == ("a", "shell", "allow", 1)


def test_allowing_a_variable_that_chooses_code_is_a_mistake():
    with pytest.raises(Mistake, match="LD_PRELOAD"):
        Checked(shell={"allow": ["ls"], "variables": ["LD_PRELOAD"]})


PIECES = [
    *(" ", " ", " ", "a", "b", "free ", "fixed a", "other", "; ", " && ", " | ", "\n", "\\\n"),
    *("'", '"', "\\", "$", "`", "(", ")", "$(", "{", "}", "#", "*", "=", ",", "!", "\t", "\r"),
    *("$(free a)", "$(other)", "`other`", "'; other'", '"a b"', '"$V"', "$V", "${V}", '"\\$"'),
    *("; fixed a", "; free ", " >out", " >a", " 2>&1", "2", "\\ ", "\\;", "é", "[a]", "''"),
]
STUB = """#!/bin/sh
line=${0##*/}; for word; do line="$line <$word>"; done; printf '%s\\0' "$line" >> "$LOG"
"""


def test_bash_runs_only_what_is_allowed_and_what_was_meant(tmp_path):
    shell = Checked(shell={"allow": ["free", "fixed a"], "redirects": ["/out"]})
    programs, folder, log = tmp_path / "bin", tmp_path / "work", tmp_path / "log"
    programs.mkdir()
    folder.mkdir()
    (folder / "out").touch()
    for name in ("free", "fixed", "other"):
        (programs / name).write_text(STUB)
        (programs / name).chmod(0o755)

    def run(command):
        log.write_bytes(b"")
        done = subprocess.run(
            [shutil.which("bash"), "--norc", "-c", command],
            cwd=folder,
            env={"PATH": str(programs), "LOG": str(log), "V": "x ;other"},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=10,
        )
        return sorted(log.read_bytes().split(b"\0")[:-1]), done.stderr

    seeded, tried = random.Random(1), 0
    while tried < 300:
        pieces = seeded.choices(PIECES, k=seeded.randint(2, 7))
        command = seeded.choice(["free ", "free ", "fixed a"]) + "".join(pieces)
        if (checked := shell.passed_or_none(command)) is None:
            continue
        tried += 1
        ran, errors = run(checked)
        assert all(line == b"fixed <a>" or line.split()[0] == b"free" for line in ran), command
        assert [path.name for path in folder.iterdir()] == ["out"], command
        assert b"not found" not in errors, command
        meant, errors = run(command)
        assert ran == meant or b"syntax error" in errors, command
