"""An issuer of call tokens with no store around it."""

import time
from collections.abc import Callable
from pathlib import Path

from gatecell.credentials.key_files import TOKENS, OnDisk
from gatecell.credentials.tokens import Issuer


def issuer_in(state: Path, name: str, clock: Callable[[], float] = time.time) -> Issuer:
    return Issuer(OnDisk(state / TOKENS), name, clock).prepare()
