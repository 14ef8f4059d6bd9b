"""Output, time-outs, cancellation and the caps."""

import asyncio

import pytest

from gatecell.cells import Job, Script, Shell, engine
from gatecell.config.profiles import Limits
from gatecell.outcomes import Limit
from gatecell.units import MIB
from tests.cells.harness import call, containers, eventually

pytestmark = pytest.mark.asyncio(loop_scope="module")


async def test_output_and_exit_code_are_exact(pool):
    ending = await call(pool, Script("print('abcdefghijkl', end=''); exit(3)"))
    assert (ending.stdout, ending.exit_code, ending.limit) == (b"abcdefghijkl", 3, None)


async def test_any_bytes_pass_up_to_the_limit(pool):
    ending = await call(
        pool, Script("import sys; sys.stdout.buffer.write(bytes(range(256)) * 4096)")
    )
    assert (ending.stdout, ending.truncated) == (bytes(range(256)) * 4096, False)


async def test_long_output_keeps_its_start_and_end_and_spares_the_other_stream(pool):
    code = "print('start' + 'x' * 5_000_000 + 'end'); exit('one line')"
    live = {1: b"", 2: b""}
    place = pool.reserve("p", "agent", Limits())
    cell = await place.cell()
    ending = await cell.run(Job(Script(code), Limits()), lambda n, c: live.update({n: live[n] + c}))
    place.release()
    assert (ending.stderr, ending.exit_code, ending.truncated) == (b"one line\n", 1, True)
    assert len(ending.stdout) == MIB
    assert (
        ending.stdout.replace(b"x", b"")
        == b"start\n[... cut here: 5000009 bytes in all ...]\nend\n"
    )
    assert live == {1: b"start".ljust(MIB, b"x"), 2: b"one line\n"}


async def test_an_endless_flood_ends_at_the_time_limit(pool):
    ending = await call(pool, Shell("yes"), {"timeout": 0.5, "output": 100})
    assert (ending.limit, ending.truncated, len(ending.stdout)) == (Limit.TIME, True, 100)


async def test_unflushed_output_survives_the_time_limit(pool):
    ending = await call(
        pool, Script("print('so far'); import time; time.sleep(60)"), {"timeout": 1}
    )
    assert (ending.limit, ending.stdout, ending.exit_code) == (Limit.TIME, b"so far\n", None)


async def test_a_tool_held_back_by_the_cpu_cap_is_marked(pool):
    busy = Script("import time\nwhile time.process_time() < 0.06: pass")
    assert (await call(pool, busy, {"cpus": 0.05})).throttled
    assert not (await call(pool, Shell("sleep 0.3"))).throttled


async def test_background_processes_are_dead_when_the_result_returns(pool):
    place = pool.reserve("p", "agent", Limits())
    cell = await place.cell()
    ending = await cell.run(Job(Shell("sleep 300 & setsid sleep 300 & echo ok"), Limits()))
    with engine.connect() as api:
        processes = api.top(cell.id)["Processes"]
    place.release()
    assert (ending.stdout, ending.exit_code, len(processes)) == (b"ok\n", 0, 1)


async def test_stop_returns_the_output_so_far(pool):
    place = pool.reserve("p", "agent", Limits())
    cell = await place.cell()
    ending = await cell.run(Job(Shell("echo begun; sleep 300"), Limits()), lambda *_: cell.stop())
    place.release()
    assert (ending.stdout, ending.exit_code, ending.limit, ending.fault) == (
        b"begun\n",
        *[None] * 3,
    )


async def test_a_cell_that_was_stopped_first_runs_nothing_and_serves_once(pool):
    place = pool.reserve("p", "agent", Limits())
    cell = await place.cell()
    cell.stop()
    job = Job(Shell("echo ran"), Limits())
    ending = await cell.run(job)
    assert (ending.stdout, ending.exit_code, ending.fault) == (b"", None, None)
    with pytest.raises(RuntimeError, match="one call"):
        await cell.run(job)
    place.release()


async def test_cancelling_a_run_removes_its_container(pool):
    place = pool.reserve("p", "agent", Limits())
    cell = await place.cell()
    run = asyncio.create_task(
        cell.run(Job(Shell("echo; sleep 300"), Limits()), lambda *_: run.cancel())
    )
    with pytest.raises(asyncio.CancelledError):
        await run
    place.release()
    await eventually(lambda: not containers(id=cell.id))


@pytest.mark.parametrize(
    ("program", "limits", "limit"),
    [
        (Shell("python3 -c 'b\"x\" * (512 << 20)'; exit 2"), {"memory": "32MiB"}, Limit.MEMORY),
        (Shell("exec dd if=/dev/zero of=big bs=4k count=25k"), {"memory": "32MiB"}, Limit.MEMORY),
        (Shell("head -c 9M /dev/zero >/dev/shm/big 2>&-"), {"disk": "8MiB"}, Limit.DISK),
        (Shell("touch $(seq 3000) 2>&-"), {"disk": "8MiB"}, Limit.DISK),
        (
            Script("import tempfile; tempfile.TemporaryFile().write(bytes(9 << 20))"),
            {"disk": "8MiB"},
            Limit.DISK,
        ),
        (Script("#" * 2 * MIB), {"disk": "1MiB"}, Limit.DISK),
        (
            Script("import subprocess\nfor _ in range(99): subprocess.Popen(['sleep', '9'])"),
            {"pids": 16},
            Limit.PIDS,
        ),
    ],
)
async def test_a_cap_that_makes_the_tool_fail_is_named(pool, program, limits, limit):
    ending = await call(pool, program, limits)
    assert (ending.limit, ending.fault) == (limit, None)


async def test_a_tool_that_copes_with_a_cap_is_fine(pool):
    ending = await call(pool, Shell("head -c 9M /dev/zero >big; wc -c <big"), {"disk": "8MiB"})
    assert (ending.exit_code, ending.limit, int(ending.stdout)) == (0, None, 8 * MIB)


async def test_exit_137_is_not_taken_for_a_memory_kill(pool):
    ending = await call(pool, Shell("exit 137"))
    assert (ending.exit_code, ending.limit) == (137, None)
