"""Uploads, downloads, the log, restores and forks; who may use them, and what outlasts a crash."""

import os
import signal
import threading
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

from gatecell.errors import BadRequest, Conflict, Forbidden, NotFound, Unavailable
from gatecell.units import MIB
from gatecell.v1 import files_pb2
from gatecell.v1 import workspaces_pb2 as pb
from tests.harness import Server, config, eventually
from tests.workspace.rig import Run, file, link

PROFILES = {"python": {"image": "gatecell/python", "warm": 1, "limits": {"disk": "32MiB"}}}
SHORT = {"tools": ["run_shell"], "budget": {"steps": 2}}


@pytest.fixture(scope="module")
def server():
    settings = config(profiles=PROFILES, callers={"short": SHORT}, workspaces={"history": "12MiB"})
    with Server(settings) as server:
        yield server


@pytest.fixture
def run(server):
    return Run(server.agent)


def packs(server):
    return {pack: pack.stat().st_size for pack in (server.state / "workspaces").glob("*")}


def test_files_come_back_as_they_went(server, run):
    files = {"big": os.urandom(5 * MIB), "empty": b""} | {f"d/{n}": b"%d" % n for n in range(3000)}
    made = run.upload(files, file("tool", mode=0o755, mtime_ns=7), link("l", "big"), trusted=True)
    assert (made.number, made.files, made.trusted) == (1, 3005, True)
    assert run.download() == files | {"tool": b""}
    tool, target = run.entries()["tool"], run.entries(paths=[b"l"])["l"].target
    assert (tool.mode, tool.mtime_ns, target) == (0o755, 7, b"big")
    assert server.audit(run=run.id, outcome="uploaded")[0]["trusted"] is True


@pytest.mark.parametrize(
    ("sent", "cause"),
    [
        ({"files": [file("../a")]}, "plain relative path"),
        ({"files": [file("/a")]}, "plain relative path"),
        ({"files": [file("n" * 256)]}, "too long"),
        ({"files": [file("b"), file("b")]}, "twice"),
        ({"files": [file("a/b")]}, "no folder"),
        ({"files": [link("l", "/etc"), file("l/b")]}, "no folder"),
        ({"files": [link("l", "")]}, "target"),
        ({"files": [files_pb2.FileEntry(path=b"b")]}, "kind"),
        ({"files": [file("b", 2)], "content": b"1"}, "ends too early"),
        ({"files": [file("b", 1)], "content": b"12"}, "more content"),
        ({"files": [file("b", sha256=bytes(32))]}, "SHA-256"),
        ({"files": [file("b", 33 * MIB)]}, "profiles.python.limits.disk"),
        ({"files": [file("b")], "last": False}, "before its last message"),
    ],
)
def test_a_bad_upload_is_refused_whole(run, sent, cause):
    run.upload({"a": b"1"})
    with pytest.raises(BadRequest, match=cause):
        run.send([pb.UploadRequest(workspace=run.name, **{"last": True} | sent)])
    assert (run.download(), len(run.log())) == ({"a": b"1"}, 1)


def test_content_is_stored_once_and_a_runs_history_is_bounded(server, run):
    before, content = sum(packs(server).values()), os.urandom(7 * MIB)
    run.upload({"a": content, "b": content})
    with pytest.raises(BadRequest, match=r"workspaces\.history"):
        run.upload({"a": os.urandom(7 * MIB)})
    assert sum(packs(server).values()) - before == len(content)


def test_a_call_waits_for_an_upload_under_way(server, run):
    started, go_on = threading.Event(), threading.Event()
    before = sum(packs(server).values())

    def messages():
        content = bytes(2 * MIB)
        yield pb.UploadRequest(workspace=run.name, files=[file("a", 2 * MIB + 1)], content=content)
        started.set()
        go_on.wait(30)
        yield pb.UploadRequest(content=b"x", last=True)

    with ThreadPoolExecutor(1) as thread:
        thread.submit(run.send, messages())
        eventually(lambda: started.is_set() and sum(packs(server).values()) > before)
        events = server.agent.stream("run_shell", {"command": "tail -c1 a"}, run_id=run.id)
        next(events)
        go_on.set()
        assert list(events)[-1].stdout == "x"


