"""Runs cells as pods."""

import asyncio
import math
import time
from contextlib import AsyncExitStack, suppress
from dataclasses import replace
from functools import partial

import structlog

from gatecell.cells.backend import CellFailed, Image, Machine, Progress, Spec, Stream
from gatecell.cells.kubernetes import names, network, pod, seccomp, status
from gatecell.cells.kubernetes.api import Api
from gatecell.cells.kubernetes.network import Exposed, Network, lookout_spec
from gatecell.cells.kubernetes.pods import Pods, Started, name_of
from gatecell.cells.kubernetes.stream import Exec
from gatecell.cells.room import CLUSTER
from gatecell.config.base import Mistake
from gatecell.config.kubernetes import Kubernetes
from gatecell.config.profiles import Profile
from gatecell.errors import GatecellError
from gatecell.guest import layout

log = structlog.get_logger()

_SWEEP_INTERVAL = 20.0
_LONGEST_WARM = 3600
"""A warm cell is then replaced, so that its pod's deadline is never near when it gets a call."""
_AFTER_A_CALL = 300


def unseen(settings: Kubernetes, profile: Profile) -> Spec:
    """The spec, but for what only a look into its image can tell."""
    if profile.runtime == "runsc" and "runsc" not in settings.runtime_classes:
        fix = "add `runtime_classes: {runsc: NAME}` under `kubernetes:`"
        raise Mistake(f"name the cluster's RuntimeClass for gVisor: {fix}", "runtime")
    image = Image("", names.image(settings, profile), (layout.BOOT,), frozenset())
    caps = profile.limits.model_dump(include={"cpus", "memory", "pids", "disk"})
    return Spec(image, profile.runtime, seccomp.rules_for(profile), profile.preload, **caps)


class Cluster:
    def __init__(self, settings: Kubernetes, owner: str) -> None:
        self._settings = settings
        self._owner = owner
        self._stack = AsyncExitStack()
        self._connected: tuple[Pods, Network] | None = None
        self._cells: dict[str, tuple[Exec, float]] = {}
        self._longest_call = 0.0
        self._swept = 0.0
        self._exposed = False

    @property
    def pods(self) -> Pods:
        assert self._connected, "connect comes first"
        return self._connected[0]

    @property
    def network(self) -> Network:
        assert self._connected, "connect comes first"
        return self._connected[1]

    async def connect(self) -> Machine:
        if not self._connected:
            settings, api = self._settings, Api(self._settings)
            self._stack.push_async_callback(api.close)
            host = str(settings.probe_address or "") or await asyncio.to_thread(api.own_address)
            listener = host, settings.probe_port
            self._stack.callback((await network.listen(listener)).close)
            pods = Pods(api, settings, self._owner, listener)
            self._stack.push_async_callback(pods.close)
            self._connected = pods, Network(pods, settings.namespace)
        await self._check_network()
        return CLUSTER

    async def ping(self) -> None:
        await self._check_network()
        stale = (stream for stream, began in self._cells.values() if self._is_stale(stream, began))
        if oldest := next(stale, None):
            oldest.close()  # One at a time, so that the pool is never empty.
        if time.monotonic() - self._swept > _SWEEP_INTERVAL:
            await self.sweep()

    async def prepare(self, profile: Profile, progress: Progress) -> Spec:
        spec = unseen(self._settings, profile)
        name = spec.image.with_guest
        progress(f"Looking at {name} in a pod")
        try:
            scout = await self.pods.start(lookout_spec(spec), pod.CELL, None)
        except CellFailed as failure:
            raise Mistake(f"no pod of {name} starts ({failure})", "image") from None
        await self.pods.remove(scout.name, wait=False)
        seen, pinned = scout.greeting, self._pinned(scout) or name
        spec = replace(spec, image=Image(seen.image, pinned, spec.image.python, seen.variables))
        self._longest_call = max(self._longest_call, profile.limits.timeout + _AFTER_A_CALL)
        untested, self.network.spec = not self.network.spec, spec
        if untested:
            progress("Testing the NetworkPolicy")
            await self._check_network()
        return spec

    async def start(self, spec: Spec) -> Stream:
        began = time.monotonic()
        deadline = 2 * math.ceil(_LONGEST_WARM + self._longest_call)
        started = await self.pods.start(spec, pod.CELL, deadline)
        faults = list(started.greeting.faults(spec))
        if self._exposed:
            faults.append("the NetworkPolicy failed while it started")
        if faults:
            with suppress(GatecellError):
                await self.pods.remove(started.name, wait=False)
            raise CellFailed(f"on the node {started.pod['spec']['nodeName']}, {'; '.join(faults)}")
        stream = started.stream
        stream.ran_out_of_memory = partial(self.pods.ran_out_of_memory, started.name)
        self._cells[stream.id] = stream, began
        return stream

    async def destroy(self, container: str, *, leaving: bool) -> None:
        del self._cells[container]
        await self.pods.remove(name_of(container))

    async def sweep(self) -> None:
        self._swept = time.monotonic()
        await self.pods.sweep()

    async def close(self) -> None:
        try:
            await self._stack.aclose()
        except GatecellError as error:
            log.warning("ended pods may be left until a server sweeps them", reason=str(error))
        self._connected = None

    async def _check_network(self) -> None:
        try:
            await self.network.check()
        except Exposed:
            self._exposed = True
            for stream, _ in self._cells.values():
                stream.close()
            raise
        self._exposed = False

    def _is_stale(self, stream: Exec, began: float) -> bool:
        """Old, and silent for so long that it serves no call."""
        now = time.monotonic()
        return now - began > _LONGEST_WARM and now - stream.last_write > self._longest_call

    def _pinned(self, scout: Started) -> str | None:
        """The image by its digest, so that moving the tag changes no cell."""
        pulled = str(status.container(scout.pod).get("imageID"))
        ours = self._settings.registry and pulled.startswith(f"{names.repository(self._settings)}@")
        return pulled if ours else None
