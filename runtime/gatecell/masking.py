"""Replaces known byte strings in a stream, wherever the stream happens to be split."""

from collections.abc import Iterable

SHORTEST_FRAGMENT = 8
"""Beside a cut, a piece of a secret shorter than this is left alone: it may be ordinary text."""


class Masker:
    """Feed it chunks and pass on what it returns; the result does not depend on the chunking.

    A secret becomes `label`, or without one as many asterisks as it has bytes, which keeps a
    declared length true. Secrets that overlap are masked as one.
    """

    def __init__(self, secrets: Iterable[bytes], label: bytes | None = None) -> None:
        self._secrets = tuple({secret for secret in secrets if secret})
        self._label = label
        self._held = b""
        self._covered = 0  # How much of `_held` belongs to a secret whose start is already masked.
        self._after_cut = False

    def feed(self, chunk: bytes) -> bytes:
        """All that can be passed on now. Only an ending that starts a secret is held back."""
        data = self._held + chunk
        if self._after_cut and any(data in secret for secret in self._secrets):
            self._held = data
            return b""
        return self._release(data, self._unfinished_from(data))

    def cut(self) -> bytes:
        """Says that bytes are missing here, so a piece of a secret on either side is masked too."""
        held = self._held
        whole_piece = [(0, len(held))] if len(held) >= SHORTEST_FRAGMENT else []
        released = self._release(held, len(held), *whole_piece)
        self._after_cut = True
        return released

    def finish(self) -> bytes:
        """What was held back, at the stream's true end."""
        return self.cut() if self._after_cut else self._release(self._held, len(self._held))

    def _unfinished_from(self, data: bytes) -> int:
        earliest = len(data)
        for secret in self._secrets:
            start = data.find(secret[0], max(0, len(data) - len(secret) + 1), earliest)
            while start >= 0 and not secret.startswith(data[start:]):
                start = data.find(secret[0], start + 1, earliest)
            if start >= 0:
                earliest = start
        return earliest

    def _spans(self, data: bytes) -> Iterable[tuple[int, int]]:
        for secret in self._secrets:
            start = data.find(secret)
            while start >= 0:
                yield start, start + len(secret)
                start = data.find(secret, start + 1)
            if self._after_cut:
                sizes = range(SHORTEST_FRAGMENT, len(secret))
                yield from ((0, size) for size in sizes if data.startswith(secret[-size:]))

    def _release(self, data: bytes, until: int, *pieces: tuple[int, int]) -> bytes:
        """Masks and returns `data[:until]`, and holds the rest."""
        parts = []
        masked_to = self._covered
        if self._label is None:
            parts.append(b"*" * min(masked_to, until))
        for start, end in sorted([*self._spans(data), *pieces]):
            if start >= until:
                break
            if start >= masked_to:
                parts += [data[masked_to:start], self._label or b""]
            if self._label is None:
                parts.append(b"*" * (min(end, until) - max(start, masked_to)))
            masked_to = max(masked_to, end)
        parts.append(data[masked_to:until])
        self._held, self._covered = data[until:], max(0, masked_to - until)
        self._after_cut = False
        return b"".join(filter(None, parts))


class BlindMasker(Masker):
    """For secrets of one line, and a reader who must not learn them.

    If only endings that start a secret were held back, a reader who can have text echoed would see
    from the pieces whether a guess starts one, and so find it a byte at a time. This holds back
    the end of an unfinished line, whatever that says.
    """

    def _unfinished_from(self, data: bytes) -> int:
        earliest = max(0, len(data) + 1 - max(map(len, self._secrets), default=1))
        return max(earliest, data.rfind(b"\n", earliest) + 1)


def mask(data: bytes, secrets: Iterable[bytes], label: bytes | None = None) -> bytes:
    """Masks text that is all there."""
    masker = Masker(secrets, label)
    return masker.feed(data) + masker.finish()
