"""One call's account: what it has used of its caps, what was decided, and the audit of both."""

import asyncio
import re
from collections.abc import AsyncIterator, Awaitable, Callable, Collection
from contextlib import asynccontextmanager
from dataclasses import dataclass
from typing import Any

import structlog

from gatecell.config.egress import EgressLimits
from gatecell.egress.refusals import Reason, Refusal, Refused
from gatecell.masking import mask
from gatecell.units import format_size

Record = Callable[[dict[str, Any]], Awaitable[None]]

_log = structlog.get_logger()
_REFUSALS_KEPT = 20
_LONGEST_TEXT = 2048
_LONGEST_REQUEST_SHOWN = 200
# A tool may put its token anywhere in a request. Host names reach this in lower case.
_TOKEN = re.compile(r"eyJ[\w-]{8,120}\.eyJ[\w-]*\.?[\w-]*", re.ASCII | re.IGNORECASE)


@dataclass
class Attempt:
    """What is known so far of one request."""

    method: str = ""
    url: str = ""
    number: int | None = None
    address: str | None = None


class Allowance:
    """The bytes that may still move in one direction."""

    def __init__(self, cap: int, reason: Reason, verb: str) -> None:
        self._cap, self._reason, self._verb = cap, reason, verb
        self._used = 0

    def expect(self, size: int) -> None:
        if self._used + size > self._cap:
            cap = format_size(self._cap)
            raise Refused(self._reason, f"A call may {self._verb} at most {cap}.")

    def spend(self, size: int) -> None:
        try:
            self.expect(size)
        finally:
            self._used += size


class Ledger:
    def __init__(
        self, limits: EgressLimits, record: Record, secrets: Callable[[], Collection[bytes]]
    ) -> None:
        self.upload = Allowance(limits.upload, Reason.UPLOAD_LIMIT, "send")
        self.download = Allowance(limits.download, Reason.DOWNLOAD_LIMIT, "receive")
        self.refusals: list[Refusal] = []
        self.refused = self.sent = 0
        self._limits = limits
        self._record = record
        self._secrets = secrets
        self._attempts = self._connects = 0

    def admit(self, attempt: Attempt) -> None:
        """Counts a request against the cap."""
        self._number(attempt)
        if self._attempts > self._limits.requests:
            raise self._too_many()

    def admit_connect(self) -> None:
        """Bounds the handshakes of a tool that connects and never asks for anything."""
        self._connects += 1
        if self._connects > self._limits.requests + self._limits.connections:
            raise self._too_many()

    async def allow(self, attempt: Attempt, secret: str | None, tunnel: bool) -> None:
        """Returns once the decision is durable. The request counts as sent from then on."""
        if not await self._write(attempt, "allowed", secret=secret, tunnel=tunnel or None):
            raise Refused(Reason.NOT_RECORDED, "The audit log is unavailable: nothing was sent.")
        self.sent += 1

    async def refuse(self, attempt: Attempt, refused: Refused) -> Refusal:
        reason = refused.reason
        request = self._clean(f"{attempt.method} {attempt.url}".strip(), _LONGEST_REQUEST_SHOWN)
        refusal = Refusal(reason, request, self._clean(str(refused)))
        self.refused += 1
        if len(self.refusals) < _REFUSALS_KEPT and refusal not in self.refusals:
            self.refusals.append(refusal)
        attempt.address = refused.address or attempt.address
        # Only the first request past the cap is written down, or a tool could fill the log.
        if self._number(attempt) <= self._limits.requests + 1:
            decision = "refused" if reason.is_policy else "failed"
            await self._write(attempt, decision, reason=reason.value, message=refusal.message)
        return refusal

    @asynccontextmanager
    async def preparing(self, attempt: Attempt) -> AsyncIterator[None]:
        """Looking up and dialling can be seen outside, so they are recorded even if cut short."""
        try:
            yield
        except asyncio.CancelledError:
            await self._write(attempt, "failed", reason=Reason.ABANDONED.value)
            raise

    def _number(self, attempt: Attempt) -> int:
        if attempt.number is None:
            attempt.number = self._attempts = self._attempts + 1
        return attempt.number

    def _too_many(self) -> Refused:
        cap = self._limits.requests
        return Refused(Reason.REQUEST_LIMIT, f"A call may make at most {cap} requests.")

    async def _write(self, attempt: Attempt, decision: str, **details: object) -> bool:
        event = {
            "request": attempt.number,
            "decision": decision,
            "method": self._clean(attempt.method, 32),
            "url": self._clean(attempt.url),
            "address": attempt.address,
            **details,
        }
        # The end of the call must not cancel the store in the middle of a write.
        return await asyncio.shield(self._store({k: v for k, v in event.items() if v}))

    async def _store(self, event: dict[str, Any]) -> bool:
        try:
            await self._record(event)
        except Exception:
            _log.exception("egress decision not recorded", decision=event["decision"])
            return False
        return True

    def _clean(self, text: str, longest: int = _LONGEST_TEXT) -> str:
        """Printable ASCII of bounded length, with no secret or token."""
        masked = mask(text.encode("ascii", "backslashreplace"), self._secrets(), b"[secret]")
        text = re.sub(r"[^ -~]", "?", _TOKEN.sub("[token]", masked.decode()))
        return text if len(text) <= longest else text[: longest - 3] + "..."
