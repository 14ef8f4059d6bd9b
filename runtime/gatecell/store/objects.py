"""What a bucket holds: a row for each pack and each run that names it, or did, or is about to.

A row that no snapshot stands behind is loose, and says since when.
"""

from collections.abc import Iterable, Iterator
from contextlib import closing

from sqlalchemy import BigInteger, Double, Text, bindparam, delete, insert, null, select, update

from gatecell.store.tables import objects, workspaces
from gatecell.store.transaction import Transaction

Listed = tuple[str, str, int]
"""Caller, run and pack."""

_CALLER, _RUN, _TO = (bindparam(name, type_=Text) for name in ("of", "id", "to"))
_OF_RUN = (objects.c.caller == _CALLER) & (objects.c.run == _RUN)
_OF_PACK = objects.c.pack == bindparam("number", type_=BigInteger)
_BEFORE = bindparam("before", type_=Double)
_IS_NAMED = objects.c.loose.is_(None)
_ADD, _STRIKE = insert(objects), delete(objects).where(_OF_RUN, _OF_PACK, ~_IS_NAMED)
_KEEP = update(objects).where(_OF_RUN, _OF_PACK).values(loose=null())
_LET_GO = update(objects).where(_OF_RUN, _IS_NAMED).values(loose=bindparam("now"))
_DISCARD = update(objects).where(_OF_RUN).values(loose=0)
_others = objects.alias("others")
_MAKE_WAY = delete(objects).where(
    objects.c.caller == _CALLER,
    objects.c.run == _TO,
    objects.c.pack.in_(
        select(_others.c.pack).where(
            _others.c.caller == _CALLER, _others.c.run == _RUN, _others.c.loose.is_(None)
        )
    ),
)
_SHARE = insert(objects).from_select(
    ["caller", "run", "pack"],
    select(objects.c.caller, _TO, objects.c.pack).where(_OF_RUN, _IS_NAMED),
)
_NAMED = select(objects.c.pack).where(_IS_NAMED)
_SAMPLE = _NAMED.order_by(objects.c.pack).limit(16)
_LOOSE = (
    select(objects.c.caller, objects.c.run, objects.c.pack)
    .where(objects.c.loose.is_not(None), objects.c.loose < _BEFORE)
    .order_by(objects.c.loose)
)
_NEEDED = select(objects.c.pack).where(_OF_PACK, _IS_NAMED | (objects.c.loose >= _BEFORE)).limit(1)
_LEFT = (
    select(workspaces.c.run)
    .where((workspaces.c.stored > 0) | (workspaces.c.inherited != ""))
    .where(
        ~select(objects.c.pack)
        .where(
            objects.c.caller == workspaces.c.caller, objects.c.run == workspaces.c.run, _IS_NAMED
        )
        .exists()
    )
    .limit(1)
)


def add(tx: Transaction, caller: str, run: str, pack: int, loose: float | None = None) -> None:
    tx.execute(_ADD, {"caller": caller, "run": run, "pack": pack, "loose": loose})


def keep(tx: Transaction, caller: str, run: str, pack: int) -> None:
    tx.execute(_KEEP, {"of": caller, "id": run, "number": pack})


def let_go(tx: Transaction, caller: str, run: str) -> None:
    tx.execute(_LET_GO, {"of": caller, "id": run, "now": tx.now})


def discard(tx: Transaction, caller: str, run: str) -> None:
    """Makes all of a run's rows due at once."""
    tx.execute(_DISCARD, {"of": caller, "id": run})


def share(tx: Transaction, caller: str, run: str, to: str) -> None:
    """An erased run of the same id may have left loose rows for the same packs."""
    for statement in (_MAKE_WAY, _SHARE):
        tx.execute(statement, {"of": caller, "id": run, "to": to})


def clear(tx: Transaction) -> None:
    tx.execute(delete(objects))


def named(tx: Transaction) -> set[int]:
    return {pack for (pack,) in tx.all(_NAMED)}


def sample(tx: Transaction) -> list[int]:
    """A few of the packs that are named, old and new alike, since their numbers are random."""
    return [pack for (pack,) in tx.all(_SAMPLE)]


def any_left(tx: Transaction) -> bool:
    """Whether some workspace has content that is not in a bucket."""
    return tx.one(_LEFT) is not None


def loose(tx: Transaction, before: float) -> Iterator[Listed]:
    """The rows that were loose already at that time, oldest first."""
    with closing(tx.execute(_LOOSE, {"before": before})) as rows:
        yield from ((caller, run, pack) for caller, run, pack in rows)


def is_needed(tx: Transaction, pack: int, before: float) -> bool:
    """Whether any run names the pack, or did so after that time."""
    return tx.one(_NEEDED, number=pack, before=before) is not None


def strike(rows: Iterable[Listed], tx: Transaction) -> None:
    for caller, run, pack in rows:
        tx.execute(_STRIKE, {"of": caller, "id": run, "number": pack})
