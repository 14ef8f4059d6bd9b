"""What every section of the operator's file has in common."""

import re
from pathlib import Path
from typing import Annotated

from pydantic import AfterValidator, BaseModel, ConfigDict, ValidationInfo

from gatecell.errors import GatecellError

Place = tuple[str | int, ...]
"""The keys and list positions that lead to a value, such as `("tools", "pay", "rules", 0)`."""


class Section(BaseModel):
    """A frozen part of the file in which an unknown key is an error."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


class Mistake(GatecellError):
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


def check_name(name: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9_-]{1,64}", name):
        raise ValueError(f"{name!r} is not a valid name: use 1 to 64 letters, digits, '_' or '-'")
    return name


def _beside_the_file(path: Path, info: ValidationInfo) -> Path:
    folder: Path = (info.context or {}).get("folder", Path.cwd())
    return folder / path.expanduser()


Name = Annotated[str, AfterValidator(check_name)]
LocalPath = Annotated[Path, AfterValidator(_beside_the_file)]
"""A path on the server's machine; a relative one starts at the folder of the file."""
