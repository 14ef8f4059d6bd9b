"""What a server is made of."""

from dataclasses import dataclass, field

from gatecell.calls.board import Board
from gatecell.calls.loading import Loading
from gatecell.calls.reports import Reports
from gatecell.cells import Pool
from gatecell.credentials.tokens import Issuer
from gatecell.egress.broker import Broker
from gatecell.gate.policy import Policy
from gatecell.gate.rates import Rates
from gatecell.store.database import Store
from gatecell.workspace.keeper import Keeper


@dataclass
class Parts:
    store: Store
    pool: Pool
    issuer: Issuer
    policy: Policy
    """Replaced, with the broker, when the config is reloaded."""
    broker: Broker
    rates: Rates = field(default_factory=Rates)
    board: Board = field(default_factory=Board)

    def __post_init__(self) -> None:
        self.workspaces = Keeper(self.store, self.policy.config.store.blobs, self.board)
        self.loading = Loading(self.pool, self.workspaces.packs)
        self.reports = Reports(lambda: self.policy.config)
