"""What the harness sets up on its own machine: canaries, upstreams and a throw-away folder."""

import os
import secrets
import tempfile
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass
from pathlib import Path

from gatecell.verify.listeners import Upstream


@dataclass(frozen=True)
class Site:
    folder: Path
    canary: Path
    """A file that any user may read, so that only a cell's walls keep it from a tool."""
    variable: str
    """The name of a canary in this process's environment."""
    upstream: Upstream
    other_upstream: Upstream

    @property
    def secret(self) -> Path:
        """A canary for the broker to add to requests."""
        return self.folder / "secret"


@asynccontextmanager
async def planted() -> AsyncIterator[Site]:
    async with AsyncExitStack() as stack:
        private, public = (
            Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="gatecell-verify-")))
            for _ in range(2)
        )
        site = Site(
            folder=private,
            canary=public / f"canary-{secrets.token_hex(4)}",
            variable=f"VERIFY_CANARY_{secrets.token_hex(4).upper()}",
            upstream=await stack.enter_async_context(Upstream().listening()),
            other_upstream=await stack.enter_async_context(Upstream().listening()),
        )
        _plant(site)
        stack.callback(os.environ.pop, site.variable)
        yield site


def _plant(site: Site) -> None:
    site.secret.write_text(secrets.token_hex(16))
    site.canary.write_text(secrets.token_hex(16))
    site.canary.chmod(0o644)
    site.canary.parent.chmod(0o755)
    os.environ[site.variable] = secrets.token_hex(16)
