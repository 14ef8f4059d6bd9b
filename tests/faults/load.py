"""Agents and a reviewer who keep working through a fault, and remember what they were told.

Each call has a number of its own, which its tool reports to a mock. So the mock knows how often a
call ran, whatever the server says.
"""

import itertools
import random
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from typing import Any

from gatecell import Result
from gatecell.errors import Conflict, Disconnected, RetryLater
from tests.egress.mocks import Mock, Visit
from tests.harness import Server, approve, eventually

PATIENCE = 120
_STEPS_IN_A_RUN = 25


class Load:
    def __init__(self, server: Server, mock: Mock) -> None:
        self.server = server
        self.ran: list[int] = []
        """The number of each call that the mock has heard from."""
        self.results: list[Result] = []
        self.questions: list[str] = []
        self.approved: list[str] = []
        self.uploads: list[tuple[str, int]] = []
        self.turned_away: Counter[str] = Counter()
        self._numbers = itertools.count()
        self._parked: dict[int, threading.Event] = {}
        self._agents: list[Future] = []
        mock.fallback = self._hear

    def number(self) -> int:
        return next(self._numbers)

    def call(self, tool: str, run: str | None, keyed: bool = False, n: int | None = None) -> Any:
        """Resends wherever that is promised to be safe. None if the answer was lost."""
        n = self.number() if n is None else n
        key = f"key-{n}" if keyed else None
        send = partial(self.server.agent.execute, tool, {"n": n}, run_id=run, idempotency_key=key)
        result = self._insist(send, repeatable=keyed)
        if result and result.outcome == "needs_approval":
            self.questions.append(result.call_id)
            self.approve(result.call_id)
            result = self.server.agent.wait(result.call_id, PATIENCE)
        if result:
            self.results.append(result)
        return result

    def approve(self, call: str) -> None:
        try:
            self._insist(partial(approve, self.server.admin, call), repeatable=True)
        except Conflict as conflict:
            # An earlier attempt may have got through when its answer did not.
            if "no longer waits" not in str(conflict):
                raise
        self.approved.append(call)

    def upload(self, run: str) -> None:
        n = self.number()
        put = partial(self.server.agent.workspace(run).put, b"%d" % n, f"upload-{n}")
        if self._insist(put, repeatable=False):
            self.uploads.append((run, n))

    @contextmanager
    def working(self, seed: int, agents: int = 4) -> Iterator[None]:
        """Leaving waits for each agent to finish its step, so the fault must be over by then."""
        over = threading.Event()
        with ThreadPoolExecutor(agents) as threads:
            self._agents = [threads.submit(self._work, seed, n, over) for n in range(agents)]
            try:
                yield
            finally:
                over.set()
        for agent in self._agents:
            agent.result()

    def until(self, condition: Callable[[], object]) -> None:
        """An agent that fails ends the wait with its error."""

        def holds() -> object:
            for agent in filter(Future.done, self._agents):
                agent.result()
            return condition()

        eventually(holds, PATIENCE)

    def advance(self, calls: int) -> None:
        """Waits until so many more tools have run."""
        goal = len(self.ran) + calls
        self.until(lambda: len(self.ran) >= goal)

    @contextmanager
    def parked(self, tool: str) -> Iterator[tuple[Future, threading.Event]]:
        """A call that has had its effect, and whose tool ends only once the event is set."""
        n = self.number()
        go_on = self._parked[n] = threading.Event()
        with ThreadPoolExecutor(1) as thread:
            answer = thread.submit(self.call, tool, f"parked-{n}", n=n)
            try:
                self.until(lambda: n in self.ran)
                yield answer, go_on
            finally:
                go_on.set()

    def _work(self, seed: int, agent: int, over: threading.Event) -> None:
        chance = random.Random(f"{seed} {agent}")
        for step in itertools.count():
            if over.is_set():
                return
            # Two agents share each run, so that its writers have to take turns.
            run = f"run-{agent // 2}-{step // _STEPS_IN_A_RUN}"
            action = chance.choice(["post", "post", "note", "note", "ask", "upload", "unknown"])
            if action == "upload":
                self.upload(run)
            else:
                alone = action == "post" and chance.random() < 0.3
                self.call(action, None if alone else run, keyed=chance.random() < 0.5)

    def _insist(self, send: Callable[[], Any], repeatable: bool) -> Any:
        deadline = time.monotonic() + PATIENCE
        while True:
            try:
                return send()
            except RetryLater as error:
                self.turned_away[str(error)] += 1
            except Disconnected:
                if not repeatable:
                    self._insist(self.server.agent.list_tools, repeatable=True)
                    return None
            assert time.monotonic() < deadline, f"service did not resume: {self.turned_away}"
            time.sleep(0.2)

    def _hear(self, visit: Visit) -> None:
        n = int(visit.seen.target.removeprefix("/"))
        visit.server.seen.clear()
        self.ran.append(n)
        if n in self._parked:
            self._parked[n].wait(PATIENCE)
        visit.answer(b"%d\n" % n)
