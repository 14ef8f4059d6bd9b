"""A back end, watched: what its engine says of each cell, and what crosses the cell's stream."""

from collections.abc import Callable, Mapping
from typing import Any

from gatecell.cells.backend import Spec, Stream
from gatecell.verify.witness import Witness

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


class Tapped:
    def __init__(self, witness: Witness, taps: dict[str, Tap], cues: Cues, owner: str) -> None:
        self._backend = witness.backend(owner)
        self._witness, self._taps, self._cues = witness, taps, cues

    def __getattr__(self, name: str) -> Any:
        return getattr(self._backend, name)

    async def start(self, spec: Spec) -> Stream:
        tap = Tap(await self._backend.start(spec), self._cues)
        self._taps[tap.id] = tap
        try:
            tap.view = await self._witness.view(tap.id) or {}
        except BaseException:
            tap.close()
            raise
        return tap
