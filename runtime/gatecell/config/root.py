"""The whole of `gatecell.yaml`, and the references between its sections."""

import hashlib
from collections.abc import Collection, Iterable
from functools import cached_property
from typing import Self

from pydantic import Field, model_validator

from gatecell.config.base import Mistake, Name, Section, suggest
from gatecell.config.callers import Caller
from gatecell.config.egress import EgressSettings
from gatecell.config.kubernetes import Kubernetes
from gatecell.config.oversight import Approvals, Approver, Audit, Taint
from gatecell.config.pins import PIN_FILE, PinFile
from gatecell.config.profiles import Capacity, Profile
from gatecell.config.secrets import Secret
from gatecell.config.server import Server
from gatecell.config.store import StoreSettings
from gatecell.config.telemetry import Telemetry
from gatecell.config.tools import Tool
from gatecell.config.workspaces import Workspaces
from gatecell.config.wrapped import Wrapped


class Config(Section):
    server: Server = Server()
    """Where the server listens, and how it stops."""
    store: StoreSettings = StoreSettings()
    """A database and a bucket in place of the state folder."""
    kubernetes: Kubernetes | None = None
    """Runs cells as pods. Write `{}` for the defaults."""
    telemetry: Telemetry = Telemetry()
    """Logs and metrics."""
    capacity: Capacity = Capacity()
    """How much work one server takes on."""
    profiles: dict[Name, Profile]
    """Images with their limits, by name."""
    secrets: dict[Name, Secret] = {}
    """Credentials that the broker adds to requests, by name. No cell holds one."""
    egress: EgressSettings = EgressSettings()
    """How the broker reaches the outside, for all tools."""
    wrapped: dict[Name, Wrapped] = {}
    """Third-party MCP servers that run in cells, by name."""
    pins: PinFile = Field(default=PIN_FILE, validate_default=True)
    """The file that `gatecell wrapped accept` writes."""
    tools: dict[Name, Tool] = {}
    """What can be called, by the name that a model sees."""
    callers: dict[Name, Caller] = {}
    """The tools, rates and budgets of each agent, by the name on its key."""
    workspaces: Workspaces = Workspaces()
    """How much a run may keep, and for how long."""
    approvals: Approvals = Approvals()
    """Calls that wait for a person."""
    approvers: dict[Name, Approver] = {}
    """What each approver oversees. Once this is here, others oversee nothing."""
    taint: Taint = Taint()
    """Runs that have read untrusted output."""
    audit: Audit = Audit()
    """Retention and checkpoints of the audit log."""

    @cached_property
    def digest(self) -> str:
        """Names this configuration, tools' source files and pins included, in the audit log."""
        return hashlib.sha256(self.model_dump_json().encode()).hexdigest()[:32]

    def profile_of(self, user: Tool | Wrapped) -> str:
        if isinstance(user, Tool) and user.wrapped:
            user = self.wrapped[user.wrapped.server]
        return user.profile or next(iter(self.profiles))

    def tools_from(self, server: str) -> dict[str, Tool]:
        """The tools that are picked from a wrapped server."""
        return {n: t for n, t in self.tools.items() if t.wrapped and t.wrapped.server == server}

    def _require_profile(self, user: Tool | Wrapped, *place: str) -> None:
        if user.profile is None and len(self.profiles) != 1:
            raise Mistake(f"add profile:; {suggest('', self.profiles)}", *place)
        require("profile", self.profile_of(user), self.profiles, *place, "profile")

    def _require_server(self, server: str, tool: Tool, *place: str) -> None:
        require("wrapped server", server, self.wrapped, *place, "wrapped")
        if tool.token and self.wrapped[server].ahead:
            problem = f"{server} starts before there is a call to make a token for"
            raise Mistake(f"{problem}; give it `ahead: false`", *place, "token")

    @model_validator(mode="after")
    def _references_resolve(self) -> Self:
        if not self.profiles:
            raise Mistake("add a profile, like `python: {image: gatecell/python}`", "profiles")
        for name, server in self.wrapped.items():
            self._require_profile(server, "wrapped", name)
        for name, tool in self.tools.items():
            if tool.wrapped:
                self._require_server(tool.wrapped.server, tool, "tools", name)
            else:
                self._require_profile(tool, "tools", name)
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
