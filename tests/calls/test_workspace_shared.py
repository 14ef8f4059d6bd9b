"""One run's files, changed through several servers at once."""

import os
import signal
import threading
from concurrent.futures import ThreadPoolExecutor

import psycopg
import pytest

from gatecell.errors import Conflict, Unavailable
from gatecell.units import MIB
from gatecell.v1 import workspaces_pb2 as pb
from tests.fleet import Fleet
from tests.harness import at_once, config, eventually
from tests.workspace.rig import Run, file


@pytest.fixture(scope="module")
def url(postgres):
    return postgres.database()


@pytest.fixture(scope="module")
def fleet(url, s3):
    with Fleet(config(), url, s3.bucket(), size=2) as fleet:
        yield fleet


@pytest.fixture
def runs(fleet):
    """One run, as each server sees it."""
    run = os.urandom(6).hex()
    return [Run(server.agent, run) for server in fleet]


def test_calls_and_uploads_on_two_servers_lose_no_change(runs):
    def change(number):
        run = runs[number % 2]
        if number % 3:
            run.printed(f"echo $(($(cat count) + 1)) > count  # {number}")
        else:
            run.upload({f"sent{number}": b"%d" % number})

    runs[0].upload({"count": b"0"})
    at_once(change, range(12))
    expected = {"count": b"8\n"} | {f"sent{n}": b"%d" % n for n in range(0, 12, 3)}
    assert [run.download() for run in runs] == [expected] * 2
    assert len(runs[1].log()) == 13


def test_a_preloaded_cell_catches_up_with_another_servers_changes(runs):
    here, there = runs
    here.upload({f"d/{n}": b"%d" % n for n in range(200)})
    here.printed("echo here > d/1")
    there.printed("echo there >> d/1; rm d/2")
    assert here.printed("cat d/1; ls d | wc -l") == "here\nthere\n199\n"
    there.restore(1)
    assert here.printed("cat d/1 d/2") == "12"


def test_of_two_forks_to_one_id_only_one_is_made(runs):
    parents = [Run(run.client) for run in runs]
    for parent in parents:
        parent.upload({"from": parent.id.encode()})

    def fork(parent):
        try:
            return parent.fork(to=runs[0].id) and parent.id
        except Conflict:
            return None

    (winner,) = filter(None, at_once(fork, parents))
    assert [run.download() for run in runs] == [{"from": winner.encode()}] * 2


def test_a_frozen_servers_upload_gives_way_and_cannot_commit_later(fleet, runs, url):
    frozen, alive = runs
    go_on = threading.Event()

    def stalling():
        yield pb.UploadRequest(workspace=frozen.name, files=[file("a", MIB)], content=bytes(MIB))
        go_on.wait(60)
        yield pb.UploadRequest(last=True)

    with ThreadPoolExecutor(1) as thread, psycopg.connect(url, autocommit=True) as database:
        late = thread.submit(frozen.send, stalling())
        listed = "SELECT 1 FROM objects WHERE run = %s"
        eventually(lambda: database.execute(listed, [frozen.id]).fetchone())
        fleet[0].process.send_signal(signal.SIGSTOP)
        try:
            alive.printed("echo kept > a")
        finally:
            fleet[0].process.send_signal(signal.SIGCONT)
            go_on.set()
        with pytest.raises(Unavailable):
            late.result()
    assert (alive.download(), len(alive.log())) == ({"a": b"kept\n"}, 1)
