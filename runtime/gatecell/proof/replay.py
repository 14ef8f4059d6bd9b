"""Gives the gate the calls of an audit export again, and finds those that it decides differently.

Budgets are charged as the config under trial would have charged them. What tools returned and what
people answered stays as it was recorded.
"""

from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from gatecell.calls.records import MASK
from gatecell.errors import GatecellError
from gatecell.gate import budgets
from gatecell.gate.budgets import OverBudget, Paid, TimeIsHeld
from gatecell.gate.decision import Passed, Request
from gatecell.gate.policy import Policy
from gatecell.gate.refusal import Guardrail, Refusal
from gatecell.gate.state import Standing
from gatecell.outcomes import ALLOWED, Outcome
from gatecell.proof.history import History, OpenCall
from gatecell.proof.verdict import Verdict
from gatecell.store.audit.chain import Kind
from gatecell.store.audit.export import details
from gatecell.store.audit.reading import Record

_ADMITTED = (ALLOWED, Outcome.NEEDS_APPROVAL)
_BY_HISTORY = {Guardrail.RUN, Guardrail.SCOPE, Guardrail.BUDGET, Guardrail.TAINT}
_READ_FOLDERS = ("list_files", "search_files")
"""A folder may be read if it holds a file that may."""


class Difference(NamedTuple):
    record: Record
    arguments: str
    was: Verdict
    now: Verdict


