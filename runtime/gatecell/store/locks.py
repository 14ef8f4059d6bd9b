"""The locks under which servers write to a shared store.

A write names what it touches, and waits only for others that name the same. One that names nothing
only appends to its server's audit chain. One that does not say runs alone.
"""

Locks = tuple[str, ...] | None
OWN_CHAIN: Locks = ()
ENDED_CALLS: Locks = ("ended calls",)
"""For removing them. Nothing else changes a call that has ended."""


def caller_lock(caller: str) -> str:
    """Covers a caller's budgets and rates, and its runs, calls, approvals and workspaces."""
    return f"caller {caller}"


def tool_lock(tool: str) -> str:
    """Covers the rate that all of a tool's callers share."""
    return f"tool {tool}"
