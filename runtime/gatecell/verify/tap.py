"""The Docker back end, watched: what the engine says of each cell, and what crosses its stream."""

import asyncio
from collections.abc import Callable, Mapping
from typing import Any

import docker

from gatecell.cells import engine
from gatecell.cells.backend import Spec, Stream
from gatecell.cells.docker import Docker

Cues = dict[bytes, Callable[[str], bytes | None]]


class Tap:
    def __init__(self, stream: Stream, cues: Cues) -> None:
        self.id = stream.id
        self.view: Mapping[str, Any] = {}
        self.given = bytearray()
        self._stream = stream
        self._cues = cues

    async def read(self) -> bytes:
        data = await self._stream.read()
        # A probe is silent after its cue, so forged bytes start where a frame has ended.
        for cue in [cue for cue in self._cues if cue in data]:
            data += self._cues.pop(cue)(self.id) or b""
        return data

    def write(self, data: bytes) -> None:
        self.given += data
        self._stream.write(data)

    def close(self) -> None:
        self._stream.close()


class Tapped(Docker):
    def __init__(self, api: docker.APIClient, taps: dict[str, Tap], cues: Cues, owner: str) -> None:
        super().__init__(owner)
        self._witness, self._taps, self._cues = api, taps, cues

    async def start(self, spec: Spec) -> Stream:
        tap = Tap(await super().start(spec), self._cues)
        self._taps[tap.id] = tap
        try:
            view = await asyncio.to_thread(inspect, self._witness, tap.id)
        except BaseException:
            tap.close()
            raise
        tap.view = view or {}
        return tap


def inspect(api: docker.APIClient, container: str) -> Mapping[str, Any] | None:
    """None once the container is gone."""
    with engine.translated("describe a cell"):
        try:
            view: Mapping[str, Any] = api.inspect_container(container)
        except docker.errors.NotFound:
            return None
    return view
