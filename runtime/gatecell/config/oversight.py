"""How people oversee calls: approvals, approvers, taint and the audit log."""

from pydantic import Field, HttpUrl

from gatecell.config.base import LocalPath, Name, Section
from gatecell.config.quantities import Duration
from gatecell.units import DAY, HOUR, MINUTE


class Webhook(Section):
    url: HttpUrl
    """Where each notification is posted."""
    secret: Name
    """The entry of `secrets:` that signs each notification."""


class Approvals(Section):
    timeout: Duration = HOUR
    """After this long, silence is a denial."""
    pending: int = Field(default=100, ge=1)
    """How many calls of one caller may wait for a person at once."""
    webhook: Webhook | None = None
    """Told of each call that begins to wait."""


class Approver(Section):
    """Limits the keys of one name. A list that is left out limits nothing."""

    callers: tuple[Name, ...] | None = None
    """Only these callers' calls."""
    tools: tuple[Name, ...] | None = None
    """Only calls of these tools."""

    def oversees(self, caller: str, tool: str | None = None) -> bool:
        return (self.callers is None or caller in self.callers) and (
            self.tools is None or tool in self.tools
        )


class Taint(Section):
    exempt: tuple[Name, ...] = ()
    """Tools that need no approval in a tainted run, although they have egress or a token."""


class Audit(Section):
    retain: Duration | None = None
    """How long audit records are kept; for ever by default."""
    retain_results: Duration = 30 * DAY
    """How long an ended call's output and idempotency key are kept."""
    checkpoint_every: Duration = 5 * MINUTE
    """How often the end of the chain is signed."""
    checkpoint_file: LocalPath | None = None
    """A file, best on another disk or machine, to which each checkpoint is appended."""
