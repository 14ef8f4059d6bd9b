"""Each kind of program does in a cell what it would do anywhere."""

import hashlib
import json
import random

import pytest

from gatecell.cells import FILES, Command, Function, Script, Shell
from tests.cells.harness import call, printed

pytestmark = pytest.mark.asyncio(loop_scope="module")

SELF_PORTRAIT = """
import os, signal, sys
print(sorted(globals()), __name__, __spec__, type(__loader__).__name__, type(__builtins__))
print(sys.argv == [__file__], sys.path[1:], sys.flags, sys.stdout.encoding, sys.stdin.errors)
print(sorted(set(sys.modules) - set(sys.builtin_module_names)), os.listdir("/proc/self/fd"))
print([signal.getsignal(number) for number in range(1, 32)], os.umask(0), os.getcwd())
"""

LAST_WORDS = """
import atexit, threading, time
class Noisy:
    def __del__(self):
        print("finalised")
noisy = Noisy()
atexit.register(print, "atexit")
threading.Thread(target=lambda: (time.sleep(0.05), print("thread"))).start()
"""

POOLS = """
import multiprocessing, subprocess
from concurrent.futures import ThreadPoolExecutor
def square(n):
    return n * n
if __name__ == "__main__":
    for method in ("fork", "spawn", "forkserver"):
        with multiprocessing.get_context(method).Pool(2) as pool:
            print(pool.map(square, [2, 3]))
    print(list(ThreadPoolExecutor(4).map(square, [2, 3])))
    subprocess.run(["echo", "child"], check=True)
"""

WHEEL = """
python3 - <<'END'
import mmap, os, zipfile
with zipfile.ZipFile("demo-1-py3-none-any.whl", "w") as wheel:
    wheel.write(mmap.__file__, "demo/" + os.path.basename(mmap.__file__))
    wheel.writestr("demo/__init__.py", "def main():\\n from . import mmap\\n print(mmap.__name__)")
    for name, text in {
        "METADATA": "Metadata-Version: 2.1\\nName: demo\\nVersion: 1\\n",
        "WHEEL": "Wheel-Version: 1.0\\nRoot-Is-Purelib: false\\nTag: py3-none-any\\n",
        "entry_points.txt": "[console_scripts]\\ndemo = demo:main\\n",
        "RECORD": "",
    }.items():
        wheel.writestr("demo-1.dist-info/" + name, text)
END
pip install --quiet --no-index demo-1-py3-none-any.whl && demo
"""


async def test_a_script_sees_what_a_fresh_interpreter_would(pool):
    plain = Command(("python3", f"{FILES}/plain.py"))
    expected = await printed(pool, plain, files={"plain.py": SELF_PORTRAIT.encode()})
    assert await printed(pool, Script(SELF_PORTRAIT)) == expected


@pytest.mark.parametrize("code", ["def f():\n    1 / 0\nf()", "x = (1,", "raise SystemExit('why')"])
async def test_a_script_fails_in_the_words_of_a_fresh_interpreter(pool, code):
    plain = Command(("python3", f"{FILES}/script.py"))
    expected = await call(pool, plain, files={"script.py": code.encode()})
    ending = await call(pool, Script(code))
    assert (ending.exit_code, ending.stderr) == (1, expected.stderr)


@pytest.mark.parametrize("last_line", ["", "raise ValueError", "exit(4)"])
async def test_the_interpreter_exits_in_its_normal_way(pool, last_line):
    ending = await call(pool, Script(LAST_WORDS + last_line))
    assert ending.stdout == b"thread\natexit\nfinalised\n"


async def test_a_file_that_was_never_closed_is_flushed(pool):
    assert await printed(pool, Script("f = open('/dev/stdout', 'w'); f.write('kept')")) == "kept"


async def test_threads_subprocesses_and_process_pools_work(pool):
    assert await printed(pool, Script(POOLS)) == "[4, 9]\n" * 4 + "child\n"


async def test_a_script_imports_from_its_empty_working_directory(pool):
    code = "import os\nprint(os.listdir())\nopen('mine.py', 'w').write('print(7)')\nimport mine"
    assert await printed(pool, Script(code)) == "[]\n7\n"


