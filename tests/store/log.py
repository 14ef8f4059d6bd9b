"""A store with a log in it, and the hands of someone who can write its database."""

import sqlite3
from contextlib import closing
from pathlib import Path

import psycopg

from gatecell.config.store import StoreSettings
from gatecell.credentials import checkpoints as signing
from gatecell.store import calls, runs
from gatecell.store.audit import chain, reading, seals, verification
from gatecell.store.database import Store


class Log:
    def __init__(self, state: Path, settings: StoreSettings | None = None) -> None:
        self.state, self.store = state, Store(state, settings)

    def close(self) -> None:
        self.store.close()

    async def add(self, count=1, run="r1", subject=None, outcome="allowed", at=None, **details):
        def work(tx):
            tx.now = at or tx.now
            if run:
                runs.put_run(tx, "agent", run, subject, f'{{"subject": "{subject}"}}')
            for number in range(count):
                about = chain.About("agent", run, f"c{number}", "pay", subject)
                facts = {"arguments": f'{{"amount":{number}}}'} | details
                chain.append(tx, chain.Kind.DECISION, about, outcome, **facts)

        await self.store.write(work)

    async def add_call(self, call: str, run="r1", ended: float | None = 1.0, result=b""):
        state = calls.State.ENDED if ended else calls.State.RUNNING
        row = calls.CallRow(call, "agent", run, None, "pay", state, "s", "", ended=ended)
        row.result = result
        await self.store.write(lambda tx: calls.add(tx, row))

    async def checkpoint(self) -> seals.Seal:
        return (await self.store.write(signing.sign))[0]

    def keys(self) -> list[str]:
        with self.store.reading() as tx:
            return signing.public_keys(tx)

    def records(self, **only) -> list[dict]:
        return list(reading.records(self.store, reading.Filter(**only)))

    def verify(self, *checkpoints: seals.Seal) -> verification.Report:
        return verification.verify(self.records(), self.keys(), checkpoints)

    def sql(self, statement: str, *values: object) -> list[tuple]:
        if self.store.postgres:
            with psycopg.connect(**self.store.postgres.parameters) as database:
                cursor = database.execute(statement.replace("?", "%s"), values or None)
                return cursor.fetchall() if cursor.description else []
        with closing(sqlite3.connect(self.state / "gatecell.db")) as database, database:
            return database.execute(statement, values).fetchall()

    def recompute(self) -> None:
        previous = chain.GENESIS
        for record in self.records():
            record["digest"] = chain.payload_digest(record["salt"], record["payload"])
            previous = chain.link(previous, record)
            change = "UPDATE audit SET digest = ?, hash = ? WHERE id = ?"
            self.sql(change, record["digest"], previous, record["id"])

    def files_hold(self, text: str) -> bool:
        """Ask last: closing a descriptor of the database drops this process's locks on it."""
        if self.store.postgres:
            self.sql("CHECKPOINT")
            files = "SELECT pg_relation_filepath(oid) AS file FROM pg_class WHERE oid >= 16384"
            found = (
                f"SELECT 1 FROM ({files}) AS f WHERE position(? IN pg_read_binary_file(file)) > 0"
            )
            return bool(self.sql(found, text.encode()))
        return any(text.encode() in file.read_bytes() for file in self.state.glob("gatecell.db*"))
