"""The server's egress proxy, made once for each config."""

from collections.abc import Container, Iterable, Mapping
from pathlib import Path

from gatecell.config.egress import EgressLimits, EgressRule, EgressSettings
from gatecell.config.secrets import Secret
from gatecell.egress.authority import Authority
from gatecell.egress.grants import Grant
from gatecell.egress.ledger import Record
from gatecell.egress.outside import Outside
from gatecell.egress.routes import Dialer, Resolver, system_resolver
from gatecell.egress.session import Session
from gatecell.egress.wire import Wire


class Broker:
    """Raises a Mistake, placed from the root of the file, for a secret or CA that is not there.

    `own_ports` is consulted at each dial, so ports may be added to it once they are bound.
    `rules` are those of all tools, and say which hosts may know which secrets.
    """

    def __init__(
        self,
        settings: EgressSettings,
        secrets: Mapping[str, Secret],
        state_dir: Path,
        own_ports: Container[int],
        resolver: Resolver = system_resolver,
        dialer: Dialer = Wire.dial,
        rules: Iterable[EgressRule] = (),
    ) -> None:
        self._outside = Outside(settings, secrets, rules, own_ports, resolver, dialer)
        self._authority = Authority(state_dir / "egress")

    def open(self, grant: Grant, limits: EgressLimits, record: Record) -> Session:
        """Does no I/O. `record` is awaited for each decision, before anything is sent."""
        return Session(self._outside, self._authority, grant, limits, record)

    def close(self) -> None:
        """Drops idle upstream connections. Open sessions carry on until their calls end."""
        self._outside.idle.close()
