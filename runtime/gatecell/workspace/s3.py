"""The requests that are made of an S3-compatible store. Everything here blocks."""

import os
import re
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from datetime import timedelta
from functools import lru_cache
from typing import IO, TYPE_CHECKING, Any

import structlog

from gatecell import pem
from gatecell.config.base import Mistake
from gatecell.config.blobs import AccessKey, Blobs
from gatecell.credentials.secrets import SecretUnavailable, read
from gatecell.errors import Unavailable
from gatecell.units import MIB
from gatecell.workspace.blobs import Gone

if TYPE_CHECKING:
    from obstore.store import S3Store

_log = structlog.get_logger()
_SMALLEST_PART, _MOST_PARTS = 5 * MIB, 10_000  # The protocol's limits.
_PARTS_AT_ONCE = 4
_IN_PARTS = threading.Semaphore(4)
"""An object that goes in parts holds several of them in memory meanwhile."""
_CONNECT, _PATIENCE, _REQUEST = (timedelta(seconds=seconds) for seconds in (3, 10, 60))
_MISSING = ("NoSuchKey", "InvalidRange")


class BucketError(Unavailable):
    def __init__(self, cause: str) -> None:
        super().__init__(f"The store for files cannot be used at the moment ({cause}).", 5.0)
        self.cause = cause


class S3:
    def __init__(self, settings: Blobs) -> None:
        try:
            from obstore.exceptions import BaseError
        except ImportError:
            problem = "a bucket needs a library: pip install 'gatecell[s3]'"
            raise Mistake(problem, "store", "blobs") from None
        self._settings, self._failure = settings, BaseError

    def put(self, name: str, content: bytes | IO[bytes]) -> None:
        size = len(content) if isinstance(content, bytes) else os.fstat(content.fileno()).st_size
        part = max(_SMALLEST_PART, size // _MOST_PARTS + 1)
        with _IN_PARTS if size > part else nullcontext(), self._asking(name) as client:
            client.put(name, content, chunk_size=part, max_concurrency=_PARTS_AT_ONCE)

    def get(self, name: str, start: int, size: int) -> memoryview:
        """Raises Gone unless all of that range is there."""
        with self._asking(name) as client:
            content = client.get_range(name, start=start, length=size)
        if len(content) != size:
            raise gone(name, "it is shorter than its record says")
        return memoryview(content)

    def text(self, name: str) -> str:
        with self._asking(name) as client:
            return bytes(client.get(name).bytes()).decode(errors="replace")

    def size(self, name: str) -> int:
        """0 for an object that is missing."""
        # An answer to HEAD has no body, and would not tell a missing bucket from a missing object.
        with self._asking(name) as client:
            try:
                answer = client.get(name, options={"range": (0, 1)})
            except (self._failure, OSError) as error:
                if _cause(error) not in _MISSING:
                    raise
                return 0
            size = answer.meta["size"]
            answer.bytes()  # Or its connection could not be used again.
        return size

    def delete(self, names: Sequence[str]) -> None:
        if names:
            with self._asking(names[0]) as client:
                client.delete(names)

    @contextmanager
    def _asking(self, name: str) -> Iterator["S3Store"]:
        settings = self._settings
        try:
            # Read each time, so that a rotated key is used at once.
            key = settings.credentials
            pair = (read(key.id), read(key.secret)) if isinstance(key, AccessKey) else None
            yield _client(settings, pair)
        except SecretUnavailable as error:
            _log.error("the bucket's key cannot be read", cause=str(error))
            raise BucketError("its key cannot be read") from error
        except (self._failure, OSError) as error:
            if (cause := _cause(error)) in _MISSING:
                raise gone(name, cause) from None
            _log.error("the bucket cannot be used", bucket=settings.bucket, cause=cause)
            raise BucketError(cause) from None


def gone(name: str, cause: str) -> Gone:
    _log.error("a pack cannot be read", pack=name, cause=cause)
    return Gone("The content of a file is gone from the server's bucket.")


def _cause(error: Exception) -> str:
    """The store's own words are left out: they can quote the signed request, keys and all."""
    text = str(error)
    if found := re.search(r"<Code>(\w{1,64})</Code>", text):
        return found[1]
    if found := re.search(r"status code: (\d{3})", text):
        return f"HTTP status {found[1]}"
    if "certificate" in text.lower():
        return "its certificate is not trusted"
    return "no answer"


@lru_cache(maxsize=4)
def _client(settings: Blobs, key: tuple[str, str] | None) -> "S3Store":
    from obstore.store import S3Store

    given: dict[str, Any] = {"region": settings.region}
    options: Any = {"connect_timeout": _CONNECT, "timeout": _REQUEST}
    if key:
        given |= {"access_key_id": key[0], "secret_access_key": key[1]}
    if endpoint := settings.endpoint:
        # The second name would otherwise be taken from the environment, and win.
        given |= {"endpoint": endpoint, "aws_endpoint_url_s3": endpoint}
        options["allow_http"] = endpoint.lower().startswith("http:")
    if settings.ca_file:
        try:
            options["root_certificate"] = pem.read(settings.ca_file)
        except OSError as error:
            raise BucketError(f"its ca_file cannot be read: {error.strerror}") from None
    return S3Store(
        settings.bucket,
        prefix=settings.prefix,
        client_options=options,
        retry_config={"max_retries": 4, "retry_timeout": _PATIENCE},
        **given,
    )
