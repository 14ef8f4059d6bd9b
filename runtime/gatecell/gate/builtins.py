"""The checks on a builtin's arguments that its schema cannot make."""

import re
from collections.abc import Mapping
from fnmatch import fnmatchcase
from typing import Any

from gatecell import globs
from gatecell.config.packages import Packages
from gatecell.gate.refusal import Guardrail, Refusal
from gatecell.outcomes import Outcome

_WORD = r"[A-Za-z0-9](?:[\w.-]*[A-Za-z0-9])?"
_CLAUSE = r" *(?:[=!~<>]=|[<>]) *[0-9][\w.*+!-]*"
_REQUIREMENT = {
    "pip": rf"({_WORD})(?:\[{_WORD}(?:, ?{_WORD})*\])?(?:{_CLAUSE}(?: *,{_CLAUSE})*)?",
    "npm": rf"((?:@{_WORD}/)?{_WORD})(?:@[\w^~<>=*][\w^~<>=*.+| -]*)?",
}
# Both installers take a word with such an ending for a file's name.
_ARCHIVE = r"(?i)\.(whl|zip|tar|t[gbxl]z|tar\.(gz|bz2|xz|lz|lzma))(\[.*)?$"
_EXAMPLE = {"pip": "pandas or pytest>=8", "npm": "lodash or @types/node@20"}


def check(builtin: str | None, packages: Packages | None, arguments: Mapping[str, Any]) -> None:
    """Raises a Refusal."""
    if packages:
        _check_requirements(packages, arguments.get("installer", "pip"), arguments["packages"])
    elif builtin and (glob := arguments.get("glob")):
        try:
            glob_expression(glob)
        except globs.BadGlob as error:
            raise Refusal(Outcome.INVALID, Guardrail.VALIDATOR, f"{error}.") from None


def glob_expression(glob: str) -> str:
    """A glob with no slash matches a name at any depth."""
    return globs.expression(glob.removeprefix("./") if "/" in glob else f"**/{glob}")


def _check_requirements(packages: Packages, installer: str, requirements: list[str]) -> None:
    if installer not in packages.indexes:
        raise _refusal(f"{installer} is not set up here; {' and '.join(packages.indexes)} is.")
    for requirement in requirements:
        match = re.fullmatch(_REQUIREMENT[installer], requirement, re.ASCII)
        if not match or re.search(_ARCHIVE, requirement):
            raise _refusal(
                f"{requirement!r} is not a name with an optional version, like"
                f" {_EXAMPLE[installer]}. URLs, paths and options are not taken."
            )
        name = _canonical(match[1], installer)
        if packages.allow is not None and not any(
            fnmatchcase(name, _canonical(allowed, installer)) for allowed in packages.allow
        ):
            allowed = ", ".join(packages.allow[:50]) or "none"
            raise _refusal(f"The package {match[1]} is not allowed. These are: {allowed}.")


def _canonical(name: str, installer: str) -> str:
    return re.sub(r"[-_.]+", "-", name).lower() if installer == "pip" else name


def _refusal(message: str) -> Refusal:
    return Refusal(Outcome.BLOCKED, Guardrail.VALIDATOR, message)
