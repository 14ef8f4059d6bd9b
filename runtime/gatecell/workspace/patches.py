"""The difference between two snapshots, as a patch that `git apply` takes. Each step blocks."""

import base64
import difflib
import hashlib
import io
import re
import stat
import string
import zlib
from collections.abc import Iterable, Iterator, Sequence

from gatecell.units import MIB
from gatecell.workspace.blobs import CHUNK, BlobStore
from gatecell.workspace.tree import Entry, Tree, within

_LARGEST_TEXT = 4 * MIB
_MOST_COMPARISONS = 10_000**2
_CONTEXT = 3
_BINARY_LINE = 52
_LENGTHS = (string.ascii_uppercase + string.ascii_lowercase).encode()
_NEEDS_QUOTES = re.compile(rb'[^ -~]|["\\]')
_AHEAD = 256
_NO_BLOB = b"0" * 40


def patch(packs: BlobStore, base: Tree, tree: Tree, roots: Sequence[bytes]) -> Iterator[bytes]:
    pending = bytearray()
    paths = within(base.towards(tree), roots)
    for position, path in enumerate(paths):
        if position % _AHEAD == 0:
            ahead = paths[position : position + _AHEAD]
            packs.warm(e for side in (base, tree) for p in ahead if (e := side.entries.get(p)))
        if b".git" in path.lower().split(b"/"):
            continue
        old, new = (patchable(side.entries.get(path)) for side in (base, tree))
        # To git, a file that became a link was removed, and a link was added.
        changes_kind = old and new and old.is_link != new.is_link
        for sides in ((old, None), (None, new)) if changes_kind else ((old, new),):
            for piece in _of_path(packs, path, *sides):
                pending += piece
                while len(pending) >= CHUNK:
                    yield bytes(pending[:CHUNK])
                    del pending[:CHUNK]
    if pending:
        yield bytes(pending)


def text_diff(packs: BlobStore, old: Entry | None, new: Entry | None) -> bytes | None:
    """The hunks of one file alone. None for content that goes as binary."""
    before, after = _lines(packs, old), _lines(packs, new)
    return None if before is None or after is None else b"".join(_hunks(before, after))


def patchable(entry: Entry | None) -> Entry | None:
    return None if entry is None or entry.is_folder else entry


def _of_path(
    packs: BlobStore, path: bytes, old: Entry | None, new: Entry | None
) -> Iterator[bytes]:
    same_content = (old and old.substance[1]) == (new and new.substance[1])
    if same_content and _mode(old) == _mode(new):
        return
    a, b = _quoted(b"a/" + path), _quoted(b"b/" + path)
    yield b"diff --git %b %b\n" % (a, b)
    if not old:
        yield b"new file mode %b\n" % _mode(new)
    elif not new:
        yield b"deleted file mode %b\n" % _mode(old)
    elif _mode(old) != _mode(new):
        yield b"old mode %b\nnew mode %b\n" % (_mode(old), _mode(new))
    if same_content:
        return
    kept_mode = b" " + _mode(new) if _mode(old) == _mode(new) else b""
    yield b"index %b..%b%b\n" % (_blob_id(packs, old), _blob_id(packs, new), kept_mode)
    before, after = _lines(packs, old), _lines(packs, new)
    if before is None or after is None:
        yield b"GIT binary patch\nliteral %d\n" % (new.size if new else 0)
        yield from _literal(packs.read(new) if new else ())
    elif before or after:
        end = b"\t\n" if b" " in path else b"\n"
        yield b"--- " + (a + end if old else b"/dev/null\n")
        yield b"+++ " + (b + end if new else b"/dev/null\n")
        yield from _hunks(before, after)


def _mode(entry: Entry | None) -> bytes:
    if entry is None:
        return b""
    return b"120000" if entry.is_link else b"100755" if entry.mode & stat.S_IXUSR else b"100644"


def _quoted(name: bytes) -> bytes:
    escaped = _NEEDS_QUOTES.sub(lambda found: b"\\%03o" % found[0][0], name)
    return name if escaped == name else b'"%b"' % escaped


def _content(packs: BlobStore, entry: Entry) -> Iterable[bytes]:
    return [entry.target] if entry.is_link else packs.read(entry)


def _blob_id(packs: BlobStore, entry: Entry | None) -> bytes:
    if entry is None:
        return _NO_BLOB
    size = len(entry.target) if entry.is_link else entry.size
    blob = hashlib.sha1(b"blob %d\0" % size, usedforsecurity=False)
    for chunk in _content(packs, entry):
        blob.update(chunk)
    return blob.hexdigest().encode()


def _lines(packs: BlobStore, entry: Entry | None) -> list[bytes] | None:
    """None for content that goes as binary."""
    if entry and entry.size > _LARGEST_TEXT:
        return None
    content = b"".join(_content(packs, entry)) if entry else b""
    return None if b"\0" in content else io.BytesIO(content).readlines()


def _literal(content: Iterable[bytes]) -> Iterator[bytes]:
    compressor, pending = zlib.compressobj(1), b""
    for chunk in content:
        pending += compressor.compress(chunk)
        whole = len(pending) - len(pending) % _BINARY_LINE
        yield _in_base85(pending[:whole])
        pending = pending[whole:]
    yield _in_base85(pending + compressor.flush()) + b"\n"


def _in_base85(data: bytes) -> bytes:
    lines = (data[at : at + _BINARY_LINE] for at in range(0, len(data), _BINARY_LINE))
    return b"".join(
        b"%c%b\n" % (_LENGTHS[len(line) - 1], base64.b85encode(line, pad=True)) for line in lines
    )


class _Matcher(difflib.SequenceMatcher[bytes]):
    """Matching can take quadratic time, so it gets only the middle, and only up to a size."""

    def __init__(self, before: list[bytes], after: list[bytes]) -> None:
        head = _common(before, after)
        tail = _common(before[head:][::-1], after[head:][::-1])
        old, new = before[head : len(before) - tail], after[head : len(after) - tail]
        affordable = len(old) * len(new) <= _MOST_COMPARISONS
        super().__init__(None, old if affordable else [], new)
        self._blocks = [
            (0, 0, head),
            *((i + head, j + head, size) for i, j, size in super().get_matching_blocks()[:-1]),
            (len(before) - tail, len(after) - tail, tail),
        ]

    def get_matching_blocks(self) -> list[difflib.Match]:
        return [difflib.Match(*block) for block in self._blocks]


def _hunks(before: list[bytes], after: list[bytes]) -> Iterator[bytes]:
    for group in _Matcher(before, after).get_grouped_opcodes(_CONTEXT):
        first, last = group[0], group[-1]
        yield b"@@ -%b +%b @@\n" % (_span(first[1], last[2]), _span(first[3], last[4]))
        for tag, old_from, old_to, new_from, new_to in group:
            yield _marked(b" " if tag == "equal" else b"-", before[old_from:old_to])
            if tag != "equal":
                yield _marked(b"+", after[new_from:new_to])


def _common(one: list[bytes], other: list[bytes]) -> int:
    differing = (n for n, (a, b) in enumerate(zip(one, other, strict=False)) if a != b)
    return next(differing, min(len(one), len(other)))


def _span(start: int, end: int) -> bytes:
    return b"%d,%d" % (start + (end > start), end - start)


def _marked(mark: bytes, lines: list[bytes]) -> bytes:
    text = b"".join(mark + line for line in lines)
    return text if text[-1:] in (b"", b"\n") else text + b"\n\\ No newline at end of file\n"
