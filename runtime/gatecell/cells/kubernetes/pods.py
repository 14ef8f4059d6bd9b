"""Starts pods, opens their streams and removes them."""

import asyncio
import secrets
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass

from gatecell.cells.backend import Broken, CellFailed, Spec
from gatecell.cells.kubernetes import mutation, pod, status
from gatecell.cells.kubernetes.api import Api, Refused
from gatecell.cells.kubernetes.greeting import Greeting
from gatecell.cells.kubernetes.pod import Pod
from gatecell.cells.kubernetes.roster import Roster
from gatecell.cells.kubernetes.stream import Exec
from gatecell.config.kubernetes import Kubernetes
from gatecell.errors import GatecellError
from gatecell.guest import handover, layout

OWNER, BOOT = "gatecell.owner", "gatecell.boot"
_TIME_TO_GREET = 90.0
_TIME_TO_GO = 30.0
_TIME_TO_TELL = 10.0
_WAIT_FOR_QUOTA = 20.0


@dataclass(frozen=True)
class Started:
    name: str
    pod: Pod
    stream: Exec
    greeting: Greeting


class Pods:
    def __init__(self, api: Api, settings: Kubernetes, owner: str, listener: tuple[str, int]):
        self.api = api
        self.listener = listener
        self._settings = settings
        self._labels = {OWNER: owner, BOOT: secrets.token_hex(8)}
        self._selector = f"{BOOT}={self._labels[BOOT]}"
        self._roster = Roster(api, self._selector)
        self._in_use: dict[str, Exec | None] = {}
        self._senders: set[asyncio.Task[None]] = set()

    def labels(self, role: str) -> Mapping[str, str]:
        return self._labels | {pod.ROLE: role}

    async def start(self, spec: Spec, role: str, deadline: int | None) -> Started:
        def draft() -> Pod:
            labels, user = self.labels(role), pod.new_user()
            return pod.manifest(spec, self._settings, labels, user, self.listener, deadline)

        sent, admitted = await self._create(draft)
        name = sent["metadata"]["name"]
        try:
            if changed := mutation.changes(sent, admitted):
                raise CellFailed(mutation.complaint(changed))
            return await self._open(name)
        except BaseException as error:
            self._let_go(name)
            with suppress(GatecellError):
                await self.api.delete(name)
            if isinstance(error, Refused | Broken):
                raise CellFailed(str(error)) from None
            raise

    async def remove(self, name: str, *, wait: bool = True) -> None:
        self._let_go(name)
        await self.api.delete(name)
        if wait and not await self._roster.until(name, lambda now: now is None, _TIME_TO_GO):
            raise GatecellError(f"The node has not removed {name} after {_TIME_TO_GO:g}s.")

    async def describe(self, cell: str) -> Pod | None:
        found = await self.api.pods(fieldSelector=f"metadata.name={name_of(cell)}")
        return next(iter(found["items"]), None)

    async def log(self, cell: str) -> bytes:
        return await self.api.log(name_of(cell))

    async def ran_out_of_memory(self, name: str) -> bool:
        await self._roster.until(name, lambda now: not now or status.has_ended(now), _TIME_TO_TELL)
        return name in self._roster.pods and status.ran_out_of_memory(self._roster.pods[name])

    async def sweep(self) -> None:
        """Removes this server's pods that are not in use, and what any other has left."""
        idle = await self.api.pods(labelSelector=pod.ROLE, fieldSelector="status.phase!=Running")
        left = [each for each in idle["items"] if status.is_abandoned(each, self.api.clock)]
        for each in (*left, *self._roster.pods.values()):
            about = each["metadata"]
            if about["name"] not in self._in_use and "deletionTimestamp" not in about:
                await self.api.delete(about["name"])

    async def close(self) -> None:
        for name in list(self._in_use):
            self._let_go(name)
        try:
            await asyncio.gather(*self._senders, return_exceptions=True)
            await self.api.delete_all(self._selector)
            deadline = time.monotonic() + _TIME_TO_GO / 2
            for name in list(self._roster.pods):
                await self._roster.until(name, lambda now: not now, deadline - time.monotonic())
        finally:
            await self._roster.close()

    async def _create(self, draft: Callable[[], Pod]) -> tuple[Pod, Pod]:
        """The pod as it was sent and as it was admitted."""
        deadline = time.monotonic() + _WAIT_FOR_QUOTA
        while True:
            sent = draft()
            if (name := sent["metadata"]["name"]) in self._in_use:
                continue
            self._in_use[name] = None
            try:
                return sent, await self.api.create(sent)
            except BaseException as error:
                self._let_go(name)  # If it was made though no answer came, a sweep finds it.
                if not isinstance(error, Refused):
                    raise
                # The name is another server's, or the quota is full until some pods have gone.
                passing = error.status == 409 or "exceeded quota" in str(error)
                if not passing or time.monotonic() > deadline:
                    raise CellFailed(str(error)) from None
                await asyncio.sleep(0.02 if error.status == 409 else 0.5)

    async def _open(self, name: str) -> Started:
        seen: Pod | None = None

        def settled(now: Pod | None) -> object:
            nonlocal seen
            if seen and not now:
                raise CellFailed("its pod was deleted")
            seen = now
            if now and (failure := status.failure(now)):
                raise CellFailed(failure)
            return now and status.is_running(now)

        if not await self._roster.until(name, settled, status.TIME_TO_START) or not seen:
            waited = f"its pod was not running after {status.TIME_TO_START:g}s"
            raise CellFailed(f"{waited}: {status.delay(seen)}")
        socket = await self.api.execute(name, (layout.BOOT, handover.HAND_OVER))
        # A name may come round again. The audit log needs an id that does not.
        stream = self._in_use[name] = Exec(f"{name}.{seen['metadata']['uid'][:8]}", socket)
        self._senders.add(stream.sender)
        stream.sender.add_done_callback(self._senders.discard)
        try:
            async with asyncio.timeout(_TIME_TO_GREET):
                return Started(name, seen, stream, Greeting.read(await stream.line()))
        except TimeoutError:
            raise CellFailed(f"its guest said nothing for {_TIME_TO_GREET:g}s") from None

    def _let_go(self, name: str) -> None:
        if stream := self._in_use.pop(name, None):
            stream.close()


def name_of(cell: str) -> str:
    return cell.partition(".")[0]
