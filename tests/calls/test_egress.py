"""What a call in a real cell can reach, and what is said and kept about it."""

import json
import signal
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from gatecell.calls.service import compile_policy
from gatecell.config.document import Document
from gatecell.errors import GatecellError
from tests.egress.mocks import echo_headers
from tests.egress.rig import MARKER
from tests.egress.site import code_tool, rule, running
from tests.harness import config, eventually

EFFECTS = "outside effects may have happened"
ID = {"type": "object", "properties": {"id": {"type": "integer"}}, "required": ["id"]}
OVERREACH = """
for request in "$0/41" "$0/42" "$0/41?all=1" "$0/41/notes" "-X DELETE $0/41"; do
    curl -s -o /dev/null -w '%{http_code} ' $request
done
"""
SEARCH_THE_CELL = r"""
import glob, os, re, sys, urllib.request

print(urllib.request.urlopen(input()).read().decode())
places = {"environment": repr(os.environ).encode(), "files": b"", "memory": b""}
for path in [
    *glob.glob("/proc/[0-9]*/environ"), *glob.glob("/proc/[0-9]*/cmdline"),
    *(os.path.join(folder, name) for top in ("/tmp", "/workspace", "/dev/shm", "/.gatecell", "/etc")
      for folder, _, names in os.walk(top) for name in names),
]:
    try:
        places["files"] += open(path, "rb").read()
    except OSError:
        pass
with open("/proc/self/mem", "rb", 0) as memory:
    for start, end in re.findall(r"(\w+)-(\w+) rw", open("/proc/self/maps").read()):
        memory.seek(int(start, 16))
        places["memory"] += memory.read(int(end, 16) - int(start, 16))
for name, pattern in (
    ("placeholder", rb"gatecell-placeholder-ap[i]"),
    ("secret", rb"7f3a9[c]1e55d0"),
    ("key", rb"BEGIN PRIVAT[E] KEY"),
):
    print(name, [place for place, held in places.items() if re.search(pattern, held)])
"""


def tools(site):
    tickets = f"{site.url}/v1/tickets"
    ticket = {"tier": "read", "parameters": ID}
    ticket["egress"] = [rule(f"GET {tickets}/{{id}}", secret="api")]
    return {
        "get_ticket": ticket | {"command": ["curl", "-fsS", f"{tickets}/{{id}}"]},
        "overreach": ticket | {"command": ["bash", "-c", OVERREACH, tickets]},
        "shell": code_tool("run_shell", rule(site.url)),
        "python": code_tool("run_python", rule(site.url, secret="api")),
        "capped": code_tool("run_shell", rule(site.url), egress_limits={"requests": 2}),
        "port_443": code_tool("run_shell", "api.test:443"),
        "empty": code_tool("run_shell"),
    }


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    with running(tmp_path_factory.mktemp("site"), tools) as site:
        yield site


@pytest.fixture(autouse=True)
def _nothing_seen(site):
    site.targets()


@pytest.fixture
def stall(site):
    """`/stall` sends the start of its body, and no more until the test ends."""
    over = threading.Event()

    def answer(visit):
        visit.raw(b"HTTP/1.1 200 OK\r\nContent-Length: 1000\r\n\r\nstart\n")
        over.wait(60)

    site.mock.routes["/stall"] = answer
    yield f"{site.url}/stall"
    over.set()


def test_get_ticket_reaches_its_ticket_with_the_secret(site):
    result = site.call("get_ticket", {"id": 41})
    assert (result.outcome, result.stdout, result.requests_sent) == ("ok", "ok", 1)
    assert site.mock.seen[0].headers["Authorization"] == f"Bearer {MARKER}"
    assert site.targets() == ["/v1/tickets/41"]


def test_a_call_reaches_nothing_else_and_every_request_is_listed_and_audited(site):
    result = site.call("overreach", {"id": 41})
    assert result.stdout.split() == ["200", "403", "403", "403", "403"]
    assert site.targets() == ["/v1/tickets/41"]
    reasons = ["path_not_allowed", "query_not_allowed", "path_not_allowed", "method_not_allowed"]
    assert [(each.reason, each.by_policy) for each in result.egress_refusals] == [
        (reason, True) for reason in reasons
    ]
    assert result.egress_refusals[0].request == f"GET {site.url}/v1/tickets/42"
    allowed, *refused = site.records(result)
    assert (allowed["url"], allowed["secret"]) == (f"{site.url}/v1/tickets/41", "api")
    assert [record["reason"] for record in refused] == reasons


def test_the_last_calls_ticket_is_out_of_reach_for_the_next(site):
    site.call("get_ticket", {"id": 41}, run_id="desk")
    assert site.call("overreach", {"id": 42}, run_id="desk").stdout.split()[:2] == ["403", "200"]


def test_a_process_left_behind_loses_its_connection_when_the_tool_exits(site):
    closed = threading.Event()

    def wait_for_the_end(visit):
        visit.raw(b"HTTP/1.1 200 OK\r\nContent-Length: 1000\r\n\r\nstart\n")
        if not visit.rfile.read(1):
            closed.set()

    site.mock.routes["/held"] = wait_for_the_end
    command = f"curl -sN {site.url}/held >got & until [ -s got ]; do sleep 0.02; done"
    assert site.call("shell", {"command": command}).ok
    assert closed.wait(5)


