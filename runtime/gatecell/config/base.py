"""What every section of the operator's file has in common."""

import difflib
import re
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    ValidationError,
    ValidationInfo,
    model_validator,
)

from gatecell.errors import GatecellError

NAME = r"[A-Za-z0-9_-]{1,64}"
Place = tuple[str | int, ...]
"""The keys and list positions that lead to a value, such as `("tools", "pay", "rules", 0)`."""


class Section(BaseModel):
    """A frozen part of the file in which an unknown key is an error."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    @model_validator(mode="wrap")
    @classmethod
    def _name_the_nearest_key(cls, data: Any, validate: Callable[[Any], Self]) -> Self:
        try:
            # A key with nothing after it is how people write an empty section.
            return validate({} if data is None else data)
        except ValidationError as failure:
            for error in failure.errors():
                if error["type"] == "extra_forbidden" and len(error["loc"]) == 1:
                    key = str(error["loc"][0])
                    known = [field.alias or name for name, field in cls.model_fields.items()]
                    raise Mistake(f"unknown key {key!r}; {suggest(key, known)}", key) from None
            raise


class Mistake(GatecellError, ValueError):
    """A fault in the file that shows only once its parts are put together or compiled.

    `place` is relative to the part that was handed to whoever raises this. Each caller widens it
    with `under`, and the loader turns the whole place into a line number.
    """

    def __init__(self, problem: str, *place: str | int) -> None:
        super().__init__(problem)
        self.problem = problem
        self.place: Place = place

    def under(self, *parent: str | int) -> "Mistake":
        return Mistake(self.problem, *parent, *self.place)


@contextmanager
def within(*parent: str | int) -> Iterator[None]:
    """Places any mistake that is raised inside under `parent`."""
    try:
        yield
    except Mistake as mistake:
        raise mistake.under(*parent) from None


def suggest(word: str, known: Collection[str]) -> str:
    """The fix for a word that is not among the known ones."""
    if nearest := difflib.get_close_matches(word, known, n=1):
        return f"did you mean {nearest[0]!r}?"
    return f"choose from {', '.join(list(known)[:20])}" if known else "none is defined"


def check_name(name: str) -> str:
    if not re.fullmatch(NAME, name):
        raise ValueError(f"{name!r} is not a valid name: use 1 to 64 letters, digits, '_' or '-'")
    return name


def beside_the_file(path: Path, info: ValidationInfo) -> Path:
    folder: Path = (info.context or {}).get("folder", Path.cwd())
    return folder / path.expanduser()


Name = Annotated[str, AfterValidator(check_name)]
LocalPath = Annotated[Path, AfterValidator(beside_the_file)]
"""A path on the server's machine; a relative one starts at the folder of the file."""
