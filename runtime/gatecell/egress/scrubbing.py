"""Takes secrets out of a response, which must first be made readable. No I/O."""

import zlib
from collections.abc import Collection, Iterator

import h11

from gatecell.egress.messages import FRAMING, Headers, end_to_end, values
from gatecell.egress.refusals import Reason, Refused
from gatecell.masking import BlindMasker, mask

ASK_READABLE: Headers = [(b"Accept-Encoding", b"identity")]
RANGES = {b"range", b"if-range", b"request-range"}
"""Dropped from the request: a secret could otherwise be fetched a few bytes at a time."""

_PIECE = 256 * 1024
_GZIP_OR_ZLIB = 32 + zlib.MAX_WBITS


def _unreadable(what: str) -> Refused:
    return Refused(
        Reason.UNREADABLE_RESPONSE, f"The response {what}, so it cannot be checked for secrets."
    )


class Scrubber:
    """Rewrites one response. With no secrets to look for, it leaves the body alone."""

    def __init__(self, response: h11.Response, secrets: Collection[bytes]) -> None:
        self._masker = BlindMasker(secrets)
        self._inflater = None
        self._inflating = False
        dropped = {b"gatecell-refusal"}  # An upstream may not speak for the broker.
        if secrets:
            dropped.add(b"accept-ranges")
            if response.status_code == 206:
                raise _unreadable("is only a part")
            codings = [c for c in values(response, b"content-encoding") if c != b"identity"]
            if codings in ([b"gzip"], [b"x-gzip"], [b"deflate"]):
                self._inflater = zlib.decompressobj(_GZIP_OR_ZLIB)
                dropped |= {b"content-encoding", b"content-md5", b"content-digest", *FRAMING}
            elif codings:
                raise _unreadable("has an encoding other than gzip or deflate")
        reason, headers = response.reason, end_to_end(response, dropped)
        if secrets:
            reason = mask(reason, secrets)
            headers = [
                (name, mask(value, secrets))
                for name, value in headers
                if not any(secret.lower() in name.lower() for secret in secrets)
            ]
        self._status, self._reason, self._headers = response.status_code, reason, headers

    @property
    def inflates(self) -> bool:
        return self._inflater is not None

    def head(self, last: bool) -> h11.Response:
        """`last` tells the tool that the connection will serve no other request."""
        headers = [*self._headers, (b"Connection", b"close")] if last else self._headers
        return h11.Response(status_code=self._status, reason=self._reason, headers=headers)

    def feed(self, chunk: bytes) -> Iterator[bytes]:
        """Yields pieces of bounded size, however far the chunk inflates."""
        if self._inflater is None:
            yield self._masker.feed(chunk)
            return
        piece = b""
        while chunk or (len(piece) == _PIECE and self._inflating):
            if self._inflater.eof:  # A gzip body may have several members.
                self._inflater = zlib.decompressobj(_GZIP_OR_ZLIB)
            try:
                piece = self._inflater.decompress(chunk, _PIECE)
            except zlib.error:
                raise _unreadable("is not compressed as it says") from None
            self._inflating = not self._inflater.eof
            chunk = (
                self._inflater.unconsumed_tail if self._inflating else self._inflater.unused_data
            )
            yield self._masker.feed(piece)

    def finish(self) -> bytes:
        if self._inflating:
            raise _unreadable("ends inside its compressed data")
        return self._masker.finish()
