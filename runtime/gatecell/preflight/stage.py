"""A server for one trial: the operator's gate and cells, cut off from all that could do harm.

It has no front door and no key. So nobody can approve a call, and no service can fetch the keys
that sign its tokens, which are made for it and deleted with it.
"""

import asyncio
import copy
import json
import secrets
import tempfile
import time
from collections.abc import AsyncIterator, Mapping
from contextlib import AsyncExitStack, asynccontextmanager
from functools import partial
from pathlib import Path
from typing import Any

from gatecell.calls import browsing, runs, workspaces
from gatecell.calls.service import Service
from gatecell.cells.backend import Progress
from gatecell.client import requests
from gatecell.client.results import Result, Tool
from gatecell.config.egress import EgressSettings
from gatecell.config.root import Config
from gatecell.credentials.keys import Principal, Role
from gatecell.egress.broker import Broker
from gatecell.errors import NotFound, RateLimited
from gatecell.gate.policy import Policy
from gatecell.outcomes import Outcome
from gatecell.preflight.sink import Sink
from gatecell.store.audit import reading
from gatecell.v1 import workspaces_pb2 as pb
from gatecell.v1.oversight_pb2 import DenyRequest
from gatecell.v1.runtime_pb2 import ExecuteRequest, OpenRunRequest
from gatecell.workspace.messages import as_message
from gatecell.workspace.tree import FILE, LINK, Entry

AS_WRITTEN = ("capacity", "kubernetes", "pins", "tools", "callers", "taint", "workspaces")
"""These give a tool no way out. A section that `_cut_off` does not name gets its defaults."""

_RUN = "preflight"
_ADMIN = Principal("preflight", Role.ADMIN)


class Stage:
    def __init__(self, service: Service, caller: str, sink: Sink) -> None:
        self.sink = sink
        self._service, self._parts, self._caller = service, service.parts, caller
        self._workspace = pb.WorkspaceName(run_id=_RUN, caller=caller)

    async def open_run(self, subject: str, scope: Mapping[str, Any]) -> None:
        request = OpenRunRequest(run_id=_RUN, subject=subject, scope=json.dumps(scope))
        await self._parts.store.write(partial(runs.open_run, self._parts, self._caller, request))

    async def upload(
        self, files: Mapping[str, bytes], links: Mapping[str, str], trusted: bool
    ) -> None:
        now = time.time_ns()
        entries = {path: Entry(FILE, now, len(content)) for path, content in files.items()}
        entries |= {path: Entry(LINK, now, target=to.encode()) for path, to in links.items()}

        async def messages() -> AsyncIterator[pb.UploadRequest]:
            yield pb.UploadRequest(
                workspace=self._workspace,
                trusted=trusted,
                files=[as_message(path.encode(), entry) for path, entry in entries.items()],
                content=b"".join(files.values()),
                last=True,
            )

        await workspaces.upload(self._parts, _ADMIN, messages())

    def tools(self) -> list[Tool]:
        listed: list[Tool] = requests.list_tools().read(
            self._service.runtime.list_tools(self._caller)
        )
        return listed

    async def call(self, tool: str, arguments: str) -> Result:
        """Waits out a rate limit, as a framework would. What needs a person is denied."""
        runtime = self._service.runtime
        request = requests.execute(tool, arguments, run_id=_RUN).request
        assert isinstance(request, ExecuteRequest)
        while True:
            try:
                result = Result.read(await runtime.execute(self._caller, request))
                break
            except RateLimited as limit:
                await asyncio.sleep(limit.retry_after)
        if result.outcome is not Outcome.NEEDS_APPROVAL:
            return result
        await self._service.oversight.deny(_ADMIN, DenyRequest(call_id=result.call_id))
        return Result.read(await runtime.get_call(self._caller, result.call_id, 0))

    async def read(self, path: str) -> bytes | None:
        request = pb.DownloadRequest(workspace=self._workspace, paths=[path.encode()])
        try:
            pieces = browsing.download(self._parts, _ADMIN, request)
            return b"".join([piece.content async for piece in pieces])
        except NotFound:
            return None

    async def audit(self) -> list[reading.Record]:
        """Ends any call that still runs, so that the log has all there is to say."""
        await self._service.drain(0)
        return list(reading.records(self._parts.store, reading.Filter(run=_RUN)))


@asynccontextmanager
async def staged(
    policy: Policy, caller: str, responses: Mapping[str, str], progress: Progress
) -> AsyncIterator[Stage]:
    async with AsyncExitStack() as stack:
        state = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="gatecell-preflight-")))
        rules = [rule for tool in policy.config.tools.values() for rule in tool.egress or ()]
        sink = Sink(state / "sink", rules, responses)
        stack.push_async_callback(sink.close)
        # The checks stay as they were compiled from the operator's file.
        used = {tool.profile for tool in policy.tools_of(caller).values()}
        policy = copy.copy(policy)
        config = policy.config = _cut_off(policy.config, used, state, sink)
        service = await stack.enter_async_context(Service.running(policy, state, progress))
        service.parts.broker = Broker(
            config.egress, config.secrets, state, (), sink.resolve, sink.dial, rules
        )
        yield Stage(service, caller, sink)


def _cut_off(config: Config, used: set[str], state: Path, sink: Sink) -> Config:
    stand_in = state / "secret"
    stand_in.write_text(secrets.token_hex(16))
    made_up = {"env": None, "oauth2": None, "file": stand_in}
    return Config.model_construct(
        **{section: getattr(config, section) for section in AS_WRITTEN},
        profiles={
            name: profile.model_copy(update={"warm": 1})
            for name, profile in config.profiles.items()
            if name in used
        },
        wrapped={
            name: server.model_copy(update={"warm": 1})
            for name, server in config.wrapped.items()
            if config.profile_of(server) in used
        },
        secrets={name: s.model_copy(update=made_up) for name, s in config.secrets.items()},
        egress=EgressSettings.model_construct(
            hosts=config.egress.hosts, extra_cas=(sink.certificate,)
        ),
    )
