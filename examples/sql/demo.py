"""Plays the queries of an analyst's agent, good and bad, against a real SQLite database."""

import sqlite3
import tempfile
from contextlib import closing
from pathlib import Path
from threading import Thread

import httpx
from service import Service

import gatecell
from gatecell.verifier import Verifier

HERE = Path(__file__).parent
QUERIES = [
    "SELECT name, sum(total) AS spent FROM customers JOIN orders ON customer_id = customers.id"
    " GROUP BY name ORDER BY spent DESC",
    "SELECT email FROM customers",
    "SELECT * FROM salaries",
    "DELETE FROM orders",
    "SELECT count(*) AS orders FROM orders",
]


def ask(client: gatecell.Client) -> None:
    for sql in QUERIES:
        result = client.execute("query", {"sql": sql})
        said = result.stdout or result.stderr or result.message
        print(f"{sql}\n  {result.outcome}: {said.strip()}")

    answer = httpx.post("http://127.0.0.1:8642/query", content=QUERIES[0], trust_env=False)
    print(f"Straight to the service, with no token\n  {answer.status_code}: {answer.text}")


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        database = Path(folder, "shop.db")
        with closing(sqlite3.connect(database)) as connection:
            connection.executescript((HERE / "shop.sql").read_text())
        with (
            gatecell.local(HERE / "gatecell.yaml") as client,
            Verifier(f"http://{client.http_address}", audience="sql") as verifier,
            Service(database, verifier) as service,
        ):
            Thread(target=service.serve_forever, daemon=True).start()
            ask(client)
            service.shutdown()


if __name__ == "__main__":
    main()
