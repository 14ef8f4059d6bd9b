"""Decisions of a gate with no server around it."""

import json

from gatecell.config.document import Document
from gatecell.config.root import Config
from gatecell.gate import budgets
from gatecell.gate.budgets import Paid
from gatecell.gate.decision import Request
from gatecell.gate.policy import Policy
from gatecell.gate.state import RunState, Standing
from tests.harness import ECHO, config


class Gate:
    """One tool, `t`, and one run of the caller `agent`."""

    def __init__(self, tool=None, **agent):
        self.policy = Policy(
            Document(config({"t": ECHO | (tool or {})}, agent=agent)).parse(Config)
        )
        self.caller = self.policy.caller("agent")
        self.run = RunState(id="r")
        self.standing = Standing(1000.0, run=self.run)
        budgets.turn_the_hour(self.standing.caller, self.standing.now)

    def decide(self, n=1, *, tool="t", paid=Paid.NOTHING, **limits):
        request = Request("agent", tool, json.dumps({"n": n}), limits)
        return self.policy.decide(request, self.standing, paid)

    def spend(self, **amounts):
        for meter, amount in amounts.items():
            budgets.charge(self.standing, meter, amount)
