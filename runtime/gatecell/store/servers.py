"""The seats of the servers that share a store, each held under a lease.

A seat names an audit chain. It is taken again once it is vacant, so there are only as many chains
as there ever were servers at one time.
"""

import secrets
from typing import NamedTuple

from sqlalchemy import Double, bindparam, delete, null, select, update

from gatecell.store.statements import Upsert
from gatecell.store.tables import servers, turns
from gatecell.store.transaction import Transaction


class Seat(NamedTuple):
    id: str
    name: str
    """Of the server's machine or pod."""
    version: str
    started: float
    ready: bool
    """False while it drains or its engine is down. Others then start its approved calls."""


_NOW = bindparam("now", type_=Double)
_HELD = servers.c.lease.is_not(None)
_ALIVE = (
    select(*(servers.c[name] for name in Seat._fields))
    .where(_HELD, servers.c.expires > _NOW)
    .order_by(servers.c.started)
)
_ALL = select(servers.c.id, servers.c.lease).order_by(servers.c.id)
_LAPSED = select(servers.c.id).where(_HELD, servers.c.expires <= _NOW)
_PUT = Upsert(servers)
_OURS = (servers.c.id == bindparam("seat")) & (servers.c.lease == bindparam("held"))
_RENEW = (
    update(servers)
    .where(_OURS, servers.c.expires > _NOW)
    .values(expires=bindparam("until"), ready=bindparam("is_ready"))
)
_GIVE_UP = update(servers).where(_OURS).values(expires=0)
_VACATE = (
    update(servers)
    .where(_HELD, servers.c.expires <= _NOW)
    .values(lease=null())
    .returning(servers.c.id)
)
_DROP_TURNS = delete(turns).where(turns.c.server == bindparam("seat"))


def alive(tx: Transaction) -> list[Seat]:
    """Oldest first. Empty on a store that is not shared."""
    return [Seat(*row) for row in tx.all(_ALIVE, now=tx.now)]


def chains(tx: Transaction) -> list[str]:
    """Every audit chain, the deployment's own first."""
    return list(dict.fromkeys([tx.site.deployment, *(seat for seat, _ in tx.all(_ALL))]))


def vacant(tx: Transaction) -> list[str]:
    """The chains that no server appends to."""
    held = {seat for seat, lease in tx.all(_ALL) if lease}
    return [seat for seat in chains(tx) if seat not in held]


def take(tx: Transaction, lease: str, seconds: float, name: str, version: str) -> str:
    seat = next(iter(vacant(tx)), secrets.token_hex(6))
    row = Seat(seat, name, version, tx.now, False)._asdict()
    tx.execute(_PUT, row | {"lease": lease, "expires": tx.now + seconds})
    return seat


def renew(tx: Transaction, seconds: float, ready: bool) -> bool:
    """False if the lease has lapsed."""
    values = {"now": tx.now, "until": tx.now + seconds, "is_ready": ready}
    return bool(tx.execute(_RENEW, _ours(tx) | values).rowcount)


def give_up(tx: Transaction) -> None:
    tx.execute(_GIVE_UP, _ours(tx))


def any_lapsed(tx: Transaction) -> bool:
    return bool(tx.one(_LAPSED, now=tx.now))


def vacate_lapsed(tx: Transaction) -> list[str]:
    """The seats whose servers are gone. Their places in the lines of runs go with them."""
    seats = [seat for (seat,) in tx.all(_VACATE, now=tx.now)]
    for seat in seats:
        tx.execute(_DROP_TURNS, {"seat": seat})
    return seats


def _ours(tx: Transaction) -> dict[str, object]:
    return {"seat": tx.server, "held": tx.site.lease}
