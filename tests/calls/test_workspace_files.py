"""Files outlive cells: what a call keeps, what it does not, and what its result says."""

import os
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from gatecell.config.tools import Tool
from gatecell.errors import BadRequest
from gatecell.units import MIB
from tests.harness import Server, config, eventually
from tests.workspace.rig import FILE_TOOLS, Run, link

TOOLS = FILE_TOOLS | {
    "look": {"builtin": "run_shell", "tier": "read", "workspace": "read"},
    "blind": {"command": ["ls", "-A"], "tier": "read"},
    "asked": {"builtin": "run_shell"},
    "cat": {
        "command": ["cat", "{path}"],
        "tier": "read",
        "workspace": "read",
        "parameters": {
            "type": "object",
            "properties": {"path": {"type": "string"}},
            "required": ["path"],
        },
        "validate": {"path": {"path": {"allow": ["docs/**"]}}},
    },
}
FENCED = {
    "tools": list(TOOLS) + ["run_shell"],  # noqa: RUF005
    "paths": {"read": {"deny": [".env"]}, "write": {"allow": ["out/**", "conf/**"]}},
}
OWN_CODE = """
import os, subprocess
def main():
    import calendar
    subprocess.run(["python3", "-m", "calendar", "2000", "1"])
    assert os.path.expanduser("~") != os.getcwd()
"""
UNCHANGED = "The workspace is as it was before this call."


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    source = tmp_path_factory.mktemp("tools") / "tool.py"
    source.write_text(OWN_CODE)
    own = {"tier": "read", "workspace": "read"}
    tools = TOOLS | {
        "function": own | {"python": f"{source}:main"},
        "module": own | {"command": ["python3", "-m", "calendar", "2000", "1"]},
    }
    profile = {"image": "gatecell/python", "warm": 1, "limits": {"disk": "32MiB"}}
    settings = config(
        tools,
        profiles={"python": profile},
        callers={"fenced": FENCED},
        workspaces={"depth": 8, "files": 2000},
    )
    with Server(settings) as server:
        yield server


@pytest.fixture
def run(server):
    return Run(server.agent)


def test_an_append_to_an_uploaded_file_is_kept(run):
    run.upload({"notes.txt": b"one\n", "other": b"x"})
    result = run.shell("echo two >> notes.txt")
    assert (result.changes, result.snapshot) == ([("modified", "notes.txt")], 2)
    assert run.printed("cat notes.txt") == "one\ntwo\n"


def test_the_next_call_sees_a_hard_link_and_an_environment_but_no_fifo(run):
    made = run.shell("echo a > out.txt; ln out.txt b; mkfifo f; python3 -m venv --without-pip v")
    assert made.skipped == {"f": "it is a FIFO"}
    seen = run.printed(
        "ls; echo b >> b; cat out.txt; v/bin/python -c 'import sys; print(sys.prefix)'"
    )
    assert seen.split() == ["b", "out.txt", "v", "a", "b", "/workspace/v"]
    assert run.download(paths=[b"out.txt"]) == {"out.txt": b"a\nb\n"}


def test_a_change_through_mmap_is_kept(run):
    run.upload({"d/data": b"aaaa"})
    code = "import mmap; f = open('d/data', 'r+b'); m = mmap.mmap(f.fileno(), 0); m[0]; m[1] = 98"
    assert run.call("run_python", {"code": code}).changes == [("modified", "d/data")]
    assert run.download() == {"d/data": b"abaa"}


def test_any_name_mode_and_time_is_kept(run):
    name = os.fsdecode(b"-\xff\n \xc3\xa9")
    run.upload({name: bytes(range(256))})
    run.printed("mkdir -p d/empty; echo s > d/s; touch -d @-5 d/s d; chmod 0 d/s; chmod 500 d .")
    assert run.printed("stat -c '%a %Y' d d/s; ls d; cat ./-* | wc -c").split("\n") == [
        *("500 -5", "0 -5", "empty", "s", "256", "")
    ]
    assert run.download() == {name: bytes(range(256)), "d/s": b"s\n"}


def test_a_call_that_changes_nothing_makes_no_snapshot(run):
    run.upload({"a": b"1"})
    result = run.shell("cat a; : >> a; touch b; rm b")
    assert (result.changes, result.snapshot, len(run.log())) == ([], 1, 1)


def test_a_call_that_fails_keeps_its_changes(run):
    result = run.shell("echo 1 > a; exit 137")
    assert (result.outcome, result.files.discarded) == ("failed", False)
    assert run.download() == {"a": b"1\n"}


