"""Each cap holds, is named, and is measured."""

import pytest

from gatecell.cells import Job, Script, Shell
from gatecell.config.profiles import Limits
from gatecell.outcomes import Limit
from gatecell.units import MIB
from tests.cells.harness import call, containers, eventually, printed

pytestmark = pytest.mark.asyncio(loop_scope="module")

FORKS = """
import os, time
for count in range(1000):
    try:
        if not os.fork():
            time.sleep(60)
    except OSError:
        print(count)
        exit(1)
"""
THREADS = """
import threading, time
for _ in range(99):
    threading.Thread(target=time.sleep, args=(9,), daemon=True).start()
"""
BUSY = """
import time
until, held = time.process_time() + 0.5, b"x" * (100 << 20)
while time.process_time() < until: pass
"""
FILL_ALL = """
for folder in /workspace /tmp /dev/shm; do
    dd if=/dev/zero of=$folder/big bs=1M 2>/dev/null
    echo $((($(wc -c <$folder/big) + 2**19) >> 20))
done
exit 1
"""


@pytest.mark.parametrize(
    ("program", "limits", "limit"),
    [
        (Script("print('so far'); b'x' * (512 << 20)"), {"memory": "128MiB"}, Limit.MEMORY),
        (Shell("echo so far; head -c 200M /dev/zero >big"), {"memory": "32MiB"}, Limit.MEMORY),
        (Shell("echo so far; head -c 9M /dev/zero >big 2>&-"), {"disk": "8MiB"}, Limit.DISK),
        (Script("print('so far')" + THREADS), {"pids": 16}, Limit.PIDS),
        (Shell("echo so far; sleep 300"), {"timeout": 2}, Limit.TIME),
    ],
)
async def test_a_cap_is_named_and_the_output_so_far_is_kept(pool, program, limits, limit):
    ending = await call(pool, program, limits)
    assert (ending.limit, ending.fault, ending.stdout) == (limit, None, b"so far\n")


async def test_a_fork_loop_stops_exactly_at_the_pid_cap(pool, runtime):
    ending = await call(pool, Script(FORKS), {"pids": 16})
    # The others are the guest, the script itself and, under runc, the holder of its memory.
    children = b"13\n" if runtime == "runc" else b"14\n"
    assert (ending.limit, ending.stdout) == (Limit.PIDS, children)


async def test_with_the_default_limits_full_disks_are_not_a_memory_kill(pool):
    ending = await call(pool, Shell(FILL_ALL), {"timeout": 120})
    assert (ending.limit, ending.stdout) == (Limit.DISK, b"256\n128\n64\n")


async def test_a_tools_own_sigkill_is_not_taken_for_a_cap(pool):
    ending = await call(pool, Shell("kill -9 $$"))
    assert (ending.exit_code, ending.limit) == (137, None)


async def test_cpu_time_and_peak_memory_are_measured(pool):
    busy, idle = await call(pool, Script(BUSY)), await call(pool, Shell("sleep 1"))
    assert 0.3 < busy.cpu_time < busy.wall_time + 0.2
    assert 100 * MIB < busy.peak_memory < 150 * MIB
    assert idle.cpu_time < idle.wall_time - 0.5
    assert (idle.peak_memory < 50 * MIB, idle.throttled) == (True, False)


async def test_a_loop_that_ignores_signals_is_held_back_ended_and_removed(pool, namespace):
    limits = Limits(timeout=2, cpus=0.1)
    place = pool.reserve("p", "agent", limits)
    cell = await place.cell()
    ending = await cell.run(Job(Shell("trap '' TERM INT; while :; do :; done"), limits))
    place.release()
    assert (ending.limit, ending.fault) == (Limit.TIME, None)
    assert ending.cpu_time < ending.wall_time / 5
    await eventually(lambda: not (namespace.has(cell.id) if namespace else containers(id=cell.id)))


async def test_the_smallest_limits_still_run_a_script(pool):
    least = {"memory": "32MiB", "pids": 8, "disk": "1MiB"}
    assert await printed(pool, Script("print(1 + 1)"), limits=least) == "2\n"
