"""Sends a stream of events that holds only its answer as plain JSON, as the protocol allows.

The SDK does that only under the newest revision. A client drops a stream once it has the answer,
and so would pay for a new connection with every call.
"""

import re

from starlette.datastructures import MutableHeaders
from starlette.types import Message, Send

_ANSWER = re.compile(
    rb'event: message\r\ndata: (\{"jsonrpc":"2\.0","id":(?:\d+|"[^"\\]*"),"result":.*)\r\n\r\n'
)


def plain_if_prompt(send: Send) -> Send:
    """For a POST. Progress, or the SDK's keep-alive, comes first in a long call, which streams."""
    held: Message | None = None
    answered = False

    async def sending(message: Message) -> None:
        nonlocal held, answered
        if answered:
            return
        if message["type"] == "http.response.start":
            if MutableHeaders(scope=message).get("content-type", "").startswith("text/event-"):
                held = message
                return
        elif held:
            start, held = held, None
            if answer := _ANSWER.fullmatch(message.get("body", b"")):
                answered, message = True, {"type": "http.response.body", "body": answer[1]}
                MutableHeaders(scope=start).update(
                    {"content-type": "application/json", "content-length": str(len(answer[1]))}
                )
            await send(start)
        await send(message)

    return sending
