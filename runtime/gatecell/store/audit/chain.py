"""Appends records to the chain, and defines the hashes that link them."""

import hashlib
import os
from collections.abc import Mapping
from enum import StrEnum
from typing import Any, NamedTuple

from pydantic_core import to_json
from sqlalchemy import bindparam, insert, select

from gatecell.store.tables import audit
from gatecell.store.transaction import Transaction

GENESIS = "0" * 64


class Kind(StrEnum):
    DECISION = "decision"
    """The gate allowed a call, refused it or asked for a person."""
    APPROVAL = "approval"
    """A person approved, modified or denied a call."""
    RESULT = "result"
    """A call that the gate had not refused ended."""
    EGRESS = "egress"
    """The broker passed or refused a request."""
    ALERT = "alert"
    """A budget was spent."""
    TAINT = "taint"
    """A run or caller was marked, or a person cleared the mark."""
    THROTTLE = "throttle"
    """Calls were turned away by a rate limit or by overload."""
    RUN = "run"
    """A run was opened, renewed, extended or charged, or a run or caller stopped or resumed."""
    KEY = "key"
    CONFIG = "config"
    CHECKPOINT = "checkpoint"
    ERASURE = "erasure"
    RETENTION = "retention"


class About(NamedTuple):
    """Whom and what a record concerns."""

    caller: str | None = None
    run: str | None = None
    call: str | None = None
    tool: str | None = None
    subject: str | None = None


_HEAD = (
    select(audit.c.seq, audit.c.hash)
    .where(audit.c.chain == bindparam("chain"))
    .order_by(audit.c.seq.desc())
    .limit(1)
)
_INSERT = insert(audit).values({c: bindparam(c.name) for c in audit.c if c.name != "id"}).inline()
_HEADER = ("chain", "seq", "kind", "caller", "run", "call", "tool", "outcome", "digest")


def head(tx: Transaction) -> tuple[int, str]:
    """The number and hash of the last record in this server's chain."""
    if tx.server not in tx.heads:
        last = tx.one(_HEAD, chain=tx.server)
        tx.heads[tx.server] = (last["seq"], last["hash"]) if last else (0, GENESIS)
    return tx.heads[tx.server]


def append(
    tx: Transaction, kind: Kind, about: About, outcome: str | None = None, /, **details: Any
) -> None:
    if about.subject:
        details["subject"] = about.subject
    seq, previous = head(tx)
    salt, payload = os.urandom(16).hex(), to_json(details).decode()
    record = {
        **about._asdict(),
        "chain": tx.server,
        "seq": seq + 1,
        "time": tx.now,
        "kind": kind.value,
        "outcome": outcome,
        "salt": salt,
        "payload": payload,
        "digest": payload_digest(salt, payload),
    }
    record["hash"] = link(previous, record)
    tx.execute(_INSERT, record)
    tx.heads[tx.server] = seq + 1, record["hash"]


def payload_digest(salt: str, payload: str) -> str:
    return hashlib.sha256((salt + payload).encode()).hexdigest()


def link(previous: str, record: Mapping[str, Any]) -> str:
    """A record's hash. Time goes in as whole microseconds, which have one spelling in JSON."""
    header = [previous, round(record["time"] * 1e6), *[record[name] for name in _HEADER]]
    return hashlib.sha256(to_json(header)).hexdigest()
