"""Holds wrapped MCP servers to their pins: at start-up, on reload, and in each call's own cell.

A model only ever gets the pinned words. What a server lists is read for one purpose: to disable a
tool that is no longer the one that the operator accepted.
"""

from collections.abc import Mapping
from typing import Any

import structlog

from gatecell.calls import wrapped_servers
from gatecell.calls.ending import plain
from gatecell.calls.live import LiveCall
from gatecell.calls.parts import Parts
from gatecell.calls.wrapped_listing import definitions, difference
from gatecell.cells import FILES, PROXY_URL, CellFailed, Job, Serving
from gatecell.config.egress import EgressLimits
from gatecell.config.root import Config
from gatecell.config.workspaces import Use
from gatecell.egress.broker import Broker
from gatecell.egress.grants import Grant
from gatecell.gate.policy import DISABLED
from gatecell.gate.refusal import Guardrail
from gatecell.gate.tool import CompiledTool
from gatecell.outcomes import Outcome
from gatecell.store.audit import chain
from gatecell.store.calls import CallRow
from gatecell.store.database import StoreError
from gatecell.store.transaction import Transaction
from gatecell.v1.calls_pb2 import CallResult

_log = structlog.get_logger()
_NOT_STARTED = "The tool's server did not start. The cause is in the log, under this call's id."
_MAY_HOLD_TOKEN = "its words may hold the call's token; `gatecell wrapped list` starts it with none"


def servers(config: Config, broker: Broker) -> list[Serving]:
    """For the pool. A server of which no tool is picked is not started."""

    async def no_requests(_: dict[str, Any]) -> None:
        raise AssertionError("this session serves no connection")

    def for_egress(grant: Grant) -> wrapped_servers.Setting:
        return broker.open(grant, EgressLimits(), no_requests).environment(PROXY_URL, FILES)

    used = filter(config.tools_from, config.wrapped)
    return [wrapped_servers.serving(config, name, for_egress) for name in used]


async def hold_to_pins(parts: Parts) -> None:
    """For when the pool has just tried a cell of each server."""
    policy = parts.policy
    changed: dict[str, str] = {}
    for name in filter(policy.config.tools_from, policy.config.wrapped):
        changed |= _changed(parts, name, parts.pool.listing(name))
    await _disable(parts, policy.disabled | changed)


async def confirm(parts: Parts, call: LiveCall, row: CallRow, job: Job) -> CallResult | None:
    """Returns a result if the call must not be sent to the server in its cell."""
    assert call.passed is not None
    assert call.cell is not None
    tool, cell = call.passed.tool, call.cell
    if not (tool.server and (pick := tool.spec.wrapped)):
        return None
    if cell.listing is None:
        setting, in_workspace = (job.env, job.files), tool.spec.use is not Use.NONE
        try:
            await cell.start_server(
                wrapped_servers.server(pick.server, tool.server, setting, in_workspace)
            )
        except CellFailed as failure:
            if call.stopped:
                return plain(call.stopped.outcome, str(call.stopped))
            cause = _MAY_HOLD_TOKEN if tool.spec.token else str(failure)
            _log.error("a wrapped server did not start", call=call.id, cause=cause)
            return plain(Outcome.ERROR, _NOT_STARTED)
    assert cell.listing is not None
    # After a reload, an earlier cell says nothing of the tools as they are now.
    if parts.policy.tools.get(tool.name) is tool:
        await _disable(parts, _changed(parts, pick.server, cell.listing), row.id)
    if not _difference(tool, cell.listing):
        return None
    result = plain(Outcome.BLOCKED, f"{DISABLED} The call was not made.")
    result.guardrail, result.cell_id = Guardrail.ALLOWLIST.value, cell.id
    return result


def _difference(tool: CompiledTool, listing: bytes) -> str | None:
    assert tool.spec.wrapped is not None
    return difference(definitions(listing).get(tool.spec.wrapped.tool), tool.pinned)


def _changed(parts: Parts, server: str, listing: bytes) -> dict[str, str]:
    """The tools of this server that are on offer, though they are not as they were pinned."""
    offered = filter(None, map(parts.policy.tools.get, parts.policy.config.tools_from(server)))
    return {tool.name: why for tool in offered if (why := _difference(tool, listing))}


async def _disable(parts: Parts, tools: Mapping[str, str], call: str | None = None) -> None:
    if not tools:
        return
    parts.policy = parts.policy.without(tools)
    config = parts.policy.config
    details = {
        name: {"wrapped": str(config.tools[name].wrapped), "cause": why, "config": config.digest}
        for name, why in tools.items()
    }
    for name in tools:
        fix = f"review it with `gatecell wrapped show {name}`, accept it and reload"
        _log.warning("wrapped tool disabled", tool=name, **details[name], fix=fix)

    def record(tx: Transaction) -> None:
        for name in tools:
            about = chain.About(call=call, tool=name)
            chain.append(tx, chain.Kind.CONFIG, about, "disabled", **details[name])

    try:
        await parts.store.write(record)
    except StoreError as error:  # They are disabled all the same, and each refusal is recorded.
        _log.error("disabled tools not audited", cause=str(error))
