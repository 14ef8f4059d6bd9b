"""What a server is made of."""

from dataclasses import dataclass, field

from gatecell.calls.board import Board
from gatecell.cells import Pool
from gatecell.credentials.tokens import Issuer
from gatecell.egress.broker import Broker
from gatecell.gate.policy import Policy
from gatecell.gate.rates import Rates
from gatecell.store.database import Store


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
