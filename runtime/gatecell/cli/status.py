"""`gatecell status`."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import typer

from gatecell.cli import terminal
from gatecell.cli.options import ADDRESS, Address, Json, connect
from gatecell.display import escape
from gatecell.errors import Unavailable
from gatecell.units import format_duration, format_size

if TYPE_CHECKING:
    from gatecell.v1.oversight_pb2 import GetStatusResponse

app = typer.Typer()


@app.command()
def status(address: Address = ADDRESS, as_json: Json = False) -> None:
    """Show how a server is doing. Needs an admin key in GATECELL_API_KEY.

    Exits with 0 if it can take calls, 75 if it cannot for now, and 1 if it could not be asked.
    """
    with connect(address) as client:
        found = client.status()
    if as_json:
        terminal.print_json(found)
    else:
        _show(found)
    if not found.ready:
        raise Unavailable(f"The server is {_state(found)}.", 1.0)


def _show(found: "GetStatusResponse") -> None:
    for name, value in _facts(found):
        print(f"{name:<10} {escape(value)}")
    print()
    terminal.table(
        ("pool", "warm", "busy", "queued"),
        ((pool.name, pool.warm, pool.busy, pool.queued) for pool in found.pools),
        empty="There are no pools.",
    )
    if found.servers:
        print()
        terminal.table(
            ("server", "name", "version", "started", "ready"),
            (
                (s.id, s.name, s.version, terminal.moment(s.started), "yes" if s.ready else "no")
                for s in found.servers
            ),
            empty="",
        )


def _facts(found: "GetStatusResponse") -> Iterator[tuple[str, str]]:
    uptime = format_duration(round(found.uptime))
    yield "server", f"{_state(found)}; gatecell {found.version}, up for {uptime}"
    refused = "; the last reload was refused, see the log" if found.reload_failed else ""
    yield "config", found.config + refused
    yield "engine", f"{found.engine}, {_up(found.engine_up)}; room for {found.capacity} cells"
    space = f"{format_size(found.state_free)} of {format_size(found.state_size)}"
    yield "store", f"{found.store}, {_up(found.store_up)}; {space} free for the state folder"
    yield "queue", _waiting(sum(pool.queued for pool in found.pools), found.queue_oldest)
    known = found.HasField("approvals_waiting")
    approvals = _waiting(found.approvals_waiting, found.approvals_oldest)
    yield "approvals", approvals if known else "unknown"
    counts = sorted(found.outcomes.items(), key=lambda entry: (-entry[1], entry[0]))
    yield "calls", ", ".join(f"{n} {outcome}" for outcome, n in counts if n) or "none yet"
    yield "console", found.console or "off"


def _state(found: "GetStatusResponse") -> str:
    return "ready" if found.ready else f"not ready ({', '.join(found.obstacles)})"


def _up(up: bool) -> str:
    return "up" if up else "DOWN"


def _waiting(count: int, oldest: float) -> str:
    since = format_duration(round(oldest, 1))
    return f"{count} waiting, the oldest for {since}" if count else "none waiting"
