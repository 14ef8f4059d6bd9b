"""Rebuilds the state of runs and callers from audit records, with the gate's own accounting."""

from copy import deepcopy
from dataclasses import dataclass, replace
from typing import Any

from gatecell.gate import budgets, taint
from gatecell.gate.policy import Policy
from gatecell.gate.refusal import Refusal
from gatecell.gate.state import CallerState, Mark, RunState, Standing
from gatecell.gate.tool import CompiledTool
from gatecell.outcomes import Outcome
from gatecell.store.audit.reading import Record


@dataclass(slots=True)
class OpenCall:
    """A call that was admitted and has not ended."""

    tool: CompiledTool | None
    """None if the config that is tried would not have admitted it."""
    digest: str = ""
    held: float | None = None
    """None until it is allowed to start."""


class History:
    def __init__(self, policy: Policy) -> None:
        self._policy = policy
        self._callers: dict[str, CallerState] = {}
        self._runs: dict[tuple[str, str], RunState] = {}
        self._families: dict[tuple[str, str], RunState] = {}
        """Of each family of forks, the member that was used last, and so has what they share."""
        self.with_files: set[tuple[str, str]] = set()
        """The runs whose workspace has changed. The log does not say what it holds."""

    def standing(self, record: Record) -> Standing:
        """A change to the run counts at once; one to the caller counts after `keep`."""
        name, run = record["caller"], record["run"]
        standing = Standing(record["time"], replace(self._callers.get(name) or CallerState()))
        budgets.turn_the_hour(standing.caller, standing.now)
        # An erased run is gone from the store, so a later run with its id starts anew.
        if run and record["payload"] is not None:
            standing.run = self._run(name, run)
            standing.run.subject = record["subject"] or standing.run.subject
        return standing

    def keep(self, record: Record, standing: Standing) -> None:
        self._callers[record["caller"]] = standing.caller

    def refuse(self, caller: str, standing: Standing, refusal: Refusal | None) -> None:
        if spent := budgets.count_refusal(self._policy.caller(caller), standing, refusal):
            budgets.exhaust(spent)

    def start(self, standing: Standing, call: OpenCall, timeout: float) -> None:
        if call.tool:
            call.held = timeout
            budgets.charge(standing, "cost", call.tool.spec.price)
            budgets.hold(standing, timeout)

    def end(self, record: Record, facts: dict[str, Any], call: OpenCall) -> None:
        standing, outcome = self.standing(record), Outcome(record["outcome"])
        if call.tool and call.held is not None:
            ran = "cell" in facts
            crashed = outcome is Outcome.INTERRUPTED and not ran
            budgets.release(standing, call.held, None if crashed else facts.get("wall_time", 0))
            if ran and (reason := taint.source_of(call.tool)):
                taint.mark(standing, Mark(reason))
            if ran and standing.run:
                budgets.note_ending(standing.run, call.tool, call.digest, outcome, facts)
            elif facts and not (ran or crashed):
                budgets.charge(standing, "cost", -call.tool.spec.price)
        if call.tool and outcome is Outcome.DENIED:
            self.refuse(record["caller"], standing, None)
        if standing.run and facts.get("changed"):
            self._files_changed(record["caller"], standing.run)
        self.keep(record, standing)

    def change_run(self, record: Record, facts: dict[str, Any]) -> None:
        if record["outcome"] == "forked":
            self._fork(record["caller"], facts["parent"], record["run"])
        standing, action = self.standing(record), record["outcome"]
        run, caller = standing.run, self._policy.caller(record["caller"])
        if action in ("stopped", "resumed"):
            (run or standing.caller).stopped = facts["message"]
        elif action == "charged":
            budgets.charge(standing, "cost", facts["cost"])
            if run and (spent := budgets.overdrawn(caller, run)):
                budgets.exhaust(spent)
        elif run:
            run.scope = facts.get("scope", run.scope)
            run.deadline = facts.get("deadline", run.deadline)
            if action == "renewed":
                budgets.renew(caller, run, standing.now)
            elif action == "extended":
                budgets.extend(caller, run, facts["added"], standing.now)
            elif "snapshot" in facts:
                self._files_changed(record["caller"], run)
            return
        self.keep(record, standing)

    def change_taint(self, record: Record, facts: dict[str, Any]) -> None:
        standing, tool = self.standing(record), self._policy.tools.get(record["tool"])
        if record["outcome"] == "cleared":
            taint.holder(standing).marks = []
        elif facts["cause"] != "tool" or (tool and taint.source_of(tool)):
            taint.mark(standing, Mark(facts["message"]))
        if not standing.run:
            self.keep(record, standing)

    def _run(self, caller: str, name: str) -> RunState:
        run = self._runs.get((caller, name)) or RunState(id=name)
        if run.origin:
            family = caller, run.origin
            run = self._families[family] = self._families[family].with_own(run)
        self._runs[caller, name] = run
        return run

    def _fork(self, caller: str, source: str, name: str) -> None:
        parent = self._run(caller, source)
        parent.origin = parent.origin or source
        self._families[caller, parent.origin] = parent
        self._runs[caller, name] = replace(deepcopy(parent), id=name)

    def _files_changed(self, caller: str, run: RunState) -> None:
        budgets.note_progress(run)
        self.with_files.add((caller, run.id))
