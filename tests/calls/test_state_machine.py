"""Approvals and budgets against a simple model, through a real server that restarts."""

import itertools
import signal
from dataclasses import dataclass, field

import pytest
from hypothesis import HealthCheck, Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, rule, run_state_machine_as_test

from gatecell.errors import Conflict
from tests.harness import ASK, ECHO, Server, config

BUDGET = {"steps": 5, "cost": 6, "refusals": 3}
CEILING = {"steps": 12, "cost": 14, "refusals": 7}
PRICES = {"echo": 1, "ask": 2}
RESTARTS = 4
# One rule draws from this, or a short search would leave out whole actions.
ACTIONS = [
    *["echo", "ask"] * 4,
    *["approve", "modify"] * 2,
    *["unknown", "deny", "cancel", "resend", "answer_late", "extend", "renew", "restart"],
]
numbers = itertools.count()


@dataclass
class Call:
    tool: str
    n: int
    outcome: str
    id: str = ""
    shown: object = None


@dataclass
class Model:
    spent: dict = field(default_factory=lambda: dict.fromkeys(BUDGET, 0))
    allowed: dict = field(default_factory=BUDGET.copy)
    """By the config and by renewals."""
    added: dict = field(default_factory=lambda: dict.fromkeys(BUDGET, 0))
    stopped: bool = False

    def left(self, meter):
        return max(0, self.allowed[meter] + self.added[meter] - self.spent[meter])

    def pay(self, steps, price, runs):
        short = self.left("steps") < steps or self.left("cost") < price
        self.stopped |= short or not self.left("refusals")
        if not self.stopped:
            self.spent["steps"] += steps
            self.spent["cost"] += price * runs
        return not self.stopped

    def refuse(self):
        self.spent["refusals"] += 1
        self.stopped |= not self.left("refusals")

    def call(self, tool):
        if tool not in PRICES:
            if not self.pay(0, 0, runs=False):
                return "over_budget"
            self.refuse()
            return "blocked"
        if not self.pay(1, PRICES[tool], runs=tool == "echo"):
            return "over_budget"
        return "ok" if tool == "echo" else "needs_approval"

    def renew(self):
        for meter, budget in BUDGET.items():
            fresh = self.spent[meter] - self.added[meter] + budget
            self.allowed[meter] = min(max(self.allowed[meter], fresh), CEILING[meter])


class Machine(RuleBasedStateMachine):
    def __init__(self, server):
        super().__init__()
        self.server, self.agent, self.admin = server, server.agent, server.admin
        self.run, self.model, self.calls = f"run-{next(numbers)}", Model(), []
        self.agent.open_run(self.run)
        self.restarted = False

    @rule(action=st.sampled_from(ACTIONS), pick=st.integers(0, 11))
    def act(self, action, pick):
        waiting = self.among("needs_approval")
        settled = [call for call in self.calls if call.shown and call not in waiting]
        targets = {"resend": self.calls, "answer_late": settled} | dict.fromkeys(
            ("approve", "modify", "deny", "cancel"), waiting
        )
        if action in ("echo", "ask", "unknown"):
            self.call(action)
        elif action not in targets:
            getattr(self, action)()
        elif found := targets[action]:
            getattr(self, action)(found[pick % len(found)])

    def among(self, outcome):
        return [call for call in self.calls if call.outcome == outcome]

    def send(self, call):
        options = {"run_id": self.run, "idempotency_key": str(call.n)}
        result = self.agent.execute(call.tool, {"n": call.n}, **options)
        assert result.outcome == call.outcome, result
        return result

    def call(self, tool):
        call = Call(tool, next(numbers), self.model.call(tool))
        call.id = self.send(call).call_id
        if call.outcome == "needs_approval":
            call.shown = self.admin.get_approval(call.id)
        self.calls.append(call)

    def resend(self, call):
        assert self.send(call).call_id == call.id

    def approve(self, call, arguments=None):
        if self.model.pay(0, PRICES["ask"], runs=True):
            self.admin.approve(call.shown, arguments=arguments)
            call.outcome = "ok"
            assert self.agent.wait(call.id, 60).stdout == (arguments or f'{{"n":{call.n}}}')
        else:
            with pytest.raises(Conflict, match="over_budget"):
                self.admin.approve(call.shown, arguments=arguments)
            call.outcome = "over_budget"

    def modify(self, call):
        self.approve(call, f'{{"n":{next(numbers)}}}')

    def deny(self, call):
        self.admin.deny(call.id)
        self.model.refuse()
        call.outcome = "denied"

    def cancel(self, call):
        self.agent.cancel(call.id)
        call.outcome = "cancelled"

    def answer_late(self, call):
        with pytest.raises(Conflict):
            self.admin.approve(call.shown)

    def extend(self):
        more = {"steps": 2, "cost": 3, "refusals": 2}
        self.model.added = {meter: self.model.added[meter] + more[meter] for meter in more}
        self.reopened(self.admin.extend_run("agent", self.run, **more))

    def renew(self):
        self.model.renew()
        self.reopened(self.agent.renew_run(self.run))

    def reopened(self, run):
        """A run may stay stopped only for a budget that cannot pay for the next call."""
        self.model.stopped = bool(run.exhausted)
        if run.exhausted:
            assert self.model.left(run.exhausted) == 0

    def restart(self):
        starts = len(self.server.events("listening"))
        if not self.restarted and starts <= RESTARTS:
            self.restarted = True
            self.server.restart(signal.SIGKILL if starts % 2 else signal.SIGTERM)

    @invariant()
    def the_server_agrees_with_the_model(self):
        run = self.agent.open_run(self.run)
        for meter in BUDGET:
            assert getattr(run.spent, meter) == self.model.spent[meter], meter
            assert getattr(run.left, meter) == self.model.left(meter), meter
        assert bool(run.exhausted) == self.model.stopped
        waiting = [each.call_id for each in self.admin.list_approvals() if each.run_id == self.run]
        assert waiting == [call.id for call in self.among("needs_approval")]

    @invariant()
    def exactly_the_successful_calls_ran_and_once_each(self):
        started = [record["call"] for record in self.server.audit(run=self.run, outcome="allowed")]
        assert sorted(started) == [call.id for call in self.among("ok")]

    def teardown(self):
        for call in self.calls:
            assert self.agent.get_call(call.id).outcome == call.outcome
            self.agent.cancel(call.id)


def test_approvals_and_budgets_follow_the_model_across_restarts():
    tools = {"echo": ECHO | {"price": PRICES["echo"]}, "ask": ASK | {"price": PRICES["ask"]}}
    search = settings(
        derandomize=True,
        database=None,
        deadline=None,
        max_examples=10,
        stateful_step_count=40,
        phases=[Phase.generate],
        report_multiple_bugs=False,
        suppress_health_check=list(HealthCheck),
    )
    with Server(config(tools, agent={"budget": BUDGET, "ceiling": CEILING})) as server:
        run_state_machine_as_test(lambda: Machine(server), settings=search)
        assert len(server.events("listening")) > 1
        reached = {record["outcome"] for record in server.audit()}
    assert {"ok", "over_budget", "approved", "denied", "extended", "renewed"} <= reached
