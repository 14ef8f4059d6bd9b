"""Mangled streams from a cell: the server takes each whole, or refuses it by a known error."""

import asyncio
import hashlib
import random
import stat
from collections import Counter
from contextlib import closing, suppress

import psutil
import pytest

from gatecell.cells import Cell, CellFailed, Job, Script
from gatecell.cells.backend import Broken
from gatecell.config.profiles import Limits
from gatecell.config.workspaces import Paths, Workspaces
from gatecell.errors import BadRequest
from gatecell.guest import records, wire
from gatecell.guest.records import record
from gatecell.guest.wire import frame, pack
from gatecell.store.snapshots import WorkspaceRow
from gatecell.workspace import patches, reports, shipping
from gatecell.workspace.access import Access
from gatecell.workspace.harvest import Harvest
from gatecell.workspace.history import State
from gatecell.workspace.inputs import NO_INPUTS
from gatecell.workspace.intake import Intake
from gatecell.workspace.packs import Packs
from gatecell.workspace.quotas import Quota
from gatecell.workspace.tree import EMPTY, FILE, FOLDER, LINK, parents
from tests.faults.mangling import cut, mangle

OUTPUT_LIMIT = 300
FRAMES = [
    frame(wire.OUTPUT, 1, b"o" * OUTPUT_LIMIT),
    frame(wire.OPEN, 1, bytes([wire.PROXY])),
    frame(wire.DATA, 1, b"request"),
    frame(wire.OUTPUT, 2, b"complaint"),
    frame(wire.END, 1),
    frame(wire.CLOSE, 2),
    frame(wire.CREDIT, 1, pack(0)),
    frame(wire.CLOSE, 1),
    frame(wire.SKIPPED, 1, pack(1000)),
    frame(wire.OUTPUT, 1, b"the end"),
    frame(wire.EXIT, 0, pack(1, 2, 3, 4, 0)),
    frame(wire.CHANGES, 0, b"files"),
    frame(wire.CHANGES),
]
NAMES = [b"a", b"b", b"locked"] * 12 + [b"", b".", b"..", b"\xff\n", b"\0", b"n" * 256]
MODES = [FILE, FILE, FOLDER, LINK, records.GONE] * 3 + [records.WITHHELD, stat.S_IFIFO, 0xFFFF]


def decoded(pieces):
    decoder = wire.Decoder()
    with suppress(wire.Malformed):
        return [found for piece in pieces for found in decoder.feed(piece)]


def test_the_decoder_invents_nothing_wherever_a_stream_is_cut(seed):
    chance, refused = random.Random(seed), Counter()
    for _ in range(3000):
        data = mangle(chance, FRAMES)
        frames = decoded([data])
        assert decoded(cut(chance, data)) == frames
        assert data.startswith(b"".join(frame(*found) for found in frames or ()))
        refused[frames is None] += 1
    assert min(refused[True], refused[False]) > 300


class Replay:
    """A guest that greets, answers its job with these pieces, and hangs up."""

    id = "replay"

    def __init__(self, pieces):
        self._pieces = pieces
        self._incoming = asyncio.Queue()
        self._incoming.put_nowait(frame(wire.READY))

    async def read(self):
        if (piece := await self._incoming.get()) is None:
            await asyncio.sleep(0)
            raise Broken("hung up")
        return piece

    def write(self, data):
        for piece in (*self._pieces, None):
            self._incoming.put_nowait(piece)
        self._pieces = ()

    def close(self):
        pass


async def echo(sock):
    loop = asyncio.get_running_loop()
    with sock, suppress(ConnectionError):
        while data := await loop.sock_recv(sock, 100):
            await loop.sock_sendall(sock, data)


