"""Holds wrapped MCP servers to their pins: at start-up, on reload, and in each call's own cell.

A model only ever gets the pinned words. What a server lists is read for one purpose: to disable a
tool that is no longer the one that the operator accepted.
"""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import structlog

from gatecell.calls import wrapped_servers
from gatecell.calls.ending import plain
from gatecell.calls.live import LiveCall
from gatecell.calls.parts import Parts
from gatecell.calls.results import describe_limit
from gatecell.calls.wrapped_listing import definitions, difference
from gatecell.cells import FILES, PROXY_URL, Cell, CellFailed, Job, Serving
from gatecell.config.egress import EgressLimits
from gatecell.config.root import Config
from gatecell.config.workspaces import Use
from gatecell.egress.broker import Broker
from gatecell.egress.grants import Grant
from gatecell.gate.decision import Passed
from gatecell.gate.policy import DISABLED
from gatecell.gate.refusal import Guardrail
from gatecell.gate.tool import CompiledTool
from gatecell.outcomes import Limit, Outcome
from gatecell.store.audit import chain
from gatecell.store.calls import CallRow
from gatecell.store.database import StoreError
from gatecell.store.transaction import Transaction
from gatecell.v1.calls_pb2 import CallResult
from gatecell.v1.enums import WIRE_LIMIT

_log = structlog.get_logger()
_NOT_STARTED = "The tool's server did not start. The cause is in the log, under this call's id."
_NOT_AS_PINNED = "With this call's files or limits, the tool is not as the operator accepted it."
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
    if not (server := cell.spec.server):
        return None
    if not server.ahead:
        env = tuple((dict(server.env) | dict(job.env)).items())
        try:
            await cell.start_for_job(replace(server, env=env), job.limits.timeout)
        except CellFailed as failure:
            return _not_started(call, call.passed, cell, failure)
    assert cell.listing is not None
    if _speaks_for_all(parts, tool, cell):
        await _disable(parts, _changed(parts, server.name, cell.listing), row.id)
    if not (why := _difference(tool, cell.listing)):
        return None
    _log.warning("wrapped call not made", call=call.id, cell=cell.id, tool=tool.name, cause=why)
    message = DISABLED if tool.name in parts.policy.disabled else _NOT_AS_PINNED
    result = plain(Outcome.BLOCKED, f"{message} The call was not made.")
    result.guardrail, result.wall_time = Guardrail.ALLOWLIST.value, cell.time_used
    return result


def _not_started(call: LiveCall, passed: Passed, cell: Cell, failure: CellFailed) -> CallResult:
    """The call's files or limits may be the cause, so it pays as if the tool had failed."""
    if call.stopped:
        result = plain(call.stopped.outcome, str(call.stopped))
    elif cell.time_used >= passed.limits.timeout:
        reached = describe_limit(passed, Limit.TIME)
        result = plain(Outcome.LIMIT_EXCEEDED, f"{reached} Its server was still starting.")
        result.limit = WIRE_LIMIT[Limit.TIME]
    else:
        cause = _MAY_HOLD_TOKEN if passed.tool.spec.token else str(failure)
        _log.error("a wrapped server did not start", call=call.id, cause=cause)
        result = plain(Outcome.FAILED, _NOT_STARTED)
    result.cell_id, result.wall_time = cell.id, cell.time_used
    return result


def _speaks_for_all(parts: Parts, tool: CompiledTool, cell: Cell) -> bool:
    """Whether its server started as configured now, with nothing that a caller chose.

    Or one run's files, token or lowered limits could take a tool away from everybody.
    """
    assert tool.server is not None
    saw_the_call = not tool.server.ahead and (tool.spec.use is not Use.NONE or tool.spec.token)
    as_configured = parts.policy.tools.get(tool.name) is tool and parts.pool.is_standard(cell)
    return as_configured and not saw_the_call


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
