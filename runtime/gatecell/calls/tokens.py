"""A call's token: active while its tool runs, and masked in all that the tool writes."""

import dataclasses
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from gatecell.cells import Ending
from gatecell.cells.capture import CUT
from gatecell.cells.cell import OnOutput
from gatecell.credentials.tokens import Issuer
from gatecell.gate.decision import Passed
from gatecell.masking import Masker
from gatecell.store import calls, servers
from gatecell.store.calls import CallRow, State
from gatecell.store.database import Store, StoreError
from gatecell.store.locks import caller_lock
from gatecell.store.transaction import Transaction

_LABEL = b"[token]"


async def revoke(store: Store, row: CallRow) -> None:
    """Tells the other servers that the tool has ended. Failing that, the call's end does."""
    if store.shared:
        with suppress(StoreError):
            await store.write(lambda tx: calls.revoke_token(tx, row.id), [caller_lock(row.caller)])


async def introspect(store: Store, token: str, runs_here: Callable[[str], bool]) -> dict[str, Any]:
    def work(tx: Transaction) -> dict[str, Any]:
        return Issuer.of(tx).introspect(
            token, lambda call: runs_here(call) or _runs_elsewhere(tx, call)
        )

    return await store.read(work)


async def key_set(store: Store) -> dict[str, Any]:
    return await store.read(lambda tx: Issuer.of(tx).jwks())


def _runs_elsewhere(tx: Transaction, call: str) -> bool:
    if (row := calls.get(tx, call)) is None:
        return False
    running = row.state == State.RUNNING and not (row.revoked or row.stopping)
    return running and row.server in {seat.id for seat in servers.alive(tx)} - {tx.server}


class CallToken:
    def __init__(self, text: str) -> None:
        self.text = text
        self._live = {stream: self._masker() for stream in (1, 2)}

    @classmethod
    async def mint(cls, store: Store, row: CallRow, passed: Passed, audience: str) -> "CallToken":
        deadline = time.time() + passed.limits.timeout

        def sign(issuer: Issuer) -> str:
            return issuer.mint(
                row.caller, row.run, row.id, row.subject, audience, passed.scopes, deadline
            )

        def without_a_write(tx: Transaction) -> str | None:
            issuer = Issuer.of(tx)
            return sign(issuer) if issuer.is_reserved_until(deadline) else None

        text = await store.read(without_a_write)
        return cls(text or await store.write(lambda tx: sign(Issuer.of(tx))))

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