def test_the_log_names_each_cause_and_a_restore_loses_no_history(server, run):
    run.upload({"a": b"1"})
    call = run.shell("mv a b").call_id
    Run(server.admin, run.id, "agent").restore(1)
    log = [(entry.snapshot.cause, [c.kind for c in entry.changes]) for entry in run.log()]
    added, removed = files_pb2.CHANGE_KIND_ADDED, files_pb2.CHANGE_KIND_REMOVED
    assert log == [
        (pb.SNAPSHOT_CAUSE_UPLOAD, [added]),
        (pb.SNAPSHOT_CAUSE_CALL, [removed, added]),
        (pb.SNAPSHOT_CAUSE_RESTORE, [added, removed]),
    ]
    assert run.log(max_changes=0)[1].snapshot.call_id == call
    assert [run.download(snapshot=n) for n in range(4)] == [
        {},
        {"a": b"1"},
        {"b": b"1"},
        {"a": b"1"},
    ]
    assert (run.diff(), b"+++ b/b" in run.diff(snapshot=2)) == (b"", True)
    assert server.audit(run=run.id, outcome="restored")[0]["by"] == "root"
    with pytest.raises(NotFound, match="its latest is 3"):
        run.restore(4)


def test_a_fork_has_its_own_files_and_its_parents_budget_and_scope(server):
    client = server.client("short")
    run = Run(client)
    client.open_run(run.id, subject="ann", scope={"ids": [1]})
    run.upload({"a": b"1"})
    run.upload({"a": b"2"})
    fork = run.fork(1).fork()
    assert fork.printed("cat a; echo 3 > a") == "1"
    assert (run.printed("cat a"), fork.download()) == ("2", {"a": b"3\n"})
    assert [each.shell("true").outcome for each in (run, fork)] == ["over_budget"] * 2
    opened = client.open_run(fork.id)
    assert (opened.run_id, opened.subject, opened.scope) == (fork.id, "ann", '{"ids": [1]}')
    assert len(server.audit(run=fork.id, outcome="forked")) == 1
    with pytest.raises(Conflict, match="already started"):
        run.fork(to=fork.id)


def test_one_caller_can_neither_read_nor_detect_anothers_files(server, run):
    content, other = os.urandom(1000), server.client("other")
    run.upload({"a": content})
    for ask in (Run.download, Run.entries, Run.log, Run.diff, Run.fork, lambda r: r.restore(1)):
        with pytest.raises(NotFound, match="has no run"):
            ask(Run(other, run.id))
        with pytest.raises(Forbidden):
            ask(Run(other, run.id, "agent"))
    before = sum(packs(server).values())
    Run(other, run.id).upload({"a": content})
    assert sum(packs(server).values()) == before + len(content)
    assert Run(server.admin, run.id, "agent").download() == {"a": content}
    with pytest.raises(Forbidden):
        Run(server.admin, run.id, "agent").upload({})


def test_only_an_admin_changes_a_stopped_run(server, run):
    run.upload({"a": b"1"})
    server.admin.stop("agent", run.id)
    for change in (lambda: run.upload({}), lambda: run.restore(0), run.fork):
        with pytest.raises(Forbidden, match="stopped"):
            change()
    assert Run(server.admin, run.id, "agent").restore(0).files == 0


def test_a_disk_that_takes_no_more_loses_nothing(server, run):
    run.upload({"a": os.urandom(6 * MIB)})
    before, process = run.download(), psutil.Process(server.process.pid)
    usual = process.rlimit(psutil.RLIMIT_FSIZE)
    process.rlimit(psutil.RLIMIT_FSIZE, (7 * MIB, usual[1]))
    try:
        with pytest.raises(Unavailable, match="could not store"):
            run.upload({"b": os.urandom(2 * MIB)})
        result = run.shell("head -c 2M /dev/urandom > a")
    finally:
        process.rlimit(psutil.RLIMIT_FSIZE, usual)
    assert (result.outcome, result.files.discarded) == ("error", True)
    run.printed("echo 1 > c")
    assert run.download() == before | {"c": b"1\n"}


def test_a_crash_keeps_what_was_acknowledged_and_nothing_of_the_call_it_cut_off(server, run):
    run.upload({"a": b"1"})
    run.printed("echo 2 > b")
    events = server.agent.stream("run_shell", {"command": "rm a; echo; sleep 20"}, run_id=run.id)
    call = next(event for event in events if event.data).call_id
    server.restart(signal.SIGKILL)
    assert "No file was changed" in server.agent.wait(call, 10).message
    assert run.printed("cat a b") == "12\n"


def test_an_idle_workspace_expires_and_resuming_it_says_so():
    with Server(config(workspaces={"idle": "0.1s"})) as server:
        run = Run(server.agent)
        run.upload({"a": b"1"})
        server.restart()  # A server collects as it starts.
        eventually(lambda: not packs(server))
        with pytest.raises(NotFound, match="expired"):
            run.download()
        first, second = run.shell("ls; touch b"), run.shell("ls")
        assert (first.stdout, "expired" in first.message) == ("", True)
        assert (second.stdout, second.message) == ("b\n", "")
