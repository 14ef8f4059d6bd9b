"""Any sequence of file operations across calls equals the same sequence in one plain folder."""

import json
import random

import pytest

from tests.harness import Server, config
from tests.workspace.rig import Run

# The plain folder is in one cell's /tmp, where the same user meets the same permissions.
PROGRAM = """
import json, mmap, os, shutil, stat, sys, zlib

def write(path, mode, text):
    with open(path, mode) as file:
        file.write(text)

def poke(path, n):
    with open(path, "r+b") as file, mmap.mmap(file.fileno(), 0) as mapped:
        mapped[0] = (mapped[0] + 1) % 256

def disguised(path, n):
    before = os.stat(path)
    write(path, "r+", str(n % 10))
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))

OPERATIONS = {
    "write": lambda a, b, n: write(a, "w", str(n) * (n % 4) ** 9),
    "append": lambda a, b, n: write(a, "a", str(n)),
    "poke": lambda a, b, n: poke(a, n),
    "disguised": lambda a, b, n: disguised(a, n),
    "truncate": lambda a, b, n: os.truncate(a, n),
    "mkdir": lambda a, b, n: os.makedirs(a),
    "rename": lambda a, b, n: os.rename(a, b),
    "link": lambda a, b, n: os.link(a, b, follow_symlinks=True),
    "symlink": lambda a, b, n: os.symlink(b, a),
    "unlink": lambda a, b, n: os.unlink(a),
    "rmtree": lambda a, b, n: shutil.rmtree(a),
    "chmod": lambda a, b, n: os.chmod(a, (0o755, 0o700, 0o555, 0o1777, 0o500)[n % 5]),
    "utime": lambda a, b, n: os.utime(a, ns=(n, n), follow_symlinks=False),
}

def describe():
    found, inodes = [], {}
    for folder, folders, files in sorted(os.walk(".")):
        for path in sorted(os.path.join(folder, name) for name in folders + files):
            status = os.lstat(path)
            entry = [path, status.st_mode, min(status.st_mtime_ns, 1000)]
            if stat.S_ISLNK(status.st_mode):
                entry.append(os.readlink(path))
            elif stat.S_ISREG(status.st_mode):
                content = open(path, "rb").read()
                entry += [zlib.crc32(content), inodes.setdefault(status.st_ino, path)]
            found.append(entry)
    return found

place, steps = json.load(sys.stdin)
os.makedirs(place, exist_ok=True)
os.chdir(place)
for step in steps:
    print(json.dumps(describe()))
    for name, *arguments in step:
        try:
            OPERATIONS[name](*arguments)
            print("done")
        except (OSError, ValueError) as error:
            print(type(error).__name__)
"""
COMMON = ["write", "append", "mkdir", "rename", "link"]
OTHERS = ["poke", "disguised", "truncate", "symlink", "unlink", "rmtree", "chmod", "utime"]
PATHS = ["a", "b", "c", "d", "e", "d/a", "d/b", "d/e", "e/a", "d/e/a"]


@pytest.fixture(scope="module")
def server():
    with Server(config(agent={"budget": {"repeats": 100}})) as server:
        yield server


def perform(run, place, steps):
    result = run.call("run_python", {"code": PROGRAM, "stdin": json.dumps([place, steps])})
    assert result.ok, result
    return result.stdout


@pytest.mark.parametrize("seed", range(6))
def test_calls_equal_one_plain_folder(server, seed):
    dice = random.Random(seed)

    def operation():
        return [dice.choice(COMMON * 2 + OTHERS), *dice.sample(PATHS, 2), dice.randrange(1000)]

    # With many files, cells are loaded ahead.
    ballast = [["write", f"ballast{n}", "", n * 4] for n in range(110 * (seed % 2))]
    start = [["mkdir", "d/e", "", 0], ["write", "a", "", 1], *ballast]
    steps = [start, *([operation() for _ in range(dice.choice((2, 8, 20)))] for _ in range(9)), []]
    run = Run(server.agent)
    across = "".join(perform(run, "/workspace", [step]) for step in steps)
    plain = perform(Run(server.agent), "/tmp/plain", steps)
    assert across.splitlines() == plain.splitlines()
    assert len(run.log()) > 4
