"""Paths: canonical, inside the workspace, allowed and not denied."""

import re

from gatecell.config.validators import PathValidator
from gatecell.gate.arguments.wording import listed
from gatecell.gate.validators.objection import Objection, from_globs
from gatecell.globs import WORKSPACE, Globs, relative

_UNCLEAR = re.compile(r"[\x00-\x1f\x7f\\]")


class PathCheck:
    longest = 4096
    total = 256 * 1024

    def __init__(self, spec: PathValidator) -> None:
        self._globs = from_globs(
            lambda: Globs(spec.allow, spec.deny), allow=spec.allow, deny=spec.deny
        )
        self._hint = f"Allowed: {listed(spec.allow)}."
        if spec.deny:
            self._hint += f" Denied: {listed(spec.deny)}."

    def __call__(self, text: str) -> str:
        if _UNCLEAR.search(text):
            raise Objection(
                "holds a control character or a backslash", hint="Separate folders with '/'."
            )
        path = relative(text)
        # Many tools expand a leading `~` to a home folder.
        if path is None or path[0] == "~":
            raise Objection(
                "leads outside the workspace", text, hint=f"Give a path relative to {WORKSPACE}."
            )
        if not self._globs.permits(path):
            raise Objection("names a path that is not allowed", path, hint=self._hint)
        return path
