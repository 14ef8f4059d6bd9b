"""A call's token: made as its tool starts, and masked in all that the tool writes."""

import dataclasses
import time

from gatecell.cells import Ending
from gatecell.cells.capture import CUT
from gatecell.cells.cell import OnOutput
from gatecell.credentials.tokens import Issuer
from gatecell.gate.decision import Passed
from gatecell.masking import Masker
from gatecell.store.calls import CallRow

_LABEL = b"[token]"


class CallToken:
    def __init__(self, issuer: Issuer, row: CallRow, passed: Passed, audience: str) -> None:
        deadline = time.time() + passed.limits.timeout
        self.text = issuer.mint(
            row.caller, row.run, row.id, row.subject, audience, passed.scopes, deadline
        )
        self._live = {stream: self._masker() for stream in (1, 2)}

    def masking(self, on_output: OnOutput) -> OnOutput:
        def masked(stream: int, chunk: bytes) -> None:
            if safe := self._live[stream].feed(chunk):
                on_output(stream, safe)

        return masked

    def finish(self, ending: Ending, on_output: OnOutput | None) -> Ending:
        """Sends the live output that was held back, and masks what is kept."""
        for stream, masker in self._live.items():
            if on_output and (rest := masker.cut()):
                on_output(stream, rest)
        stdout, stderr = self._mask(ending.stdout), self._mask(ending.stderr)
        return dataclasses.replace(ending, stdout=stdout, stderr=stderr)

    def _mask(self, output: bytes) -> bytes:
        """A cut at the output limit, or the tool's death, may fall inside the token."""
        masker, masked = self._masker(), []
        for position, piece in enumerate(CUT.split(output)):
            masked.append(piece if position % 2 else masker.feed(piece) + masker.cut())
        return b"".join(masked)

    def _masker(self) -> Masker:
        return Masker([self.text.encode()], _LABEL)
