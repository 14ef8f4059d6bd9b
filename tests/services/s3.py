"""A real S3-compatible server for tests. `scripts/s3-server` installs it."""

import os
import socket
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import closing
from http.client import HTTPConnection, HTTPException
from pathlib import Path
from typing import Self

import pytest
from obstore.store import S3Store

_PROGRAM = Path(__file__).parents[2] / ".tools/s3/bin/minio"


class S3Server:
    def __init__(self, host: str = "127.0.0.1") -> None:
        self._folder = tempfile.TemporaryDirectory(prefix="gc-s3-")
        self.folder = Path(self._folder.name)
        with socket.create_server((host, 0)) as probe:
            self._address = f"{host}:{probe.getsockname()[1]}"
        self.endpoint = f"http://{self._address}"
        self.key_id, self.secret = os.urandom(8).hex(), os.urandom(16).hex()
        (self.folder / "id").write_text(self.key_id)
        (self.folder / "secret").write_text(self.secret)

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()
        self._folder.cleanup()

    def start(self) -> None:
        assert _PROGRAM.exists(), "run scripts/s3-server first"
        env = {
            "HOME": str(self.folder),
            "MINIO_ROOT_USER": self.key_id,
            "MINIO_ROOT_PASSWORD": self.secret,
            "MINIO_BROWSER": "off",
            "MINIO_UPDATE": "off",
            "MINIO_CI_CD": "on",  # Sets less memory aside.
        }
        log = self.folder / "log"
        with log.open("a") as output:
            self._process = subprocess.Popen(
                [_PROGRAM, "server", "--address", self._address, self.folder / "data"],
                env=env,
                stdout=output,
                stderr=output,
            )
        deadline = time.monotonic() + 60
        while not self._is_ready():
            if self._process.poll() is not None or time.monotonic() > deadline:
                self.stop()
                raise AssertionError(log.read_text())
            time.sleep(0.05)

    def stop(self) -> None:
        self._process.kill()
        self._process.wait()

    def bucket(self) -> dict:
        """The `store.blobs` section for a new, empty bucket."""
        name = f"bucket-{os.urandom(6).hex()}"
        (self.folder / "data" / name).mkdir()  # To MinIO, each folder of its drive is a bucket.
        credentials = {part: {"file": str(self.folder / part)} for part in ("id", "secret")}
        return {"bucket": name, "endpoint": self.endpoint, "credentials": credentials}

    def _is_ready(self) -> bool:
        try:
            with closing(HTTPConnection(self._address, timeout=5)) as connection:
                connection.request("GET", "/minio/health/cluster")
                return connection.getresponse().status == 200
        except (OSError, HTTPException):
            return False


def client_for(bucket: dict) -> S3Store:
    """Reaches a `store.blobs` section's objects without going through gatecell."""
    key_id, secret = (Path(bucket["credentials"][x]["file"]).read_text() for x in ("id", "secret"))
    return S3Store(
        bucket["bucket"],
        endpoint=bucket["endpoint"],
        access_key_id=key_id,
        secret_access_key=secret,
        client_options={"allow_http": True},
    )


def objects_in(bucket: dict) -> dict[str, int]:
    """Names and sizes."""
    return {found["path"]: found["size"] for found in client_for(bucket).list().collect()}


@pytest.fixture(scope="session")
def s3() -> Iterator[S3Server]:
    with S3Server() as server:
        yield server


@pytest.fixture
def bucket(s3: S3Server) -> dict:
    return s3.bucket()
