"""What a server is made of."""

import asyncio
from dataclasses import dataclass

from gatecell.calls.board import Board
from gatecell.calls.loading import Loading
from gatecell.calls.pacing import Pacing, SharedPacing
from gatecell.calls.reports import Reports
from gatecell.cells import Pool
from gatecell.egress.broker import Broker
from gatecell.gate.policy import Policy
from gatecell.store.database import Store
from gatecell.workspace.keeper import Keeper


@dataclass
class Parts:
    store: Store
    pool: Pool
    policy: Policy
    """Replaced, with the broker, when the config is reloaded."""
    broker: Broker

    def __post_init__(self) -> None:
        shared = self.store.postgres
        self.board = Board(shared.notices.send if shared else None)
        self.pacing = SharedPacing() if shared else Pacing()
        self.leading = asyncio.Event()
        """Set on one of the servers, for what is to be done once among them."""
        self.workspaces = Keeper(self.store, self.policy.config.store.blobs, self.board)
        self.loading = Loading(self.pool, self.workspaces.packs)
        self.reports = Reports(lambda: self.policy.config)

    @property
    def is_ready(self) -> bool:
        """Whether this server could start a call."""
        return not self.board.closing and self.store.site.is_held and self.pool.status().engine_up
