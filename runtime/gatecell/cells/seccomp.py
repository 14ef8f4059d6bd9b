"""Renders the allowlist in `seccomp/` as a profile in Docker's format."""

import json
import tomllib
from pathlib import Path
from typing import Any

from gatecell import assets
from gatecell.config.base import Mistake
from gatecell.config.profiles import Profile

# The engine's machine is Linux even where this one is not, so this is not taken from `errno`.
_ERRORS = {"ENOSYS": 38}


def rules_for(profile: Profile) -> str:
    if profile.seccomp and profile.runtime == "runsc":
        raise Mistake("runsc would ignore this: remove it, or use runc", "seccomp")
    return theirs(profile.seccomp) if profile.seccomp else ours()


def ours() -> str:
    """No architecture is named, so only the engine's native one can make any call at all."""
    groups = tomllib.loads((assets.folder("seccomp") / "allowlist.toml").read_text())["group"]
    rules = [rule for group in groups for rule in _rules(group)]
    return _compact({"defaultAction": "SCMP_ACT_ERRNO", "syscalls": rules})


def theirs(path: Path) -> str:
    try:
        profile = json.loads(path.read_bytes())
    except (OSError, ValueError) as error:
        raise Mistake(f"cannot read a seccomp profile from {path}: {error}", "seccomp") from None
    # The engine takes a profile without this to mean no filter at all.
    if not isinstance(profile, dict) or not profile.get("defaultAction"):
        raise Mistake(f"{path} is not in Docker's format: it has no defaultAction", "seccomp")
    return _compact(profile)


def _rules(group: dict[str, Any]) -> list[dict[str, Any]]:
    rule = {"names": group["calls"].split(), "action": "SCMP_ACT_ALLOW"}
    if "error" in group:
        rule |= {"action": "SCMP_ACT_ERRNO", "errnoRet": _ERRORS[group["error"]]}
    if "when" not in group:
        return [rule]
    return [rule | {"args": [_test(**test) for test in case]} for case in group["when"]]


def _test(argument: int, equals: int, mask: int | None = None) -> dict[str, Any]:
    if mask is None:
        return {"index": argument, "op": "SCMP_CMP_EQ", "value": equals}
    return {"index": argument, "op": "SCMP_CMP_MASKED_EQ", "value": mask, "valueTwo": equals}


def _compact(profile: object) -> str:
    return json.dumps(profile, separators=(",", ":"))
