"""Starts and removes cells on a Docker engine. docker-py blocks, so its calls run in threads."""

import asyncio
import secrets
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from typing import Any

import docker
import structlog

from gatecell.cells import engine, seccomp
from gatecell.cells.backend import CellFailed, Machine, Progress, Spec, Stream
from gatecell.cells.docker import events, gvisor, settings, strays
from gatecell.cells.docker.attach import Attachment
from gatecell.cells.docker.preparation import Preparation
from gatecell.config.profiles import Profile
from gatecell.errors import GatecellError

log = structlog.get_logger()

_THREADS = 64
_TIME_TO_LEAVE = 2
_TIME_TO_PING = 10
_RENEWAL_INTERVAL = 6 * 3600


class Docker:
    def __init__(self, owner: str) -> None:
        self._labels = {strays.OWNER: owner, strays.BOOT: secrets.token_hex(8)}
        self._threads = ThreadPoolExecutor(_THREADS, thread_name_prefix="gatecell-engine")
        self._client: docker.APIClient | None = None
        self._watchdog: strays.Watchdog | None = None
        self._preparation: Preparation | None = None
        self._renewal: asyncio.Task[None] | None = None
        # By name, which is known before the engine answers, so that a sweep spares new cells too.
        self._in_use: set[str] = set()
        self._names: dict[str, str] = {}

    @property
    def _api(self) -> docker.APIClient:
        assert self._client is not None, "connect comes first"
        return self._client

    async def connect(self) -> Machine:
        self._client = self._client or await self._call("connect", engine.connect)
        self._watchdog = self._watchdog or strays.Watchdog(self._labels[strays.BOOT])
        info = await self._call("describe itself", self._api.info)
        if missing := unenforceable(info):
            raise GatecellError(
                f"This Docker engine cannot enforce {', '.join(missing)}, so cells would not be"
                " contained. Use Docker Engine, and see the warnings of `docker info`. A rootless"
                " one needs cgroup v2 with the cpu, memory and pids controllers delegated."
            )
        return Machine(cpus=info["NCPU"], memory=info["MemTotal"])

    async def ping(self) -> None:
        api = self._api
        ask = partial(api.get, f"{api.base_url}/_ping", timeout=_TIME_TO_PING)
        # Docker Desktop answers with an error for an engine that is down or paused.
        await self._call("answer", lambda: ask().raise_for_status())

    async def prepare(self, profile: Profile, progress: Progress) -> Spec:
        preparation = self._preparation = self._preparation or Preparation(self._api, self._labels)
        self._renewal = self._renewal or asyncio.create_task(self._keep_images(preparation))

        def work() -> Spec:
            rules = seccomp.rules_for(profile)
            image = preparation.image(profile.image, profile.packages, progress)
            caps = profile.limits.model_dump(include={"cpus", "memory", "pids", "disk"})
            spec = Spec(image, profile.runtime, rules, profile.preload, **caps)
            if spec.runtime == "runsc":
                gvisor.check(preparation.errands, spec, progress)
            return spec

        return await self._call(f"prepare {profile.image}", work)

    async def start(self, spec: Spec) -> Stream:
        api = self._api
        name = f"gatecell-{secrets.token_hex(8)}"
        config = settings.container(spec, self._labels)
        self._in_use.add(name)
        creating = self._call(
            "create a cell", partial(api.create_container_from_config, config, name)
        )
        stream = None
        try:
            created = await asyncio.shield(creating)
            container: str = created["Id"]
            # The engine warns, and goes on, when it drops a limit.
            if dropped := [w for w in created.get("Warnings") or () if "discarded" in w.lower()]:
                raise engine.EngineError(" ".join(dropped))
            stream = await Attachment.open(container, api.api_version)
            stream.ran_out_of_memory = partial(self._ran_out_of_memory, container)
            await self._call("start a cell", lambda: api.start(container))
        except BaseException as error:
            if stream:
                stream.close()
            self._in_use.discard(name)
            with suppress(GatecellError):
                await creating
                await self._remove(name)
            if isinstance(error, engine.EngineError):
                raise CellFailed(str(error)) from error
            raise
        self._names[container] = name
        return stream

    async def destroy(self, container: str, *, leaving: bool) -> None:
        self._in_use.discard(self._names.pop(container))
        if leaving:
            # Killing costs the engine a process of its own, which this saves.
            with suppress(GatecellError):
                await self._call("wait for a cell", lambda: self._wait_until_gone(container))
                return
        await self._remove(container)

    async def sweep(self) -> None:
        await self._remove_all(strays.OWNER)

    async def close(self) -> None:
        if self._client is None:
            return
        self._in_use.clear()
        if self._renewal:
            self._renewal.cancel()
        try:
            await self._remove_all(strays.BOOT)
        except GatecellError as error:
            log.warning("cells may be left until the next start", reason=str(error))
        if self._watchdog:
            await asyncio.to_thread(self._watchdog.dismiss)
        self._threads.shutdown(wait=False)
        self._client.close()
        self._client = self._watchdog = self._preparation = self._renewal = None

    async def _keep_images(self, preparation: Preparation) -> None:
        while True:
            await asyncio.sleep(_RENEWAL_INTERVAL)
            with suppress(GatecellError):  # There are many more turns before one is removed.
                await self._call("tag an image", preparation.derived.renew)

    async def _ran_out_of_memory(self, container: str) -> bool:
        try:
            return await self._call(
                "tell of a cell", lambda: events.ran_out_of_memory(self._api, container)
            )
        except GatecellError:
            return False

    def _wait_until_gone(self, container: str) -> None:
        with suppress(docker.errors.NotFound):
            self._api.wait(container, condition="removed", timeout=_TIME_TO_LEAVE)

    async def _remove_all(self, label: str) -> None:
        found = await self._call(
            "list cells", lambda: strays.find(self._api, label, self._labels[label], self._in_use)
        )
        for failure in await asyncio.gather(*map(self._remove, found), return_exceptions=True):
            if isinstance(failure, engine.EngineError):
                log.error("a stray cell was not removed", reason=str(failure))
            elif failure:
                raise failure

    async def _remove(self, container: str) -> None:
        await self._call("remove a cell", lambda: strays.remove(self._api, container))

    def _call[T](self, doing: str, work: Callable[[], T]) -> asyncio.Future[T]:
        def translated() -> T:
            with engine.translated(doing):
                return work()

        return asyncio.get_running_loop().run_in_executor(self._threads, translated)


def unenforceable(info: Mapping[str, Any]) -> list[str]:
    """The walls that an engine with this `docker info` cannot put up."""
    options = info.get("SecurityOptions") or ()
    able = {
        "a memory limit": info.get("MemoryLimit"),
        "a limit on swap": info.get("SwapLimit"),
        "a CPU limit": info.get("CpuCfsQuota"),
        "a pids limit": info.get("PidsLimit"),
        "a seccomp profile": any("name=seccomp" in option for option in options),
        "limits that Podman's API does not take": "BuildahVersion" not in info,
    }
    return [wall for wall, enforced in able.items() if not enforced]
