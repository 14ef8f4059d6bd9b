"""`gatecell profiles`: limits that fit what a tool's calls have used."""

import json
import math
from collections import Counter
from collections.abc import Mapping, Sequence
from statistics import median
from typing import Annotated, Any

import typer

from gatecell.cli import audit_filter as by
from gatecell.cli.options import STATE, Json, State, StoreConfig
from gatecell.cli.state import opened
from gatecell.cli.terminal import print_json, say, table
from gatecell.errors import GatecellError
from gatecell.store.audit import chain, reading
from gatecell.units import KIB, MIB, format_duration, format_size

app = typer.Typer(no_args_is_help=True)

Call = Mapping[str, Any]
_MOST_CALLS, _FEW_CALLS = 10_000, 20
# The kernel hands out CPU time a tenth of a second at a time.
_CPU_PERIOD = 0.1


@app.callback()
def profiles() -> None:
    """Suggest limits from what calls have used."""


@app.command()
def tune(
    tool: Annotated[str, typer.Argument(metavar="TOOL")],
    since: by.Since = None,
    state: State = STATE,
    config: StoreConfig = None,
    as_json: Json = False,
) -> None:
    """Suggest limits from the peaks of a tool's last 10,000 calls."""
    only = reading.Filter(tool=tool, kind=chain.Kind.RESULT, since=since)
    with opened(state, config) as store:
        payloads = (record["payload"] for record in reading.last(store, only, _MOST_CALLS))
        calls = [call for text in payloads if text and "wall_time" in (call := json.loads(text))]
    if not calls:
        raise GatecellError(f"The audit log has no call of {tool!r} that ran. Make some first.")
    limits = suggest(calls)
    stopped = Counter(call["limit"] for call in calls if call["limit"])
    if as_json:
        print_json({"tool": tool, "calls": len(calls), "stopped_by": stopped, "limits": limits})
        return
    shown = {"cpus": "{:.2f}".format, "timeout": format_duration}
    rows = (
        (name, *map(shown.get(name, format_size), (median(used), max(used))), limits.get(name))
        for name, used in _used(calls).items()
    )
    table(("limit", "median use", "peak use", "suggested"), rows, empty="")
    print(f"\nlimits: {{{', '.join(f'{name}: {value}' for name, value in limits.items())}}}")
    few = " That is few to go by." if len(calls) < _FEW_CALLS else ""
    say(f"From {len(calls)} calls.{few} A profile's limits must fit every tool that uses it.")
    for limit, count in stopped.items():
        say(f"{count} met the {limit} limit, so their need is unknown and may be more.", "yellow")


def suggest(calls: Sequence[Call]) -> dict[str, float | str]:
    """Each peak with room to spare. A meter that no call reported gets no suggestion."""
    peak = {name: max(used) for name, used in _used(calls).items()}
    limits: dict[str, float | str] = {}
    if peak["memory"]:
        limits["cpus"] = _round_up(peak["cpus"] * 0.95, 0.5)
        limits["memory"] = f"{_round_up(peak['memory'] * 1.5 / MIB, 32):.0f}MiB"
    limits["timeout"] = f"{_round_up(peak['timeout'] * 3, 5):.0f}s"
    output = min(_round_up(peak["output"] * 2, 64 * KIB), 64 * MIB)
    return limits | {"output": f"{output / KIB:.0f}KiB"}


def _used(calls: Sequence[Call]) -> dict[str, list[float]]:
    return {
        "cpus": [call["cpu_time"] / max(call["wall_time"], _CPU_PERIOD) for call in calls],
        "memory": [call["peak_memory"] for call in calls],
        "timeout": [call["wall_time"] for call in calls],
        "output": [max(call["stdout_bytes"], call["stderr_bytes"]) for call in calls],
    }


def _round_up(value: float, step: float) -> float:
    return max(1, math.ceil(value / step)) * step
