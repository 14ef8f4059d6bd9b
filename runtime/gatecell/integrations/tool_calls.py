"""A model's tool call, as the request that stands for it however often it is sent."""

import hashlib
import json
import re
from collections.abc import Mapping
from typing import Any, NamedTuple, Self

_RANDOM = re.compile(r"[0-9A-Za-z]{20}|[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_LONGEST_ID = 200


class ToolCall(NamedTuple):
    tool: str
    arguments: Mapping[str, Any] | str
    run_id: str
    key: str

    @classmethod
    def of(
        cls, tool: str, arguments: Mapping[str, Any] | str, run_id: str, call_id: str, step: object
    ) -> Self:
        return cls(tool, arguments, run_id, key_for(tool, arguments, call_id, step))


def key_for(tool: str, arguments: object, call_id: str, step: object) -> str:
    """The provider's `call_id`, and a digest of what the id may not tell apart.

    Some providers count from `call_0` in every reply. For them `step` names the reply: it must
    be the same after a resume, and differ for the next one. A random id needs no such help, and
    so holds even where a front end has rebuilt the history.
    """
    if _RANDOM.search(call_id.replace(tool, " ")):
        step = None
    essence = json.dumps([call_id, step, tool, arguments], sort_keys=True, default=str)
    digest = hashlib.sha256(essence.encode()).hexdigest()[:32]
    return f"{call_id!a:.{_LONGEST_ID}} {digest}"
