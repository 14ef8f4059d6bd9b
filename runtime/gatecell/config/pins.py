"""The pin file: the definitions of wrapped tools that the operator has accepted."""

import hashlib
import json
from functools import cached_property
from pathlib import Path
from typing import Annotated

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    JsonValue,
    TypeAdapter,
    ValidationError,
    ValidationInfo,
)

from gatecell.config.base import Section, beside_the_file
from gatecell.config.wrapped import Pick

PIN_FILE = "gatecell.pins.json"


class Definition(BaseModel):
    """What a server says of one tool. The rest, such as its hints, is neither used nor shown."""

    model_config = ConfigDict(frozen=True, serialize_by_alias=True)

    name: str
    description: str | None = None
    input_schema: dict[str, JsonValue] = Field(alias="inputSchema")
    output_schema: dict[str, JsonValue] | None = Field(default=None, alias="outputSchema")

    @cached_property
    def digest(self) -> str:
        text = json.dumps(self.model_dump(), sort_keys=True)
        return hashlib.sha256(text.encode()).hexdigest()[:32]


class Pin(Section):
    definition: Definition
    despite: tuple[str, ...] = ()
    """The detector's findings that the operator has read and accepted."""


_FILE = TypeAdapter(dict[str, Pin])


class Pins(Section):
    file: Path = Field(exclude=True)
    accepted: dict[str, Pin] = {}
    """By `server/tool`."""

    def of(self, pick: Pick) -> Pin | None:
        return self.accepted.get(str(pick))

    def as_text(self) -> str:
        """In ASCII, so that a review of the file shows characters that are invisible."""
        pins = _FILE.dump_python(dict(sorted(self.accepted.items())), exclude_defaults=True)
        return json.dumps(pins, indent=2) + "\n"


def _read(name: object, info: ValidationInfo) -> Pins:
    file = beside_the_file(Path(str(name)), info)
    try:
        text = file.read_text("utf-8-sig")
        return Pins(file=file, accepted=_FILE.validate_json(text))
    except FileNotFoundError:
        return Pins(file=file)
    except OSError as error:
        raise ValueError(f"{file} cannot be read: {error.strerror}") from None
    except UnicodeError:
        raise ValueError(f"{file} is not UTF-8 text; save the file as UTF-8") from None
    except ValidationError as failure:
        first = failure.errors()[0]
        problem = ": ".join(map(str, (*first["loc"], first["msg"])))
        raise ValueError(
            f"{file} is damaged ({problem}): restore it, or delete it and accept the tools again"
        ) from None


PinFile = Annotated[Pins, BeforeValidator(_read, json_schema_input_type=str)]
