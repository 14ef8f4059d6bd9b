"""Tells a chat channel of each call that waits for a person, signed as Standard Webhooks has it.

It only watches, as a reviewer would, so it can neither delay a call nor fail one.
"""

import asyncio
import base64
import hmac
import json
import re
import time
from typing import TYPE_CHECKING

import structlog

from gatecell.calls.oversight import Oversight
from gatecell.calls.parts import Parts
from gatecell.config.base import Mistake
from gatecell.config.root import Config
from gatecell.credentials.keys import Principal, Role
from gatecell.credentials.secrets import read
from gatecell.display import escape
from gatecell.errors import GatecellError
from gatecell.units import format_duration
from gatecell.v1.oversight_pb2 import Approval

if TYPE_CHECKING:
    import httpx

_log = structlog.get_logger()
_WATCHER = Principal("webhook", Role.ADMIN)
_PAUSES = (0, 1, 5, 30, 120)
"""Seconds before each attempt."""
_ATTEMPT_TIMEOUT = 10
_AT_ONCE = 4
_PASSING = (408, 425, 429)
_ENTITIES = str.maketrans({"&": "&amp;", "<": "&lt;", ">": "&gt;", "`": r"\u0060"})
_LINKING = re.compile(r"@|:(?=//)|(?<=\w)\.(?=[^\W\d])")


async def notify(parts: Parts, oversight: Oversight) -> None:
    """Runs until the server stops. A call that is settled is no longer announced."""
    if not parts.policy.config.approvals.webhook:
        return  # Watching reads all that waits at each change. This is called again after a reload.
    sender = _Sender(parts)
    sending: dict[str, asyncio.Task[None]] = {}
    try:
        async for event in oversight.watch(_WATCHER):
            if stale := sending.pop(event.settled or event.waiting.call_id, None):
                stale.cancel()
            if not event.settled and parts.policy.config.approvals.webhook:
                sending[event.waiting.call_id] = asyncio.create_task(sender.deliver(event.waiting))
    finally:
        for task in sending.values():
            task.cancel()
        await sender.close()


def signing_key(config: Config) -> bytes | None:
    """None if there is no webhook. Raises a Mistake if its secret cannot sign."""
    if not (webhook := config.approvals.webhook):
        return None
    place, secret = ("approvals", "webhook", "secret"), config.secrets[webhook.secret]
    if secret.oauth2:
        raise Mistake("an oauth2 secret cannot sign; name one with `env` or `file`", *place)
    value = read(secret)
    if not value.startswith("whsec_"):
        return value.encode()
    try:
        return base64.b64decode(value.removeprefix("whsec_"), validate=True)
    except ValueError:
        raise Mistake("what follows `whsec_` in this secret must be base64", *place) from None


class _Sender:
    def __init__(self, parts: Parts) -> None:
        self._parts = parts
        self._slots = asyncio.Semaphore(_AT_ONCE)
        self._client: asyncio.Task[httpx.AsyncClient] | None = None

    async def deliver(self, approval: Approval) -> None:
        body = _body(approval, self._parts.policy.config)
        # The same after a restart, so that a receiver can drop a repeat.
        message = f"msg_{approval.call_id}_{round(approval.asked * 1000)}"
        for pause in _PAUSES:
            await self._parts.leading.wait()
            await asyncio.sleep(pause)
            try:
                async with self._slots, asyncio.timeout(_ATTEMPT_TIMEOUT):
                    status = await self._post(message, body)
            except Exception as error:
                # A chat service's URL is a credential, and a library's message may quote it.
                cause = str(error) if isinstance(error, GatecellError) else type(error).__name__
                _log.warning("webhook attempt failed", call=approval.call_id, cause=cause)
                continue
            if status is None or 200 <= status < 300:
                return
            _log.warning("webhook attempt failed", call=approval.call_id, cause=f"HTTP {status}")
            if status < 500 and status not in _PASSING:
                break
        _log.error("webhook not delivered", call=approval.call_id)

    async def close(self) -> None:
        if self._client:
            await (await self._client).aclose()

    async def _post(self, message: str, body: bytes) -> int | None:
        """The receiver's status, or None if a reload has removed the webhook."""
        config = self._parts.policy.config
        webhook, key = config.approvals.webhook, signing_key(config)
        if webhook is None or key is None:
            return None
        self._client = self._client or asyncio.create_task(asyncio.to_thread(_new_client))
        client = await asyncio.shield(self._client)
        now = int(time.time())
        signature = hmac.digest(key, f"{message}.{now}.".encode() + body, "sha256")
        headers = {
            "content-type": "application/json",
            "webhook-id": message,
            "webhook-timestamp": str(now),
            "webhook-signature": f"v1,{base64.b64encode(signature).decode()}",
        }
        async with client.stream("POST", str(webhook.url), content=body, headers=headers) as answer:
            return answer.status_code


def _new_client() -> "httpx.AsyncClient":
    """Importing httpx and loading certificates would hold up calls if done on the event loop."""
    import httpx

    return httpx.AsyncClient(follow_redirects=False, timeout=None)


def _body(approval: Approval, config: Config) -> bytes:
    """The grant is left out, and at times the reason, as both may quote a sensitive argument."""
    tool = config.tools.get(approval.tool)
    reason = approval.reason if tool and not tool.sensitive else ""
    facts = {
        "Arguments": approval.preview,
        "Reason": reason,
        "Run": approval.run_id,
        "Subject": approval.subject,
    }
    lines = [
        f"{_inert(approval.caller)} asks to call {_inert(approval.tool)}.",
        *(f"{label}: {_inert(value)}" for label, value in facts.items() if value),
        f"Review within {format_duration(round(approval.expires - approval.asked))}:"
        f" `gatecell approvals show {approval.call_id}`",
    ]
    shown = ("call_id", "caller", "run_id", "subject", "tool", "preview", "asked", "expires")
    payload = {
        "type": "approval.waiting",
        "timestamp": time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(approval.asked)),
        "text": "\n".join(lines),
        "data": {name: getattr(approval, name) for name in shown} | {"reason": reason},
    }
    return json.dumps(payload).encode()


def _inert(text: str) -> str:
    """A code span that cannot be closed early. Chat links bare addresses even there."""
    quoted = _LINKING.sub(r"[\g<0>]", escape(text)).translate(_ENTITIES)
    return f"`{quoted}`"
