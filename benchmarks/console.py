"""Every page of the console, and searches that match much, little and nothing, on a big log."""

import html
import re
import statistics
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import httpx

import gatecell
from benchmarks import TOOLS
from benchmarks.harness import Figure, Options, WrongOutput, history, percentile
from benchmarks.harness.server import UNHINDERED, output_of
from gatecell.client.embedded import LocalClient
from gatecell.units import DAY

_CONFIG = {
    "server": {"http": "127.0.0.1:0"},
    "profiles": {"python": {"image": "gatecell/python", "warm": 1}},
    "tools": {
        "run_python": {"builtin": "run_python", "tier": "write"},
        "run_shell": {"builtin": "run_shell"},
    },
    "callers": {"agent": {"tools": ["run_python", "run_shell"], **UNHINDERED}},
}
_WAITING = 50
_NEXT = re.compile(r'rel="next" href="([^"]+)"')
_ROW, _NONE = "data-row>", 'data-rows="50">\n  </ol>'


def measure(options: Options) -> Iterator[Figure]:
    records = 100_000 if options.quick else 1_000_000
    TOOLS.mkdir(exist_ok=True)
    with (
        TemporaryDirectory(prefix="state-", dir=TOOLS) as state,
        gatecell.local(_CONFIG, state=state) as client,
    ):
        first = history.fill(Path(state), records, DAY)
        yield Figure("audit records", records, "records")
        pages = _pages(client, first)
        with signed_in(client) as browser:
            for name, (path, proof) in pages.items():
                times = [_load(browser, path, proof) for _ in range(options.count(5))]
                yield Figure(name, 1000 * statistics.median(times), "ms", at_most=200)
            yield from _whole_search(client, browser)


def _pages(client: LocalClient, first: history.Call) -> dict[str, tuple[str, str]]:
    """By name, each page's path and a text that it must hold."""
    code = "for n in range(2000): print('line', n)\nopen('notes.txt', 'w').write('draft\\n' * 200)"
    ran = client.execute("run_python", {"code": code}, run_id="live")
    output_of(ran)
    for n in range(_WAITING):
        client.execute("run_shell", {"command": f"echo {n}"}, run_id="live")
    rare = history.RARE_TEXT
    return {
        "inbox, with a workspace diff": ("/approvals", "+draft"),
        "runs": ("/runs", "task-"),
        "runs that match nothing": ("/runs?q=absent", _NONE),
        "the oldest run": (f"/run?caller={first.caller}&id={first.run}", rare),
        "a call with output": (f"/calls/{ran.call_id}", "line 1999"),
        "the oldest call": (f"/calls/{first.id}", rare),
        "overview, 1 hour": ("/overview", "95% within"),
        "overview, 24 hours": ("/overview?period=24h", "95% within"),
        "overview, 7 days": ("/overview?period=7d", "95% within"),
        "audit": ("/audit", _ROW),
        "audit, one record": ("/audit/1", rare),
        "search for much: outcome": ("/audit?outcome=ok", _ROW),
        "search for much: text": ("/audit?q=orders", _ROW),
        "search for much: caller, tool, 20 hours ago": (
            "/audit?caller=analyst&tool=read_file&until=20h",
            _ROW,
        ),
        "search for little: tool": (f"/audit?tool={history.RARE_TOOL}", rare),
        "search for little: run": (f"/audit?run={first.run}", rare),
        "search for little: call": (f"/audit?call={first.id}", rare),
        "search for little: outcome, tool": ("/audit?outcome=limit_exceeded&tool=run_shell", _ROW),
        "search for nothing: caller": ("/audit?caller=absent", _NONE),
        "search for nothing: kind": ("/audit?kind=erasure", _NONE),
        "search for nothing: end user": ("/audit?subject=absent", _NONE),
        "search for nothing: text (first page)": ("/audit?q=absent", _NONE),
    }


def _whole_search(client: LocalClient, browser: httpx.Client) -> Iterator[Figure]:
    """Follows a text search to the start of the log, as the page does, and calls meanwhile."""

    def search() -> float:
        began = time.perf_counter()
        page = browser.get("/audit", params={"q": history.RARE_TEXT})
        while more := _NEXT.search(page.text):
            page = browser.get(page.url.join(html.unescape(more[1])))
        if _ROW not in page.text:
            raise WrongOutput("the search did not find the oldest call")
        return time.perf_counter() - began

    with ThreadPoolExecutor(1) as thread:
        searching, waits = thread.submit(search), []
        while not searching.done():
            began = time.perf_counter()
            client.list_tools()
            waits.append(time.perf_counter() - began)
            time.sleep(0.01)
        yield Figure("text search, all its pages", searching.result(), "s")
    yield Figure("an RPC meanwhile, p50", 1000 * percentile(waits, 50), "ms")
    yield Figure("an RPC meanwhile, p99", 1000 * percentile(waits, 99), "ms")


@contextmanager
def signed_in(client: LocalClient) -> Iterator[httpx.Client]:
    origin = f"http://{client.http_address}"
    with httpx.Client(base_url=origin, trust_env=False, timeout=60) as browser:
        answer = browser.post(
            "/sign-in", data={"key": client.admin.api_key}, headers={"Origin": origin}
        )
        browser.base_url = origin + answer.headers["location"].removesuffix("/approvals")
        yield browser


def _load(browser: httpx.Client, path: str, proof: str) -> float:
    page = browser.get(path)
    if page.status_code != 200 or proof not in page.text:
        raise WrongOutput(f"{path} answered {page.status_code}, without {proof!r}")
    return page.elapsed.total_seconds()
