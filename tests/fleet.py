"""Several real servers that share one PostgreSQL database and one bucket."""

import tempfile
from contextlib import ExitStack
from pathlib import Path
from typing import Self

from tests.harness import Server, at_once
from tests.services.postgres import store_section


class Fleet:
    def __init__(self, settings: dict, database: str, bucket: dict, size=3, lease="6s", **options):
        self._cleanup = ExitStack()
        folder = Path(self._cleanup.enter_context(tempfile.TemporaryDirectory(prefix="gc-")))
        self.settings = settings | {"store": store_section(folder, database, bucket, lease=lease)}
        self.servers = [Server(self.settings, **options) for _ in range(size)]

    def __enter__(self) -> Self:
        try:
            at_once(self._cleanup.enter_context, self.servers)
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self._cleanup.close()

    def __iter__(self):
        return iter(self.servers)

    def __getitem__(self, position: int) -> Server:
        return self.servers[position]
