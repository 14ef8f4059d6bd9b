"""What the operator reviews: the tools that wrapped servers list now, beside their pins."""

import difflib
import json
from collections.abc import Iterable, Mapping
from enum import StrEnum
from typing import NamedTuple

from gatecell.config.base import within
from gatecell.config.pins import Definition, Pin, Pins
from gatecell.config.root import Config
from gatecell.config.wrapped import Pick
from gatecell.errors import GatecellError
from gatecell.gate import pinning
from gatecell.gate.tool import CompiledTool


class State(StrEnum):
    ACCEPTED = "accepted"
    NEW = "new"
    CHANGED = "changed"
    FLAGGED = "flagged"
    """As it was pinned, but with findings that nobody has accepted."""
    MISSING = "missing"
    UNUSED = "not picked"


class Entry(NamedTuple):
    pick: Pick
    tools: tuple[str, ...]
    """The tools of the config that pick it."""
    listed: Definition | None
    pin: Pin | None

    @property
    def state(self) -> State:
        if not self.tools:
            return State.UNUSED
        if self.listed is None:
            return State.MISSING
        if self.pin is None:
            return State.NEW
        if self.pin.definition.digest != self.listed.digest:
            return State.CHANGED
        return State.FLAGGED if pinning.objection(self.pin) else State.ACCEPTED

    @property
    def findings(self) -> dict[str, str]:
        return pinning.findings(self.listed) if self.listed else {}

    def lines(self) -> list[str]:
        """The whole definition, with each line marked as in a diff if it differs from the pin."""
        listed = _lines(self.listed)
        if self.pin is None or self.state not in (State.CHANGED, State.MISSING):
            return [f"  {line}" for line in listed]
        pinned = _lines(self.pin.definition)
        diff = list(difflib.unified_diff(pinned, listed, n=len(pinned) + len(listed)))
        return [f"{line[0]} {line[1:]}" for line in diff[3:]]


def entries(config: Config, listings: Mapping[str, Mapping[str, Definition]]) -> list[Entry]:
    found = []
    for server, listed in listings.items():
        picked: dict[str, tuple[str, ...]] = {}
        for name, tool in config.tools_from(server).items():
            assert tool.wrapped is not None
            picked[tool.wrapped.tool] = (*picked.get(tool.wrapped.tool, ()), name)
        for name in {**picked, **listed}:
            pick = Pick(server, name)
            found.append(Entry(pick, picked.get(name, ()), listed.get(name), config.pins.of(pick)))
    return found


def with_accepted(config: Config, accepted: Iterable[Entry]) -> Pins:
    """Drops pins that no tool picks. Raises a Mistake if a tool does not fit its new definition."""
    picked = {str(tool.wrapped) for tool in config.tools.values() if tool.wrapped}
    kept = {name: pin for name, pin in config.pins.accepted.items() if name in picked}
    tools: list[str] = []
    for entry in accepted:
        assert entry.listed is not None
        kept[str(entry.pick)] = Pin(definition=entry.listed, despite=tuple(sorted(entry.findings)))
        tools += entry.tools
    pins = Pins(file=config.pins.file, accepted=kept)
    for name in tools:
        with within("tools", name):
            CompiledTool(name, config.model_copy(update={"pins": pins}))
    return pins


def save(pins: Pins) -> None:
    """Whole or not at all, since a server may read the file at any moment."""
    file = pins.file.resolve()
    draft = file.with_name(f"{file.name}.new")
    try:
        draft.write_text(pins.as_text())
        draft.replace(file)
    except OSError as error:
        raise GatecellError(f"{pins.file} cannot be written: {error.strerror}.") from None


def _lines(definition: Definition | None) -> list[str]:
    if definition is None:
        return []
    fields = definition.model_dump(exclude_none=True)
    return json.dumps(fields, indent=2, ensure_ascii=False).split("\n")
