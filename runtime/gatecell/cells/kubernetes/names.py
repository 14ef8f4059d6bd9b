"""The names of what an operator puts on the nodes. Each changes with what it names."""

import hashlib
import re

from gatecell.cells import inside
from gatecell.config.kubernetes import Kubernetes
from gatecell.config.profiles import Profile

_NO_REGISTRY = "gatecell.invalid"


def repository(settings: Kubernetes) -> str:
    return f"{settings.registry or _NO_REGISTRY}/cell"


def image(settings: Kubernetes, profile: Profile) -> str:
    """Of the profile's image with its packages and this version's guest."""
    words = re.findall(r"[A-Za-z0-9_]+", profile.image.partition("@")[0])
    made_of = f"{inside.guest_version()} {profile.image} {profile.packages.model_dump_json()}"
    return f"{repository(settings)}:{'-'.join([*words, _digest(made_of)])[-100:].lstrip('-')}"


def seccomp_file(rules: str) -> str:
    return f"{_digest(rules)}.json"


def seccomp_profile(rules: str) -> str:
    """As a pod names it, within the kubelet's own `seccomp` folder."""
    return f"gatecell/{seccomp_file(rules)}"


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:16]
