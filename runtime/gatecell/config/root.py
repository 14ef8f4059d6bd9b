"""The whole of `gatecell.yaml`, and the references between its sections."""

import hashlib
from collections.abc import Collection, Iterable
from functools import cached_property
from typing import Self

from pydantic import model_validator

from gatecell.config.base import Mistake, Name, Section, suggest
from gatecell.config.callers import Caller
from gatecell.config.egress import EgressSettings
from gatecell.config.kubernetes import Kubernetes
from gatecell.config.oversight import Approvals, Approver, Audit, Taint
from gatecell.config.profiles import Capacity, Profile
from gatecell.config.secrets import Secret
from gatecell.config.server import Server
from gatecell.config.store import StoreSettings
from gatecell.config.telemetry import Telemetry
from gatecell.config.tools import Tool
from gatecell.config.workspaces import Workspaces


class Config(Section):
    server: Server = Server()
    store: StoreSettings = StoreSettings()
    kubernetes: Kubernetes | None = None
    telemetry: Telemetry = Telemetry()
    capacity: Capacity = Capacity()
    profiles: dict[Name, Profile]
    secrets: dict[Name, Secret] = {}
    egress: EgressSettings = EgressSettings()
    tools: dict[Name, Tool] = {}
    callers: dict[Name, Caller] = {}
    workspaces: Workspaces = Workspaces()
    approvals: Approvals = Approvals()
    approvers: dict[Name, Approver] = {}
    taint: Taint = Taint()
    audit: Audit = Audit()

    @cached_property
    def digest(self) -> str:
        """Names this configuration, tools' source files included, in the audit log."""
        return hashlib.sha256(self.model_dump_json().encode()).hexdigest()[:32]

    def profile_of(self, tool: Tool) -> str:
        return tool.profile or next(iter(self.profiles))

    @model_validator(mode="after")
    def _references_resolve(self) -> Self:
        if not self.profiles:
            raise Mistake("add a profile, like `python: {image: gatecell/python}`", "profiles")
        for name, tool in self.tools.items():
            if tool.profile is None and len(self.profiles) != 1:
                problem = f"add profile:; {suggest('', self.profiles)}"
                raise Mistake(problem, "tools", name)
            require("profile", self.profile_of(tool), self.profiles, "tools", name, "profile")
            if tool.token and not self.server.checks_tokens:
                problem = "services need a place to check tokens; add `http: 127.0.0.1:7412`"
                raise Mistake(f"{problem} under `server:`", "tools", name, "token")
        for name, caller in self.callers.items():
            require_each("tool", caller.tools, self.tools, "callers", name, "tools")
        for name, limits in self.approvers.items():
            require_each("caller", limits.callers or (), self.callers, "approvers", name, "callers")
            require_each("tool", limits.tools or (), self.tools, "approvers", name, "tools")
        require_each("tool", self.taint.exempt, self.tools, "taint", "exempt")
        if webhook := self.approvals.webhook:
            require("secret", webhook.secret, self.secrets, "approvals", "webhook", "secret")
        return self


def require(kind: str, name: str, known: Collection[str], *place: str | int) -> None:
    if name not in known:
        raise Mistake(f"there is no {kind} {name!r}; {suggest(name, known)}", *place)


def require_each(kind: str, names: Iterable[str], known: Collection[str], *place: str) -> None:
    for position, name in enumerate(names):
        require(kind, name, known, *place, position)
