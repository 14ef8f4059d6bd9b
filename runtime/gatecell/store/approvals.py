"""What a reviewer is shown and has agreed to. A row lives until its call starts or ends."""

from dataclasses import dataclass, fields

from sqlalchemy import bindparam, delete, func, insert, select

from gatecell.store.tables import approvals, calls
from gatecell.store.transaction import Transaction


@dataclass
class ApprovalRow:
    call: str
    expires: float
    binding: str
    shown: bytes
    """An `Approval` message, as it stands in lists."""
    arguments: str
    """Exact and unmasked, which is why the row is not kept."""
    limits: str
    reviewer: str | None = None
    modified: bool = False
    files: bytes | None = None
    """The call's input files, as an `ExecuteRequest` that holds nothing else."""


_THIS = approvals.c.call == bindparam("call")
_GET = select(*(approvals.c[field.name] for field in fields(ApprovalRow))).where(_THIS)
_INSERT = insert(approvals)
_DELETE = delete(approvals).where(_THIS)
_WAITING = select(approvals.c.shown).where(approvals.c.reviewer.is_(None)).order_by("call")
_EXPIRED = select(approvals.c.call).where(approvals.c.expires <= bindparam("now"))
_COUNT = select(func.count()).where(
    calls.c.caller == bindparam("caller"), calls.c.ended.is_(None), calls.c.state == "waiting"
)


def put(tx: Transaction, row: ApprovalRow) -> None:
    remove(tx, row.call)
    tx.execute(_INSERT, vars(row))


def get(tx: Transaction, call: str) -> ApprovalRow:
    return ApprovalRow(*tx.one(_GET, call=call))


def remove(tx: Transaction, call: str) -> None:
    tx.execute(_DELETE, {"call": call})


def waiting(tx: Transaction) -> list[bytes]:
    return [shown for (shown,) in tx.all(_WAITING)]


def count_waiting(tx: Transaction, caller: str) -> int:
    return int(tx.one(_COUNT, caller=caller)[0])


def expired(tx: Transaction) -> list[str]:
    return [call for (call,) in tx.all(_EXPIRED, now=tx.now)]