@pytest.mark.parametrize(
    ("command", "outcome", "cause"),
    [
        ("kill -9 $$", "failed", "137"),
        ("sleep 9", "limit_exceeded", "time limit"),
        ("head -c 40M /dev/zero > zeros", "limit_exceeded", "disk limit"),
        ("truncate -s 1T sparse", "limit_exceeded", "workspaces.size"),
        ("truncate -s 20M one two", "limit_exceeded", "profiles.python.limits.disk"),
        ("touch $(seq 2001)", "limit_exceeded", "workspaces.files"),
        ("mkdir -p 1/2/3/4/5/6/7/8/9", "limit_exceeded", "workspaces.depth"),
    ],
)
def test_a_call_that_is_killed_or_over_a_limit_changes_nothing(run, command, outcome, cause):
    run.upload({"a": b"before"})
    result = run.shell(
        f"echo after > a; {command}", limits={"timeout": 1 if "sleep" in command else 30}
    )
    assert (result.outcome, result.files.discarded, result.changes) == (outcome, True, [])
    assert cause in result.message
    assert result.message.endswith(UNCHANGED)
    assert run.download() == {"a": b"before"}


def test_a_cancelled_call_changes_nothing_and_gives_up_its_turn(server, run):
    events = server.agent.stream("run_shell", {"command": "touch a; echo; sleep 20"}, run_id=run.id)
    call = next(event for event in events if event.data).call_id
    queued = server.agent.stream("run_shell", {"command": "touch b"}, run_id=run.id)
    assert server.agent.cancel(next(queued).call_id).cell_id is None
    assert run.call("look", {"command": "ls"}).stdout == ""  # A reader waits for no turn.
    assert server.agent.cancel(call).message.endswith(UNCHANGED)
    assert run.printed("ls") == ""


def test_writers_of_one_run_take_turns(run):
    with ThreadPoolExecutor(4) as threads:
        results = list(threads.map(lambda n: run.shell(f"echo {n} >> log"), range(4)))
    assert sorted(result.snapshot for result in results) == [1, 2, 3, 4]
    assert sorted(run.download()["log"].split()) == [b"0", b"1", b"2", b"3"]


def test_a_reader_changes_nothing_and_other_tools_see_nothing(run):
    run.upload({"a": b"1"})
    assert run.call("look", {"command": "cat a; rm a"}).stdout == "1"
    assert run.call("blind", {}).stdout == ""
    assert run.call("blind", {}, files={"b": ""}).outcome == "invalid"
    assert run.download() == {"a": b"1"}


@pytest.mark.parametrize("tool", ["function", "module"])
def test_an_operators_tool_imports_nothing_from_the_workspace(run, tool):
    run.upload({"calendar.py": b"print('planted')"})
    result = run.call(tool, {})
    assert result.ok
    assert result.stdout.split()[:2] == ["January", "2000"]


def test_a_tool_that_sees_files_and_reaches_out_needs_a_person():
    tool = {"command": ["true"], "tier": "read", "egress": [{"allow": "GET https://example.com/"}]}
    assert Tool(**tool, workspace="read", unattended=True).use == "read"
    with pytest.raises(ValueError, match="sees the workspace"):
        Tool(**tool, workspace="read")


def test_new_files_come_back_with_their_media_type(run):
    result = run.shell(
        "mkdir .cache; echo 1 | tee .cache/a t.csv z.png; head -c 2M /dev/zero > big"
    )
    assert result.artifacts == [
        ("z.png", "image/png", 2, b"1\n"),
        ("big", "application/octet-stream", 2 * MIB, None),
        ("t.csv", "text/csv", 2, b"1\n"),
    ]
    assert [made.path for made in run.shell("echo 2 | tee t.csv z.png").artifacts] == ["z.png"]


def test_a_call_with_no_run_gets_its_inputs_and_returns_what_fits(server):
    command = (
        "cp in/a a.png; head -c 3500K /dev/zero | tee b c | head -c 900K; head -c 9M /dev/zero > d"
    )
    result = server.agent.execute(
        "run_shell", {"command": "trap '' PIPE;" + command}, files={"in/a": "x"}
    )
    assert result.artifacts == [("a.png", "image/png", 1, b"x")]
    assert list(result.skipped) == ["b", "c", "d"]
    assert server.agent.execute("run_shell", {"command": "ls"}).stdout == ""