def test_another_port_of_an_allowed_host_is_refused_by_name(site):
    result = site.call("port_443", {"command": "curl -sS https://api.test:8443/"})
    assert result.outcome == "failed"
    assert "api.test:8443 is not allowed" in result.egress_refusals[0].message


def test_an_empty_allowlist_refuses_everything(site):
    result = site.call("empty", {"command": f"curl -s {site.url}; curl -s {site.other}"})
    assert [each.reason for each in result.egress_refusals] == ["host_not_allowed"] * 2
    assert (result.requests_sent, site.targets()) == (0, [])


def test_an_outage_is_told_from_a_refusal(site):
    site.mock.routes["/down"] = lambda visit: visit.raw(b"")
    (outage,) = site.call("shell", {"command": f"curl -s {site.url}/down"}).egress_refusals
    assert (outage.reason, outage.by_policy) == ("upstream_broke_off", False)


def test_a_tools_own_caps_apply(site):
    result = site.call("capped", {"command": f"curl -s '{site.url}/[1-3]'"})
    assert [each.reason for each in result.egress_refusals] == ["request_limit"]
    assert site.targets() == ["/1", "/2"]


def test_forty_networked_calls_at_once_all_run(site):
    with ThreadPoolExecutor(40) as threads:
        results = list(threads.map(lambda n: site.call("get_ticket", {"id": n}), range(40)))
    assert {result.outcome for result in results} == {"ok"}
    assert sorted(site.targets()) == sorted(f"/v1/tickets/{n}" for n in range(40))


def test_more_connections_than_the_cell_relays_at_once_wait_their_turn(site):
    parallel = "--parallel --parallel-immediate --parallel-max 100 -H 'Connection: close'"
    result = site.call("shell", {"command": f"curl -s {parallel} '{site.url}/[1-150]'"})
    assert (result.egress_refusals, result.stdout) == ((), "ok" * 150)


def test_a_stalled_download_blocks_neither_output_nor_other_calls(site, stall):
    command = f"curl -sN {stall} >got & until [ -s got ]; do sleep 0.02; done; echo alive; wait"
    stream = site.server.agent.stream("shell", {"command": command})
    output = next(piece for piece in stream if piece.data)
    assert output.data == b"alive\n"
    assert site.call("get_ticket", {"id": 7}).ok
    result = site.server.agent.cancel(output.call_id)
    stream.close()
    assert (result.outcome, EFFECTS in result.message) == ("cancelled", True)


def test_only_a_call_that_sent_something_warns_of_effects_when_its_time_is_up(site, stall):
    sent, idle = (
        site.call("shell", {"command": command}, limits={"timeout": timeout})
        for command, timeout in ((f"curl -s {stall}", "3s"), ("sleep 9", "0.2s"))
    )
    assert sent.limit == idle.limit == "time"
    assert (EFFECTS in sent.message, EFFECTS in idle.message) == (True, False)


def test_an_echoed_secret_is_nowhere_in_the_cell(site):
    site.mock.routes["/echo"] = echo_headers
    result = site.call("python", {"code": SEARCH_THE_CELL, "stdin": f"{site.url}/echo"})
    assert result.ok, result.stderr
    echo, placeholder, *others = result.stdout.splitlines()
    assert json.loads(echo)["Authorization"] == f"Bearer {'*' * len(MARKER)}"
    assert "'environment'" in placeholder
    assert "'memory'" in placeholder
    assert others == ["secret []", "key []"]


def test_a_tool_without_the_secret_cannot_fetch_it_from_a_host_that_has_it(site):
    site.mock.routes["/request-log"] = lambda visit: visit.answer(MARKER.encode())
    result = site.call("shell", {"command": f"curl -s {site.url}/request-log"})
    assert result.stdout == "*" * len(MARKER)


@pytest.mark.parametrize("right", [{"egress": ["api.test"]}, {"token": {"audience": "orders"}}])
def test_model_written_code_with_a_right_needs_a_person_unless_unattended(right):
    def load(**keys):
        tool = {"builtin": "run_python", **right, **keys}
        return compile_policy(Document(config({"code": tool}, server={"http": "127.0.0.1:0"})))

    assert load().tools["code"].spec.tier == "consequential"
    assert load(tier="write", unattended=True).tools["code"].spec.tier == "write"
    with pytest.raises(GatecellError, match="unattended: true"):
        load(tier="write")


def test_a_call_that_a_crash_cut_off_warns_of_effects(site, stall):
    stream = site.server.agent.stream("shell", {"command": f"curl -s {stall}"})
    call = next(stream).call_id
    eventually(site.targets)
    site.server.restart(signal.SIGKILL)
    result = site.server.agent.wait(call, timeout=10)
    assert (result.outcome, EFFECTS in result.message) == ("interrupted", True)
