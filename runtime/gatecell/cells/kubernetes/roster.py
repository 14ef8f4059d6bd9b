"""One server's pods, as the cluster last told of them."""

import asyncio
from collections.abc import Callable
from contextlib import suppress

from gatecell.cells.kubernetes.api import Api
from gatecell.cells.kubernetes.pod import Pod
from gatecell.errors import GatecellError


class Roster:
    """One watch serves them all."""

    def __init__(self, api: Api, selector: str) -> None:
        self.pods: dict[str, Pod] = {}
        self._api = api
        self._selector = selector
        self._waiting: dict[str, set[asyncio.Event]] = {}
        self._follower = asyncio.create_task(self._follow())

    async def until(self, name: str, done: Callable[[Pod | None], object], patience: float) -> bool:
        """`done` gets None for a pod that is gone, or not yet known. False after `patience`."""
        changed = asyncio.Event()
        self._waiting.setdefault(name, set()).add(changed)
        try:
            async with asyncio.timeout(patience):
                while not done(self.pods.get(name)):
                    await changed.wait()
                    changed.clear()
        except TimeoutError:
            return False
        finally:
            self._waiting[name].remove(changed)
            if not self._waiting[name]:
                del self._waiting[name]
        return True

    async def close(self) -> None:
        self._follower.cancel()
        await asyncio.wait([self._follower])

    async def _follow(self) -> None:
        while True:
            with suppress(GatecellError):  # The pool's own pings report an outage.
                listed = await self._api.pods(labelSelector=self._selector)
                self.pods = {pod["metadata"]["name"]: pod for pod in listed["items"]}
                for name in self._waiting:
                    self._tell(name)
                since = listed["metadata"]["resourceVersion"]
                events = self._api.watch(labelSelector=self._selector, resourceVersion=since)
                async for kind, pod in events:
                    name = pod["metadata"]["name"]
                    self.pods[name] = pod
                    if kind == "DELETED":
                        del self.pods[name]
                    self._tell(name)
            await asyncio.sleep(0.5)

    def _tell(self, name: str) -> None:
        for changed in self._waiting.get(name, ()):
            changed.set()