def test_input_files_last_for_one_call_unless_it_changes_them(run):
    run.upload({"kept": b"old"})
    files = {"kept": "new", "in/read": "1", "in/edited": "2"}
    assert run.printed("cat kept in/*; rm kept; echo >> in/edited", files=files) == "new21"
    assert run.download() == {"kept": b"old", "in/edited": b"2\n"}
    assert run.shell("true", files={"kept/a": ""}).outcome == "invalid"
    with pytest.raises(BadRequest, match="plain relative path"):
        run.shell("true", files={"../a": ""})


def test_a_key_does_not_return_a_call_with_other_input_files(run):
    assert run.shell("cat a", files={"a": "1"}, idempotency_key="k").stdout == "1"
    assert run.shell("cat a", files={"a": "2"}, idempotency_key="k").outcome == "invalid"


def test_a_changed_workspace_is_progress(run):
    assert all(run.shell("echo >> log").ok for _ in range(3))
    assert [run.shell("true").outcome for _ in range(3)] == ["ok", "ok", "over_budget"]
    run.restore(1)
    assert run.shell("true").ok


@pytest.mark.parametrize("path", ["../a", "/etc/passwd", "out/passwd", "up/a", "loop"])
def test_a_path_that_leaves_the_workspace_is_refused_and_audited(server, run, path):
    run.upload({"a": b"1"}, link("out", "/etc"), link("up", "d/../.."), link("loop", "loop"))
    result = run.call("read_file", {"path": path})
    assert (result.outcome, result.cell_id) == ("blocked", None)
    assert [record["outcome"] for record in server.audit(call=result.call_id)] == ["blocked"]


def test_a_path_is_resolved_before_it_is_compared(run):
    links = link("docs/trap", "../key"), link("short", "/workspace/docs/a")
    run.upload({"docs/a": b"public", "key": b"private"}, *links)
    assert run.call("cat", {"path": "short"}).stdout == "public"
    assert run.call("cat", {"path": "docs/trap"}).outcome == "blocked"


def test_a_callers_globs_hold_for_code(server):
    run = Run(server.client("fenced"))
    before = {".env": b"s", "conf/.env": b"s", "src/a": b"a"}
    run.upload(before, link("out/l", "../.env"))
    assert run.printed("find . -type f") == "./src/a\n"
    result = run.shell("echo b > src/a; echo x > out/.env; echo y > out/y; rm -r conf")
    assert set(result.skipped) == {"conf", "out/.env", "src/a"}
    assert "rejected" in result.message
    assert "rejected" in server.audit(call=result.call_id, kind="result")[0]["message"]
    assert run.download() == before | {"out/y": b"y\n"}
    assert run.call("read_file", {"path": "out/l"}).outcome == "blocked"
    assert run.call("write_file", {"path": "src/a", "content": ""}).outcome == "blocked"


def test_an_approval_is_for_the_snapshot_that_its_reviewer_saw(server, run):
    run.upload({"a": b"seen"})
    call = run.call("asked", {"command": "cat a b"}, files={"b": "!"}).call_id
    seen = server.admin.get_approval(call)
    assert (seen.snapshot, len(seen.input_files)) == (1, 1)
    events = server.agent.stream(
        "run_shell", {"command": "echo; sleep 1; printf moved > a"}, run_id=run.id
    )
    next(event for event in events if event.data)
    server.admin.approve(seen)
    list(events)
    (again,) = eventually(lambda: [a for a in server.admin.list_approvals() if a.call_id == call])
    assert (again.snapshot, again.reason.startswith("The workspace changed")) == (2, True)
    server.admin.approve(server.admin.get_approval(call))
    assert server.agent.wait(call, 30).stdout == "moved!"


def test_a_preloaded_cell_follows_its_own_run_and_serves_no_other(server, run):
    run.upload({f"d/{n}": b"%d" % n for n in range(150)})
    run.printed("ln d/1 one; rm d/2; mkdir d/2; touch d/2/x; chmod 555 d")
    time.sleep(1)  # For the next cell to be loaded, so that each restore changes what it holds.
    assert Run(server.agent).printed("ls") == ""
    run.restore(1)
    assert run.printed("ls; cat d/2; stat -c ' %h' d/1") == "d\n2 1\n"
    time.sleep(1)
    run.restore(2)
    result = run.shell("ls d/2; stat -c %h d/1; stat -c %a d; cat in", files={"in": "!"})
    assert (result.stdout, result.changes) == ("x\n2\n555\n!", [])