async def test_variables_take_effect_even_if_python_reads_them_at_start(pool):
    clock = Script("import time; print(time.strftime('%H', time.localtime(0)))")
    assert await printed(pool, clock, env={"TZ": "XYZ-3"}) == "03\n"
    flags = Script("import sys; print(sys.flags.optimize, sys.path[0], input())")
    said = await printed(pool, flags, env={"PYTHONOPTIMIZE": "2"}, stdin=b"in")
    assert said == "2 /workspace in\n"


async def test_large_input_arrives_whole_and_need_not_be_read(pool):
    data = random.Random(0).randbytes(20_000_000)
    digest = await printed(pool, Command(("sha256sum",)), stdin=data)
    assert digest.split()[0] == hashlib.sha256(data).hexdigest()
    assert await printed(pool, Shell("exec <&-; sleep 0.05; echo ok"), stdin=data) == "ok\n"
    assert await printed(pool, Command(("cat",))) == ""


async def test_no_shell_sees_a_commands_arguments(pool):
    assert await printed(pool, Command(("echo", "$HOME; é *"))) == "$HOME; é *\n"


@pytest.mark.parametrize(
    ("program", "code", "complaint"),
    [
        (Command(("nowhere",)), 127, b"nowhere: No such file"),
        (Command(("/etc/passwd",)), 126, b"Permission denied"),
        (Shell("echo \0"), 126, b"null byte"),
    ],
)
async def test_a_program_that_cannot_start_says_why(pool, program, code, complaint):
    ending = await call(pool, program)
    assert ending.exit_code == code
    assert complaint in ending.stderr


async def test_a_shell_is_bash_with_default_signals_at_any_length(pool):
    command = "[[ -n $BASH ]] && yes | head -1; cat"
    for padding in ("", "\n#" + "x" * 300_000):
        assert await printed(pool, Shell(command + padding), stdin=b"in") == "y\nin"


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("def f(n): return f'text {n}'", "text 9007199254740993\n"),
        ("def f(n): pass", ""),
        ("async def f(n): return {'é': [n]}", '{"é": [9007199254740993]}\n'),
    ],
)
async def test_a_functions_result_is_printed(pool, source, expected):
    program = Function(source, "tools/json.py", "f", '{"n": 9007199254740993}')
    assert await printed(pool, program) == expected


async def test_a_functions_exception_is_its_own_traceback(pool):
    ending = await call(pool, Function("def f():\n    raise KeyError(1)", "tool.py", "f", "{}"))
    assert ending.exit_code == 1
    assert ending.stderr.decode().splitlines()[1:] == [
        f'  File "{FILES}/tool.py", line 2, in f',
        "    raise KeyError(1)",
        "KeyError: 1",
    ]


async def test_a_function_has_the_workspace_neither_on_its_path_nor_as_home(pool):
    source = "import os, sys\ndef f(): return [os.getcwd(), os.path.expanduser('~'), *sys.path]"
    cwd, *others = json.loads(await printed(pool, Function(source, "tool.py", "f", "{}")))
    assert cwd == "/workspace"
    assert [path for path in others if not path.startswith(("/usr", "/tmp"))] == []


async def test_a_local_wheel_with_a_c_extension_and_a_script_runs(pool):
    assert await printed(pool, Shell(WHEEL)) == "demo.mmap\n"


async def test_everyday_programs_run_under_the_seccomp_profile(pool):
    command = """set -e
git init -q -b main . && echo a >a && git add a && git -c user.name=a -c user.email=a@b commit -qm a
mkfifo pipe && cp -a .git copy && tar czf t.tgz copy && tar xzf t.tgz -C /tmp && ls -l >/dev/null
printf 'all:\n\t@timeout 5 sort a\n' >Makefile && make
python3 -c "import asyncio, sqlite3, ssl; asyncio.run(asyncio.sleep(0)); sqlite3.connect('db')"
"""
    assert await printed(pool, Shell(command)) == "a\n"
