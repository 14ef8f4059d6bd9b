"""Answers queries for whoever has a live call token, with no more rights than its scopes.

It trusts nothing that the gate did: the database itself refuses whatever the scopes do not name.
"""

import json
import sqlite3
import time
from collections.abc import Set
from contextlib import closing
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from gatecell.verifier import Rejected, Verifier

LONGEST_QUERY = 32 * 1024
LONGEST_VALUE = 64 * 1024
MOST_COLUMNS = 50
MOST_ROWS = 100
SECONDS = 2.0


def select(database: Path, sql: str, scopes: Set[str]) -> dict:
    """A scope is `read:TABLE` or `read:TABLE.COLUMN`. Raises sqlite3.Error."""

    def authorize(action: int, table: str | None, column: str | None, *_: object) -> int:
        if action != sqlite3.SQLITE_READ:
            allowed = action in (sqlite3.SQLITE_SELECT, sqlite3.SQLITE_FUNCTION)
        elif column:
            allowed = f"read:{table}" in scopes or f"read:{table}.{column}" in scopes
        else:  # Counting rows reads no column.
            allowed = any(scope.partition(".")[0] == f"read:{table}" for scope in scopes)
        return sqlite3.SQLITE_OK if allowed else sqlite3.SQLITE_DENY

    deadline = time.monotonic() + SECONDS
    with closing(sqlite3.connect(f"{database.resolve().as_uri()}?mode=ro", uri=True)) as connection:
        connection.set_authorizer(authorize)
        connection.set_progress_handler(lambda: time.monotonic() > deadline, 1000)
        connection.setlimit(sqlite3.SQLITE_LIMIT_LENGTH, LONGEST_VALUE)
        connection.setlimit(sqlite3.SQLITE_LIMIT_COLUMN, MOST_COLUMNS)
        cursor = connection.execute(sql)
        columns = [column[0] for column in cursor.description or ()]
        return {"columns": columns, "rows": cursor.fetchmany(MOST_ROWS)}


class Service(ThreadingHTTPServer):
    def __init__(self, database: Path, verifier: Verifier) -> None:
        super().__init__(("127.0.0.1", 8642), Request)
        self.database, self.verifier = database, verifier


class Request(BaseHTTPRequestHandler):
    server: Service
    timeout = 10

    def do_POST(self) -> None:
        status, answer = self.answer()
        self.send_response_only(status)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(answer, default=bytes.hex).encode())

    def answer(self) -> tuple[int, dict]:
        length = self.headers.get("Content-Length", "")
        if not length.isdecimal() or int(length) > LONGEST_QUERY:
            return 400, {"error": f"Send a query of at most {LONGEST_QUERY} bytes."}
        sql = self.rfile.read(int(length))
        try:
            claims = self.server.verifier.verify(self.headers["Authorization"])
            return 200, select(self.server.database, sql.decode(), claims.scopes)
        except Rejected as error:
            return error.status, {"error": str(error)}
        except (sqlite3.Error, UnicodeError) as error:
            return 400, {"error": str(error)}
