"""Seccomp profiles as files, which is the only way in which a node takes them."""

import json
import secrets
from collections.abc import Iterable
from pathlib import Path

from gatecell.cells import seccomp
from gatecell.cells.kubernetes import names
from gatecell.config.base import Mistake
from gatecell.config.profiles import Profile
from gatecell.errors import GatecellError


def rules_for(profile: Profile) -> str:
    rules = seccomp.rules_for(profile)
    calls = json.loads(rules).get("syscalls") or ()
    if any(isinstance(c, dict) and (c.get("includes") or c.get("excludes")) for c in calls):
        raise Mistake(
            "containerd ignores `includes` and `excludes`, and would allow those calls to every"
            " cell: write the rules without them",
            "seccomp",
        )
    return rules


def install(profiles: Iterable[str], folder: Path) -> list[Path]:
    """A pod that starts meanwhile never reads half a file."""
    files = {folder / names.seccomp_file(rules): rules for rules in profiles}
    try:
        folder.mkdir(parents=True, exist_ok=True)
        for file, rules in files.items():
            draft = file.with_suffix(f".{secrets.token_hex(4)}")
            draft.write_text(rules)
            draft.replace(file)
    except OSError as error:
        raise GatecellError(f"{folder} cannot be written: {error.strerror}") from None
    return list(files)
