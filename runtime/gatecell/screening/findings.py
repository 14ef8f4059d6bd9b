"""What the detector reports."""

from enum import StrEnum
from typing import NamedTuple

from gatecell.framing import Stream

MOST_FINDINGS = 32
"""For each stream. The last of so many is `TOO_MANY`, and nothing after it is read."""


class Reason(StrEnum):
    OVERRIDE = "override"
    FORGED_ROLE = "forged_role"
    FORGED_TOOL_CALL = "forged_tool_call"
    DATA_REQUEST = "data_request"
    ORDER_TO_MODEL = "order_to_model"
    HIDDEN_UNICODE = "hidden_unicode"
    LOOK_ALIKE = "look_alike"
    SPACED_LETTERS = "spaced_letters"
    ENCODED = "encoded"
    TOO_MANY = "too_many"


class Finding(NamedTuple):
    """The bytes `start:end` of a stream read like instructions."""

    stream: Stream
    start: int
    end: int
    reason: Reason
