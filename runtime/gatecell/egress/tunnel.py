"""An opaque tunnel: bytes are counted and passed on, and never read past a TLS hello."""

from contextlib import suppress

from gatecell.egress.exchange import both, upstream_faults
from gatecell.egress.ledger import Ledger
from gatecell.egress.tls_names import checked_opening
from gatecell.egress.wire import Wire


async def splice(tool: Wire, upstream: Wire, host: str, ledger: Ledger) -> None:
    """Runs until the upstream has no more to say. The tool may finish its half first."""

    async def send() -> None:
        chunk = await checked_opening(tool, host)
        while chunk:
            ledger.upload.spend(len(chunk))
            with suppress(OSError):  # The other direction reports how the upstream ended.
                await upstream.write(chunk)
            chunk = await tool.read()
        upstream.end_writing()

    async def receive() -> None:
        while True:
            with upstream_faults():
                chunk = await upstream.read()
            if not chunk:
                return
            ledger.download.spend(len(chunk))
            await tool.write(chunk)

    await both(send(), receive())
