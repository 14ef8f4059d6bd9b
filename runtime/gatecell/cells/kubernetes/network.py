"""Tests that the NetworkPolicy is enforced, for as long as the server runs.

Two lookouts dial a listener of the server's. The sentry has a cell's labels and must be blocked.
That shows nothing unless the control, which differs only in its role, gets through.
"""

import asyncio
import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace

from gatecell.cells.backend import Broken, CellFailed, Spec
from gatecell.cells.kubernetes import pod, policies
from gatecell.cells.kubernetes.pods import Pods, Started
from gatecell.errors import GatecellError, Unavailable
from gatecell.guest import handover
from gatecell.units import MIB

_RETRY_AFTER = 2.0
_TIME_TO_ANSWER = 10.0
_TIME_TO_GET_THROUGH = 3.0


class Exposed(Unavailable):
    """Cells have a network."""


def lookout_spec(spec: Spec) -> Spec:
    return replace(spec, preload=(), cpus=0.5, memory=32 * MIB, pids=8, disk=MIB)


async def listen(address: tuple[str, int]) -> asyncio.Server:
    """It reads and says nothing, so servers on one machine can share the port."""
    try:
        return await asyncio.start_server(lambda _, peer: peer.close(), *address, reuse_port=True)
    except OSError as error:
        raise GatecellError(
            f"The server cannot listen on port {address[1]} of {address[0]}, where pods test the"
            f" NetworkPolicy: {error.strerror}. Set kubernetes.probe_address or probe_port."
        ) from None


class Lookout:
    """A pod that runs no tool, and dials when it is asked. One that ends is replaced."""

    def __init__(self, pods: Pods, role: str) -> None:
        self.labels: Mapping[str, str] = pods.labels(role)
        """With those that the cluster adds, once it has started."""
        self._pods = pods
        self._role = role
        self._started: Started | None = None
        self._settled = 0.0
        self._turn = asyncio.Lock()

    async def reaches(self, spec: Spec, *, expected: bool, patience: float) -> bool:
        """Tries until it is as `expected`. A new pod gets longer, for its policy to arrive."""
        deadline = time.monotonic() + patience
        while (reached := await self.ask(spec, handover.DIAL)) != expected:
            if time.monotonic() >= max(deadline, self._settled):
                break
            await asyncio.sleep(0.1)
        self._settled = 0.0
        return reached

    async def ask(self, spec: Spec, request: bytes) -> bool:
        async with self._turn:
            with suppress(Broken, TimeoutError):
                return await self._ask(spec, request)
            try:
                return await self._ask(spec, request)
            except (Broken, TimeoutError):
                raise CellFailed(f"the {self._role} pod does not answer") from None

    async def _ask(self, spec: Spec, request: bytes) -> bool:
        if self._started and self._started.stream.closed:
            ended, self._started = self._started, None
            await self._pods.remove(ended.name, wait=False)
        if not self._started:
            self._started = await self._pods.start(lookout_spec(spec), self._role, None)
            self._settled = time.monotonic() + handover.POLICY_DELAY
            self.labels = self._started.pod["metadata"]["labels"]
        stream = self._started.stream
        try:
            async with asyncio.timeout(_TIME_TO_ANSWER):
                stream.write(request)
                return await stream.read() == handover.REACHED
        except BaseException:
            stream.close()  # A late answer would be taken for the next.
            raise


class Network:
    def __init__(self, pods: Pods, namespace: str) -> None:
        self.sentry, self.control = Lookout(pods, pod.CELL), Lookout(pods, pod.CONTROL)
        self.spec: Spec | None = None
        """What lookouts start from. Until there is one, only the written policies are checked."""
        self._pods = pods
        self._namespace = namespace

    async def ask_control(self, request: bytes) -> bool:
        assert self.spec, "a profile comes first"
        return await self.control.ask(self.spec, request)

    async def check(self) -> None:
        if fault := policies.fault(await self._pods.api.policies(), self.sentry.labels):
            raise Exposed(f"In the namespace {self._namespace}, {fault}.", _RETRY_AFTER)
        if not self.spec:
            return
        listener = "port {1} of {0}".format(*self._pods.listener)
        # The sentry dials last. Until the control is through, it may be blocked for any reason.
        through, started = await asyncio.gather(
            self.control.reaches(self.spec, expected=True, patience=_TIME_TO_GET_THROUGH),
            self.sentry.ask(self.spec, handover.NOTHING),
            return_exceptions=True,
        )
        try:
            if isinstance(started, BaseException):
                raise started
            if await self.sentry.reaches(self.spec, expected=False, patience=0):
                raise Exposed(
                    f"The cluster accepts the NetworkPolicy in {self._namespace} but does not"
                    f" enforce it: a cell's pod reached this server on {listener}. Use a network"
                    " plugin that enforces NetworkPolicy.",
                    _RETRY_AFTER,
                )
            if isinstance(through, BaseException):
                raise through
        except CellFailed as failure:
            problem = f"The NetworkPolicy cannot be tested: {failure}."
            raise Unavailable(problem, _RETRY_AFTER) from None
        if not through:
            raise Unavailable(
                "The NetworkPolicy cannot be tested: the control pod does not reach this server on"
                f" {listener}, so it shows nothing that cells do not. Allow pods with the label"
                f" {pod.ROLE}={pod.CONTROL} that egress, or set kubernetes.probe_address.",
                _RETRY_AFTER,
            )
