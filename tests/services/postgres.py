"""A real PostgreSQL for tests. `scripts/postgres-server` installs it."""

import os
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Self

import psycopg
import pytest

_PROGRAMS = Path(__file__).parents[2] / ".tools/postgres"
# PostgreSQL refuses to run as root.
_USER = {"user": 65534, "group": 65534, "extra_groups": []} if os.geteuid() == 0 else {}


class PostgresServer:
    def __init__(self, host: str = "127.0.0.1") -> None:
        self._folder = tempfile.TemporaryDirectory(prefix="gc-pg-")
        self.folder, self.host = Path(self._folder.name), host
        with socket.create_server((host, 0)) as probe:
            self.port = probe.getsockname()[1]
        self.password = os.urandom(12).hex()

    def __enter__(self) -> Self:
        assert _PROGRAMS.exists(), "run scripts/postgres-server first"
        (self.folder / "password").write_text(self.password)
        if _USER:
            shutil.chown(self.folder, _USER["user"])
        options = ["--username=gatecell", "--pwfile=password", "--auth=scram-sha-256", "--no-sync"]
        made = self._launch("initdb", *options, "--encoding=UTF8", "--locale=C", "data")
        assert made.wait() == 0, (self.folder / "log").read_text()
        with (self.folder / "data/pg_hba.conf").open("a") as rules:
            rules.write("host all all all scram-sha-256\n")
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()
        self._folder.cleanup()

    def start(self) -> None:
        place = ["-h", self.host, "-p", str(self.port), "-k", ""]
        self.process = self._launch("postgres", "-D", "data", *place)
        deadline = time.monotonic() + 60
        while True:
            try:
                return psycopg.connect(self.url("postgres")).close()
            except psycopg.OperationalError:
                running = self.process.poll() is None and time.monotonic() < deadline
                assert running, (self.folder / "log").read_text()
                time.sleep(0.05)

    def stop(self) -> None:
        """As a crash would: without a checkpoint."""
        self.process.send_signal(signal.SIGQUIT)
        self.process.wait()

    def url(self, database: str) -> str:
        return f"postgresql://gatecell:{self.password}@{self.host}:{self.port}/{database}"

    def database(self, options: str = "") -> str:
        """The URL of a new, empty database."""
        name = f"db_{os.urandom(6).hex()}"
        with psycopg.connect(self.url("postgres"), autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name} {options}")
        return self.url(name)

    def _launch(self, program: str, *words: str) -> subprocess.Popen:
        with (self.folder / "log").open("a") as log:
            command = [_PROGRAMS.resolve() / program, *words]
            return subprocess.Popen(command, cwd=self.folder, stdout=log, stderr=log, **_USER)


def store_section(folder: Path, url: str, blobs: dict | None = None, **more: object) -> dict:
    """`store:` for a database, with its secrets as files in `folder`."""
    files = {"postgres": url, "key": os.urandom(32).hex()}
    for name, text in files.items():
        (folder / name).write_text(text)
    unused = {
        "bucket": "unused",
        "credentials": {part: {"env": "UNUSED"} for part in ("id", "secret")},
    }
    sources = {name: {"file": str(folder / name)} for name in files}
    return sources | {"blobs": blobs or unused} | more


@pytest.fixture(scope="session")
def postgres() -> Iterator[PostgresServer]:
    with PostgresServer() as server:
        yield server


@pytest.fixture
def database(postgres: PostgresServer) -> str:
    return postgres.database()