class Replay:
    def __init__(self, policy: Policy) -> None:
        self.same = self.different = 0
        self.not_replayable: Counter[str] = Counter()
        """Calls, by the reason."""
        self.partial = False
        """Whether records are missing, by a filter or by retention."""
        self._policy, self._history = policy, History(policy)
        self._open: dict[str, OpenCall] = {}
        self._opened_runs: set[tuple[str, str]] = set()
        self._last: dict[str, int] = {}

    def differences(self, records: Iterable[Record]) -> Iterator[Difference]:
        for record in records:
            if record.get("altered"):
                raise GatecellError(f"Record {record['seq']} was edited. Use `audit verify`.")
            self.partial |= record["seq"] != self._last.get(record["chain"], 0) + 1
            self._last[record["chain"]] = record["seq"]
            kind, facts = record["kind"], details(record)
            if kind == Kind.DECISION:
                if difference := self._decision(record, facts):
                    self.different += 1
                    yield difference
            elif kind == Kind.RESULT and (call := self._open.pop(record["call"], None)):
                self._history.end(record, facts, call)
            elif kind == Kind.TAINT and facts:
                self._history.change_taint(record, facts)
            elif kind == Kind.RUN and facts:
                self._history.change_run(record, facts)
                if record["outcome"] == "opened":
                    self._opened_runs.add((record["caller"], record["run"]))

    def _decision(self, record: Record, facts: dict[str, Any]) -> Difference | None:
        standing = self._history.standing(record)
        was = Verdict(record["outcome"], facts.get("guardrail", ""), facts.get("message", ""))
        if call := self._open.get(record["call"]):
            difference = self._again(record, facts, standing, was, call)
        else:
            difference = self._first(record, facts, standing, was)
        # A server does not save a refusal that is outside any run, so it starts no hour.
        if record["run"] or was.outcome in (*_ADMITTED, Outcome.OVER_BUDGET) or difference:
            self._history.keep(record, standing)
        return difference

    def _first(
        self, record: Record, facts: dict[str, Any], standing: Standing, was: Verdict
    ) -> Difference | None:
        obstacle = self._obstacle(record, facts, standing)
        if not obstacle:
            decision = self._policy.decide(_request(record, facts), standing)
            difference = _compare(record, facts, was, decision)
            obstacle = self._doubt(difference) if difference else ""
            if not obstacle:
                self.same += not difference
                self._charge(record, standing, was, decision)
                return difference
        self.not_replayable[obstacle] += 1
        self._follow(record, facts, standing, was)
        return None

    def _again(
        self,
        record: Record,
        facts: dict[str, Any],
        standing: Standing,
        was: Verdict,
        call: OpenCall,
    ) -> Difference | None:
        """After a wait. A reviewer may have changed the arguments, so they are tried too."""
        if call.tool is None or was.outcome == Outcome.NEEDS_APPROVAL:
            return None
        if was.outcome != ALLOWED:
            self._history.refuse(record["caller"], standing, _as_refusal(facts, standing, was))
            return None
        timeout = call.tool.limits.timeout
        if not self._obstacle(record, facts, standing):
            decision = self._policy.decide(_request(record, facts), standing, Paid.STEP)
            if isinstance(decision, Passed):
                call.digest, timeout = decision.digest, decision.limits.timeout
            else:
                difference = Difference(record, facts["arguments"], was, Verdict.of(decision))
                if not self._doubt(difference):
                    call.tool = None
                    return difference
        self._history.start(standing, call, timeout)
        return None

    def _charge(
        self, record: Record, standing: Standing, was: Verdict, decision: Passed | Refusal
    ) -> None:
        call = OpenCall(None)
        if isinstance(decision, Refusal):
            self._history.refuse(record["caller"], standing, decision)
        else:
            call = OpenCall(decision.tool, decision.digest)
            budgets.charge(standing, "steps", 1)
            if was.outcome == ALLOWED:
                self._history.start(standing, call, decision.limits.timeout)
            elif was.outcome not in _ADMITTED and not decision.ask:
                self._history.start(standing, call, 0)  # It never ran, so no result will come.
        if was.outcome in _ADMITTED:
            self._open[record["call"]] = call

    def _follow(
        self, record: Record, facts: dict[str, Any], standing: Standing, was: Verdict
    ) -> None:
        """Charges a call that cannot be decided again as it was charged then."""
        if was.outcome in _ADMITTED:
            tool = self._policy.tools.get(record["tool"])
            call = self._open[record["call"]] = OpenCall(tool, digest=record["call"])
            budgets.charge(standing, "steps", 1)
            if tool and was.outcome == ALLOWED:
                self._history.start(standing, call, tool.limits.timeout)
        elif facts:
            self._history.refuse(record["caller"], standing, _as_refusal(facts, standing, was))

    def _doubt(self, difference: Difference) -> str:
        """What the export lacks that could cause the difference, in place of the config."""
        if self._lacks_history(difference):
            return "earlier records missing"
        return "files unknown" if self._depends_on_files(difference) else ""

    def _depends_on_files(self, difference: Difference) -> bool:
        """A path that passed is recorded with no link in it; one that was refused is not."""
        record = difference.record
        tool = self._policy.tools.get(record["tool"])
        if not (tool and tool.spec.paths):
            return False
        if self.partial or (record["caller"], record["run"]) in self._history.with_files:
            by_content = tool.spec.builtin in _READ_FOLDERS and difference.now.guardrail
            return Guardrail.VALIDATOR in (difference.was.guardrail, by_content)
        return False

    def _lacks_history(self, difference: Difference) -> bool:
        """Whether the difference may come from what the run did before the export starts."""
        record = difference.record
        if not self.partial or (record["caller"], record["run"]) in self._opened_runs:
            return False
        steps, tool = set(_BY_HISTORY), self._policy.tools.get(record["tool"])
        if tool and any("run" in rule.when for rule in tool.spec.rules):
            steps.add(Guardrail.RULE)
        return difference.was.guardrail in steps or difference.now.guardrail in steps

    def _obstacle(self, record: Record, facts: dict[str, Any], standing: Standing) -> str:
        """Why the record does not hold all that the gate would need, if it does not."""
        if not facts:
            return "erased"
        if MASK in facts["arguments"]:
            return "arguments masked"
        if "inputs" in facts:
            return "files unknown"
        if facts.get("arguments_cut"):
            return "arguments cut"
        if facts.get("guardrail") == Guardrail.IDEMPOTENCY or facts.get("budget") == "pending":
            return "refused before the gate"
        if standing.run and (tool := self._policy.tools.get(record["tool"])):
            masked = {name for name, values in standing.run.scope.items() if MASK in values}
            by_rule = any("scope" in rule.when for rule in tool.spec.rules)
            if masked and (by_rule or masked.intersection(tool.spec.scope.values())):
                return "scope masked"
        return ""


def _request(record: Record, facts: dict[str, Any]) -> Request:
    return Request(record["caller"], record["tool"], facts["arguments"], facts.get("limits", {}))


def _compare(
    record: Record, facts: dict[str, Any], was: Verdict, decision: Passed | Refusal
) -> Difference | None:
    now, arguments = Verdict.of(decision), facts["arguments"]
    if now.brief == was.brief:
        if isinstance(decision, Refusal) or decision.text == arguments:
            return None
        now = now._replace(message=f"The tool would get {decision.text}")
    return Difference(record, arguments, was, now)


def _as_refusal(facts: dict[str, Any], standing: Standing, was: Verdict) -> Refusal:
    if was.outcome != Outcome.OVER_BUDGET:
        return Refusal(Outcome(was.outcome), Guardrail(was.guardrail), was.message)
    budget = facts["budget"]
    if budget in ("repeats", "pending") or was.message == str(TimeIsHeld()):
        return OverBudget(budget, was.message)
    hourly = budget.startswith("hourly.")
    return OverBudget(budget, was.message, standing.caller if hourly else standing.run)