async def test_any_stream_ends_its_call_within_the_limits_and_leaks_nothing(seed, caplog):
    chance, endings = random.Random(seed), Counter()
    limits = Limits(output=OUTPUT_LIMIT)
    job = Job(Script(""), limits, stdin=b"input", proxy=echo, returns=wire.EVERYTHING)
    descriptors = psutil.Process().num_fds()
    for _ in range(1500):
        data = mangle(chance, FRAMES)
        cell = Cell(None, Replay(cut(chance, data)), lambda _: None)
        await cell.ready()
        with closing(cell):
            ending = await cell.run(job)
            faults = [ending.fault]
            try:
                assert len(b"".join([piece async for piece in cell.files.changes()])) < len(data)
            except CellFailed as error:
                faults.append(str(error))
        assert all("malformed" in fault or fault == "hung up" for fault in faults if fault), data
        assert (ending.exit_code is None) == bool(ending.fault), data
        assert max(len(ending.stdout), len(ending.stderr)) <= OUTPUT_LIMIT
        assert (ending.exit_code or 0) < 256
        assert ending.peak_memory < 2**63
        endings[bool(ending.fault)] += 1
    await asyncio.sleep(0.01)
    assert min(endings[True], endings[False]) > 150
    assert asyncio.all_tasks() == {asyncio.current_task()}
    assert psutil.Process().num_fds() <= descriptors
    assert not caplog.records


def some_records(chance):
    for _ in range(chance.randint(1, 4)):
        path = b"/".join(chance.choices(NAMES, k=chance.randint(1, 3)))
        mode, time = chance.choice(MODES), chance.choice([0, -(2**63), 2**63, 10**18])
        content = chance.choice([b"", b"x", b"line\n" * 90, chance.randbytes(40)]) * (mode == FILE)
        targets = [b"a", b"/etc", b"../.."] if mode == LINK else [b""] * 5 + [b"locked"]
        yield record(path, mode, time, len(content), chance.choice(targets)) + content


def take(packs, base, access, pieces):
    quota = Quota(Workspaces(files=12, size=1500))
    with closing(Intake(packs, 1, base, quota, lambda _: None)) as intake:
        harvest = Harvest(intake)
        for piece in pieces:
            harvest.feed(piece)
        delta = harvest.delta(base.tree, access.view(base.tree), NO_INPUTS, access)
        draft = intake.draft(delta)
        reports.of_changes(packs, base.tree, delta, harvest.skipped, 10_000).SerializeToString()
        return draft


@pytest.mark.parametrize("deny", [[], ["locked"]])
def test_any_changes_make_a_sound_snapshot_or_leave_the_last_one_whole(tmp_path, seed, deny):
    chance, packs, access = (
        random.Random(seed),
        Packs(tmp_path),
        Access(Paths(write={"deny": deny})),
    )
    state, deltas = State(WorkspaceRow("agent", "run")), []
    for _ in range(1500):
        before, data = state.tree, mangle(chance, some_records(chance))
        with suppress(BadRequest, wire.Malformed):
            draft = take(packs, state, access, cut(chance, data))
            state = draft.state
            deltas.append(draft.delta)
        entries = state.tree.entries
        for path, entry in entries.items():
            assert {b"", b".", b".."}.isdisjoint(path.split(b"/")), data
            assert not (deny and b"locked" in path.split(b"/")), data
            assert all(entries[parent].is_folder for parent in parents(path)), data
            if entry.is_file:
                assert hashlib.sha256(b"".join(packs.read(entry))).digest() == entry.digest, data
        assert len(entries) <= 12
        assert state.tree.size <= 1500
        # What was let in must not trip up those who read it later.
        list(patches.patch(packs, before, state.tree, []))
        shipped = b"".join(shipping.pieces(packs, EMPTY, state.tree, NO_INPUTS))
        sent = records.Reader().feed(shipped)
        assert [item[0] for item in sent if isinstance(item, tuple)] == sorted(entries)
    assert 150 < len(deltas) < 1350
    assert State.replayed(state.row, deltas).tree == state.tree


def test_any_artifacts_fit_their_room_or_are_refused(seed):
    chance, taken = random.Random(seed), 0
    for _ in range(3000):
        data = mangle(chance, some_records(chance))
        with suppress(BadRequest, wire.Malformed):
            report = reports.of_artifacts(data, 800)
            assert sum(len(artifact.content) for artifact in report.artifacts) <= 800
            for artifact in report.artifacts:
                assert {b"", b".", b".."}.isdisjoint(artifact.path.split(b"/")), data
                assert artifact.content in data
            taken += len(report.artifacts)
    assert taken > 300
