"""A real `gatecell serve` process for tests, with its keys, audit log and containers in view."""

import asyncio
import json
import os
import signal
import sqlite3
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Generator, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import Any, Self

from sqlalchemy import select

from gatecell import Client, Output, Result
from gatecell.calls.service import _owner
from gatecell.cells import engine
from gatecell.config.store import StoreSettings
from gatecell.credentials import keys
from gatecell.store import tables
from gatecell.store.database import Store

_AUDIT = select(tables.audit).order_by(tables.audit.c.id)
CODE_TOOLS = {
    "run_python": {"builtin": "run_python", "tier": "write", "profile": "python"},
    "run_shell": {"builtin": "run_shell", "tier": "write", "profile": "python"},
}
ECHO = {
    "tier": "read",
    "command": ["cat"],
    "parameters": {"type": "object", "properties": {"n": {"type": "integer"}}},
}
"""Prints the arguments that it gets."""
ASK = ECHO | {"tier": "consequential"}
NAP = ECHO | {"command": ["sh", "-c", "echo begun; sleep 300"], "polling": True}
"""Runs until something ends it."""


def config(tools: dict | None = None, *, agent: dict | None = None, **sections: Any) -> dict:
    """The code builtins and `tools`, all allowed to the caller `agent`."""
    tools = CODE_TOOLS | (tools or {})
    return {
        "profiles": {"python": {"image": "gatecell/python", "warm": 1}},
        "tools": tools,
        **sections,
        "callers": {"agent": {"tools": list(tools), **(agent or {})}} | sections.get("callers", {}),
    }


def eventually(condition: Callable[[], Any], seconds: float = 30) -> Any:
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"not true within {seconds} s"
        time.sleep(0.02)
    return value


def begin(client: Client, *call: Any, **options: Any) -> tuple[Generator, str]:
    """Streams a call until its tool has written something. Returns the stream and the call's id."""
    events = client.stream(*call, **options)
    first = next(event for event in events if isinstance(event, Result) or event.data)
    assert isinstance(first, Output), first
    return events, first.call_id


def finish(events: Iterator) -> Result:
    return list(events)[-1]


def approve(reviewer: Client, call: str, **options: Any) -> None:
    reviewer.approve(reviewer.get_approval(call), **options)


def at_once(work: Callable[[Any], Any], each: Any, threads: int = 10) -> list:
    with ThreadPoolExecutor(threads) as pool:
        return list(pool.map(work, each))


def gatecell(*words: object, env: dict | None = None, **options: Any):
    """Runs the command line."""
    return subprocess.run(
        [sys.executable, "-m", "gatecell", *map(str, words)],
        env=os.environ | (env or {}),
        capture_output=True,
        text=True,
        check=False,
        **options,
    )


def exists(container: str) -> bool:
    with closing(engine.connect()) as api:
        return bool(api.containers(all=True, quiet=True, filters={"id": container}))


class Server:
    def __init__(self, settings: dict, *, env: dict | None = None, listen: str | None = None):
        self._cleanup = ExitStack()
        # Not under pytest's folder, whose path is too long for a Unix socket.
        self.folder = Path(self._cleanup.enter_context(tempfile.TemporaryDirectory(prefix="gc-")))
        self.config, self.state = self.folder / "gatecell.yaml", self.folder / "state"
        self.config.write_text(json.dumps(settings, indent=1))
        self.address = listen or f"unix:{self.folder}/grpc"
        self.http: str | None = None
        self.process: subprocess.Popen | None = None
        self._store = StoreSettings(**settings.get("store", {}))
        self._env = env or {}
        self._log = self.folder / "log"
        self._log.touch()

    def __enter__(self) -> Self:
        try:
            self.start()
            self.agent = self.client("agent")
            self.admin = self.client("root", "admin")
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        with self._cleanup:
            self.stop()

    def start(self) -> None:
        seen = len(self.events("listening"))
        places = ["--config", self.config, "--state", self.state, "--listen", self.address]
        with self._log.open("a") as log:
            process = self.process = subprocess.Popen(
                [sys.executable, "-m", "gatecell", "serve", *places],
                stderr=log,
                env=os.environ | self._env,
            )
        eventually(lambda: process.poll() is not None or self.events("listening")[seen:], 150)
        assert process.poll() is None, self.log
        listening = self.events("listening")[-1]
        self.address, self.http = listening["address"], listening["http"]

    def stop(self, how: signal.Signals = signal.SIGTERM) -> None:
        if self.process:
            self.process.send_signal(how)
            self.process.wait(60)

    def restart(self, how: signal.Signals = signal.SIGTERM) -> None:
        self.stop(how)
        self.start()
        eventually(lambda: _answers(self.agent.list_tools) and _answers(self.admin.list_runs))

    def reload(self, settings: dict) -> dict:
        """Returns the log entry that says how it went."""
        outcomes = ("config reloaded", "config not reloaded")
        seen = len(self.events(*outcomes))
        self.config.write_text(json.dumps(settings, indent=1))
        self.process.send_signal(signal.SIGHUP)
        return eventually(lambda: self.events(*outcomes)[seen:], 60)[0]

    def store(self) -> closing[Store]:
        return closing(Store(self.state, self._store))

    def key(self, name: str, role: str = "caller", lifetime: float | None = None) -> str:
        async def create() -> str:
            with self.store() as store:
                holder = keys.Principal(name, keys.Role(role))
                return await store.write(lambda tx: keys.create(tx, holder, lifetime))

        with ThreadPoolExecutor(1) as thread:  # The test may have an event loop of its own.
            return thread.submit(asyncio.run, create()).result()

    def client(self, name: str, role: str = "caller") -> Client:
        return self._cleanup.enter_context(Client(self.address, api_key=self.key(name, role)))

    def env_for(self, client: Client) -> dict[str, str]:
        return {"GATECELL_ADDRESS": self.address, "GATECELL_API_KEY": client.api_key}

    @property
    def log(self) -> str:
        return self._log.read_text()

    def events(self, *names: str) -> list[dict]:
        lines = self.log.split("\n")[:-1]
        entries = [json.loads(line) for line in lines if line.startswith("{")]
        return [entry for entry in entries if entry["event"] in names]

    def audit(self, **columns: str) -> list[dict]:
        """The records with these column values, each with its payload's fields merged in."""
        with self.store() as store, store.reading() as tx:
            rows = [dict(row) for row in tx.all(_AUDIT)]
        return [
            json.loads(row["payload"] or "{}") | row
            for row in rows
            if columns.items() <= row.items()
        ]

    def history(self, call: str) -> list[str]:
        """The outcome of each of a call's audit records."""
        return [record["outcome"] for record in self.audit(call=call)]

    def cells(self) -> set[str]:
        """The ids of this server's containers, in any state."""
        with self.store() as store, closing(engine.connect()) as api:
            ours = {"label": f"gatecell.owner={_owner(store)}"}
            return {found["Id"] for found in api.containers(all=True, quiet=True, filters=ours)}

    @contextmanager
    def writing(self) -> Iterator[sqlite3.Connection]:
        """Holds the store's write lock, as another process might, and commits on leaving."""
        with closing(sqlite3.connect(self.state / "gatecell.db", timeout=30)) as database, database:
            database.execute("BEGIN IMMEDIATE")
            yield database


def _answers(ask: Callable[[], object]) -> bool:
    try:
        ask()
    except ConnectionError:
        return False
    return True
