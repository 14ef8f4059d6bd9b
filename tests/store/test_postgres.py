"""What only a shared store has: locks, leases, several chains and encrypted keys."""

import asyncio
import os
import signal
import time
from contextlib import ExitStack, closing, contextmanager, suppress
from itertools import islice

import psycopg
import pytest
from sqlalchemy import func, select

from gatecell.calls.pacing import SharedPacing
from gatecell.calls.upkeep import Upkeep
from gatecell.config.oversight import Audit
from gatecell.config.quantities import Pace
from gatecell.config.store import StoreSettings
from gatecell.credentials import checkpoints
from gatecell.errors import GatecellError, RateLimited
from gatecell.store import runs, servers
from gatecell.store.audit import chain, reading
from gatecell.store.audit.erasure import erase
from gatecell.store.audit.verification import verify
from gatecell.store.database import Store, StoreError
from gatecell.store.locks import caller_lock
from gatecell.store.postgres.opening import ALONE
from tests.services.postgres import store_section
from tests.store.log import Log


@pytest.fixture
def join(tmp_path, settings):
    """Makes a log of a server that has a seat."""

    async def joined(seconds=60.0):
        log, lease = stack.enter_context(closing(Log(tmp_path, settings))), os.urandom(4).hex()
        seat = await log.store.write(lambda tx: servers.take(tx, lease, seconds, "host", "1"))
        log.store.site.server, log.store.site.lease = seat, lease
        return log

    with ExitStack() as stack:
        yield joined


def count_up(name):
    def work(tx):
        runs.put_caller(tx, name, str(int(runs.get_caller(tx, name) or 0) + 1))

    return work


async def test_no_update_is_lost_and_no_two_servers_deadlock(join):
    logs = [await join() for _ in range(3)]

    async def count(log, names, alone):
        for _ in range(15):
            locks = {name: None if alone else [caller_lock(name)] for name in names}
            await asyncio.gather(*(log.store.write(count_up(n), locks[n]) for n in names))

    await asyncio.gather(*map(count, logs, ("ab", "ba", "ab"), (False, False, True)))
    assert logs[0].sql("SELECT state FROM callers") == [("45",), ("45",)]


async def test_a_server_whose_lease_lapsed_can_neither_commit_nor_renew(join):
    log = await join(seconds=0)
    with pytest.raises(StoreError, match="lost its lease"):
        await log.add()
    renew = log.store.postgres.unfenced(lambda tx: servers.renew(tx, 60, True), alone=False)
    assert not await renew
    assert log.records() == []


async def test_a_seat_that_was_taken_again_is_not_its_former_holders(join):
    former, other = await join(seconds=0), await join()
    assert await other.store.write(servers.vacate_lapsed) == [former.store.server]
    assert (await join()).store.server == former.store.server
    with pytest.raises(StoreError, match="lost its lease"):
        await former.add()


async def test_erasure_retention_and_rotation_cover_every_chain(join):
    first, second = await join(), await join()
    for log in (first, second):
        await log.add(2, run="old", at=100)
        await log.add(2, subject="ann")
    kept = await first.store.write(checkpoints.sign)
    await first.store.write(checkpoints.rotate)
    await (await join()).add()
    await erase(second.store, checkpoints.signer, "ann")
    upkeep = Upkeep(second.store, lambda: Audit(retain="1d"))
    await upkeep.sweep()
    assert {record["chain"] for record in first.records(run="old")} == {first.store.server}
    await first.store.write(servers.give_up)
    await second.store.write(servers.vacate_lapsed)
    await upkeep.sweep()
    await second.checkpoint()
    report = verify(first.records(), [kept[0].key], kept)
    assert (report.faults, report.matched, report.removed, report.unsigned) == ([], 2, 4, 0)
    assert not first.records(subject="ann")


async def test_a_reader_misses_no_record_while_servers_commit_out_of_order(join):
    logs = [await join() for _ in range(3)]

    def append(tx):
        chain.append(tx, chain.Kind.RUN, chain.About())
        runs.get_caller(tx, "a round trip between the id and the commit")

    async def write(log):
        for _ in range(60):
            await log.store.write(append, ())

    def follow():
        records = reading.last(logs[0].store, reading.EVERYTHING, 1000, follow=True)
        return verify(islice(records, 180), [])

    report, *_ = await asyncio.gather(asyncio.to_thread(follow), *map(write, logs))
    assert (report.faults, report.records) == ([], 180)


async def test_the_database_alone_cannot_sign(on_postgres, tmp_path, database):
    key = await on_postgres.store.write(checkpoints.signer)
    assert not on_postgres.files_hold(key.private_bytes_raw().hex())
    (other := tmp_path / "other").mkdir()
    store = Store(other, StoreSettings(**store_section(other, database)))
    with closing(store), pytest.raises(GatecellError, match=r"store\.key is not the secret"):
        await store.write(checkpoints.signer)


