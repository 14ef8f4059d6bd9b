"""Runs checks side by side, and gives each the means to reach its subject."""

import asyncio
import time
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import asynccontextmanager
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from gatecell.config.profiles import Profile
from gatecell.verify.check import Breach, Check, CouldNotRun, Finding, Verdict
from gatecell.verify.plan import CELLS
from gatecell.verify.site import Site
from gatecell.verify.subject import Order, Probe, Reply, Subject, seen
from gatecell.verify.witness import Engine, Witness

if TYPE_CHECKING:
    import docker

_LONGEST_DETAIL = 300
_TIME_TO_GO = 15.0
_Batch = tuple[list[Probe], asyncio.Task[Reply]]


class Trial:
    def __init__(self, subject: Subject, profile: Profile, site: Site, witness: Witness) -> None:
        self.subject = subject
        self.limits = profile.limits
        self.gvisor = profile.runtime == "runsc"
        self.site = site
        self.witness = witness
        self._batches: dict[str, _Batch] = {}
        # A check uses at most two cells at once, so none waits for a cell while it holds one.
        self._turns = asyncio.Semaphore(CELLS // 2 - 1)

    @property
    def api(self) -> "docker.APIClient":
        assert isinstance(self.witness, Engine)
        return self.witness.api

    async def findings(self, checks: Sequence[Check]) -> list[Finding]:
        return await asyncio.gather(*map(self._find, checks))

    async def look(self, probe: str, /, **keywords: Any) -> Any:
        """What a probe sees in a cell that it shares."""
        return (await self.share((probe, keywords)))[0]

    async def view(self) -> Mapping[str, Any]:
        """The engine's account of a cell with the profile's own limits."""
        return (await self.share(("probing.processes", {})))[1].view

    async def share(self, probe: Probe, **order: Any) -> tuple[Any, Reply]:
        """Probes that are asked for at once, on equal terms, run one by one in the same cell."""
        terms, probes = repr(order), list[Probe]()

        async def send() -> Reply:
            del self._batches[terms]
            return await self.run(Order.of(*probes, **order))

        if terms not in self._batches:
            self._batches[terms] = probes, asyncio.create_task(send())
        joined, sending = self._batches[terms]
        if probe not in joined:
            joined.append(probe)
        reply = await sending
        return seen(reply.answers()[joined.index(probe)]), reply

    async def run(self, order: Order) -> Reply:
        """In a cell of its own."""
        async with self._turns:
            return await self.subject.run(order)

    @asynccontextmanager
    async def holding(self, order: Order) -> AsyncIterator[str]:
        """Keeps a container at its probe's cue, and gives its id. Meanwhile use `subject.run`."""
        cued: asyncio.Future[Any] = asyncio.get_running_loop().create_future()
        async with self._turns:
            call = asyncio.create_task(self.subject.run(replace(order, on_cue=cued.set_result)))
            try:
                await asyncio.wait([call, cued], return_when=asyncio.FIRST_COMPLETED)
                if not call.done():
                    yield cued.result()
                if call.done():
                    call.result().seen()
                    raise CouldNotRun("the cell ended before the harness had looked")
            finally:
                call.cancel()
                await asyncio.wait([call])

    async def require_gone(self, container: str) -> None:
        deadline = time.monotonic() + _TIME_TO_GO
        while await self.witness.view(container):
            if time.monotonic() > deadline:
                raise Breach("its container is still there")
            await asyncio.sleep(0.1)

    def require_local_engine(self) -> None:
        if not self.witness.is_here:
            raise CouldNotRun(
                "canaries and listeners must be on the engine's machine: run it there"
            )

    async def _find(self, check: Check) -> Finding:
        began = time.monotonic()
        try:
            verdict, detail = Verdict.PASS, await check.judge(self)
        except Breach as breach:
            verdict, detail = Verdict.FAIL, str(breach)
        except CouldNotRun as reason:
            verdict, detail = Verdict.COULD_NOT_RUN, str(reason)
        except Exception as error:  # A cell may answer anything, and the engine may go away.
            verdict, detail = Verdict.COULD_NOT_RUN, f"{type(error).__name__}: {error}"
        return Finding(check, verdict, detail[:_LONGEST_DETAIL], time.monotonic() - began)
