"""Records as JSON Lines: flat for people and jq, with what `verify` needs under `proof`."""

import json
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

from pydantic_core import from_json, to_json

from gatecell.errors import GatecellError
from gatecell.store.audit.lines import numbered
from gatecell.store.audit.reading import Record

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_HEADER = ("chain", "seq", "kind", "outcome", "caller", "run", "call", "tool", "subject")
_PROOF = ("hash", "digest", "salt", "payload")
_MOST_BRACKETS = 100


def details(record: Record) -> dict[str, Any]:
    """The payload's fields; none if it was erased."""
    try:
        return {**from_json(record["payload"] or "{}")}
    except (ValueError, TypeError):
        raise GatecellError(
            f"Record {record['seq']} is damaged. Run `gatecell audit verify`."
        ) from None


def line(record: Record) -> bytes:
    """One record, without the line's end. Characters that a terminal acts on are escaped."""
    moment = _EPOCH + timedelta(microseconds=round(record["time"] * 1e6))
    flat = {"time": f"{moment.isoformat(timespec='microseconds')[:-6]}Z"}
    flat |= {name: record[name] for name in _HEADER}
    shown: dict[str, Any] = {**flat, **_readable(details(record)), **flat}
    if record["payload"] is None:
        shown["erased"] = True
    shown["proof"] = {name: record[name] for name in _PROOF}
    text = to_json(shown, inf_nan_mode="null")
    if text.isascii() or text.decode().isprintable():
        return text
    return json.dumps(from_json(text), separators=(",", ":")).encode()


def read(file: Path) -> Iterator[Record]:
    """The records of an export. `altered` marks one whose readable fields and proof disagree."""
    for number, text in numbered(file):
        try:
            yield _record(text)
        except (ValueError, TypeError, KeyError):
            problem = "not a record as `gatecell audit export` writes them"
            raise GatecellError(f"{file}:{number}: {problem}.") from None


def _record(text: bytes) -> Record:
    shown = from_json(text)
    proof = shown["proof"]
    record = {name: shown[name] for name in _HEADER} | {name: proof[name] for name in _PROOF}
    record["time"] = (datetime.fromisoformat(shown["time"]) - _EPOCH).total_seconds()
    try:
        expected = line(record)
        record["altered"] = expected != text and from_json(expected) != shown
    except GatecellError:
        record["altered"] = True
    return record


def _readable(fields: dict[str, Any]) -> dict[str, Any]:
    """`arguments` is always an object; what is cut or malformed becomes `arguments_text`."""
    text = fields.get("arguments")
    if not isinstance(text, str):
        return fields
    # Refused arguments may be nested too deep for whatever reads the line.
    deep = "arguments_cut" in fields and text.count("[") + text.count("{") > _MOST_BRACKETS
    try:
        fields["arguments"] = None if deep else from_json(text, allow_inf_nan=False)
    except ValueError:
        fields["arguments"] = None
    if not isinstance(fields["arguments"], dict):
        del fields["arguments"]
        fields["arguments_text"] = text
    return fields