@contextmanager
def frozen(backends):
    with ExitStack() as stack:
        for backend in backends:
            os.kill(backend, signal.SIGSTOP)
            stack.callback(os.kill, backend, signal.SIGCONT)
        yield


def backend(tx):
    return tx.one(select(func.pg_backend_pid()))[0]


async def test_dead_connections_hold_up_one_write_and_never_the_loop(tmp_path, settings):
    with closing(Log(tmp_path, settings.model_copy(update={"lease": 1.5}))) as log:
        idle = await asyncio.gather(*(log.store.read(backend) for _ in range(3)))
        with frozen(idle):
            writing = log.store.write(count_up("a"))
            await asyncio.sleep(0.05)
            assert not writing.done()
            with pytest.raises(StoreError):
                await writing
            await log.store.write(count_up("a"))


async def test_a_task_that_waits_for_a_frozen_database_can_be_cancelled(on_postgres):
    """A chore that got a StoreError in its place would go on, and the server would never stop."""
    with frozen([await on_postgres.store.read(backend)]):
        waiting = asyncio.create_task(on_postgres.store.read(backend))
        await asyncio.sleep(0.05)
        waiting.cancel()
        await asyncio.wait([waiting], timeout=4)
        assert waiting.cancelled()


async def test_a_server_that_freezes_in_a_long_answer_loses_its_locks(tmp_path, settings):
    with closing(Log(tmp_path, settings.model_copy(update={"lease": 3}))) as log:
        database = log.store.postgres
        with closing(psycopg.connect(autocommit=True, **database.parameters)) as stuck:
            stuck.execute(f"{database._begin};{ALONE}")
            stuck.pgconn.send_query(b"SELECT repeat('x', 1000000) FROM generate_series(1, 99)")
            for _ in range(5):
                with suppress(StoreError):
                    return await log.store.write(count_up("a"))
            pytest.fail("the lock was never given up")


async def test_what_the_database_rejects_fails_only_its_own_work(on_postgres):
    too_long_for_an_index = os.urandom(4000).hex()
    writes = [on_postgres.store.write(count_up(name)) for name in ("a", too_long_for_an_index, "a")]
    answers = await asyncio.gather(*writes, return_exceptions=True)
    assert [isinstance(answer, StoreError) for answer in answers] == [False, True, False]
    assert on_postgres.sql("SELECT name, state FROM callers") == [("a", "2")]


async def test_a_subjects_rate_is_kept_without_its_name(on_postgres):
    key, pace = ("subject", "agent", "ann-lee"), Pace(1, 60.0)
    await on_postgres.store.write(lambda tx: SharedPacing().count(tx, key, pace, "Her"))
    with pytest.raises(RateLimited):
        await on_postgres.store.write(lambda tx: SharedPacing().count(tx, key, pace, "Her"))
    assert not on_postgres.files_hold("ann-lee")


@pytest.mark.parametrize("ahead", [3600, -3600])
async def test_a_wrong_clock_misjudges_no_lease(join, monkeypatch, ahead):
    real = time.time
    monkeypatch.setattr(time, "time", lambda: real() + ahead)
    log, _ = await join(), await join(seconds=0)
    assert [seat.id for seat in await log.store.read(servers.alive)] == [log.store.server]


async def test_commits_are_durable_whatever_the_databases_default(tmp_path, settings, database):
    with psycopg.connect(database) as connection:
        connection.execute(f"ALTER DATABASE {connection.info.dbname} SET synchronous_commit = off")
    setting = select(func.current_setting("synchronous_commit"))
    with closing(Store(tmp_path, settings)) as store:
        assert await store.write(lambda tx: tx.one(setting)[0]) == "on"


@pytest.mark.parametrize(
    ("url", "cause"),
    [
        ("postgresql://gatecell:hunter22@{host}:{port}/postgres", "password authentication failed"),
        ("mysql://gatecell:hunter22@{host}:{port}/postgres", "not a URL like"),
        ("latin", "encoding LATIN1"),
    ],
)
def test_an_unusable_database_is_named_without_its_password(tmp_path, postgres, url, cause):
    if url == "latin":
        url = postgres.database("ENCODING LATIN1 TEMPLATE template0")
    section = store_section(tmp_path, url.format(host=postgres.host, port=postgres.port))
    with pytest.raises(GatecellError, match=cause) as raised:
        Store(tmp_path, StoreSettings(**section))
    assert "hunter22" not in str(raised.value)
