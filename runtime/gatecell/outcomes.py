"""How a call can end: the words that the gate, the store and the clients share."""

from enum import StrEnum


class Outcome(StrEnum):
    """The one answer that a call gets. Outcomes are data, never exceptions."""

    OK = "ok"
    FAILED = "failed"
    BLOCKED = "blocked"
    INVALID = "invalid"
    NEEDS_APPROVAL = "needs_approval"
    DENIED = "denied"
    OVER_BUDGET = "over_budget"
    LIMIT_EXCEEDED = "limit_exceeded"
    CANCELLED = "cancelled"
    INTERRUPTED = "interrupted"
    ERROR = "error"


ALLOWED = "allowed"
"""The outcome in the audit record of a call that may start."""


class Limit(StrEnum):
    """The cap that ended a `limit_exceeded` call."""

    TIME = "time"
    MEMORY = "memory"
    PIDS = "pids"
    DISK = "disk"
