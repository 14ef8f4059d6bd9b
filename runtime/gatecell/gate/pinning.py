"""Whether a wrapped tool may be offered: it needs a pin, whose words have passed the detector."""

from collections.abc import Iterator
from typing import Any

from gatecell.config.pins import Definition, Pin
from gatecell.config.root import Config
from gatecell.screening.detector import detect


def findings(definition: Definition) -> dict[str, str]:
    """By reason, a passage of the definition that reads like an order to the model."""
    text = "\n".join(_words(definition.model_dump())).encode()
    return {
        found.reason.value: text[found.start : found.end].decode(errors="replace")
        for found in reversed(detect("stdout", text))
    }


def disabled(config: Config) -> dict[str, str]:
    """The wrapped tools that cannot be offered whatever their servers say, each with why."""
    pins = {name: config.pins.of(t.wrapped) for name, t in config.tools.items() if t.wrapped}
    return {name: why for name, pin in pins.items() if (why := objection(pin))}


def objection(pin: Pin | None) -> str | None:
    """A pin file can be edited, so it is screened at each load and not only when it is written."""
    if pin is None:
        return "its definition has not been accepted"
    if unread := findings(pin.definition).keys() - pin.despite:
        return f"its definition reads like instructions ({', '.join(sorted(unread))})"
    return None


def _words(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict):
        yield from _words(list(value.items()))
    elif isinstance(value, list | tuple):
        for member in value:
            yield from _words(member)
