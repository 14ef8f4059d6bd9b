"""A whole server in this process, on a throw-away state folder. Orders enter it as calls do."""

import json
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import partial

import httpx

from gatecell.addresses import Address
from gatecell.calls.service import Service, compile_policy
from gatecell.cells.backend import Progress
from gatecell.client.results import Result
from gatecell.config.document import Document
from gatecell.config.profiles import Profile
from gatecell.server import http
from gatecell.v1.runtime_pb2 import ExecuteRequest
from gatecell.verify.plan import plan
from gatecell.verify.site import Site
from gatecell.verify.subject import Order, Reply
from gatecell.verify.tap import Cues, Tap, Tapped
from gatecell.verify.witness import Witness


class Rig:
    def __init__(self, service: Service, door: Address, taps: dict[str, Tap], cues: Cues) -> None:
        self.service = service
        self._door, self._taps, self._cues = door, taps, cues

    @classmethod
    @asynccontextmanager
    async def running(
        cls, name: str, profile: Profile, site: Site, witness: Witness, progress: Progress
    ) -> AsyncIterator["Rig"]:
        """A `Mistake` is placed under the profile's `name`, as in the operator's file."""
        policy = compile_policy(Document(plan(name, profile, site)))
        taps: dict[str, Tap] = {}
        cues: Cues = {}
        assert policy.config.server.http
        async with (
            Service.running(
                policy, site.folder / "state", progress, partial(Tapped, witness, taps, cues)
            ) as service,
            http.serving(service, policy.config.server.http) as door,
        ):
            yield cls(service, door, taps, cues)

    async def run(self, order: Order) -> Reply:
        if order.on_cue:
            self._cues[order.arguments["cue"].encode()] = order.on_cue
        request = ExecuteRequest(
            tool=order.tool,
            arguments=json.dumps(order.arguments),
            run_id=order.run,
            limits=order.limits,  # type: ignore[arg-type]
        )
        result = Result.read(await self.service.runtime.execute(order.caller, request))
        tap = self._taps.get(result.cell_id or "")
        return Reply(
            outcome=result.outcome,
            exit_code=result.exit_code,
            stdout=result.stdout_bytes,
            stderr=result.stderr_bytes,
            container=result.cell_id or "",
            view=tap.view if tap else {},
            limit=result.limit,
            message=result.message,
            given=bytes(tap.given) if tap else b"",
        )

    async def is_active(self, token: str) -> bool:
        async with httpx.AsyncClient(trust_env=False, timeout=20) as client:
            answer = await client.post(f"http://{self._door}/v1/introspect", data={"token": token})
        return bool(answer.json()["active"])

    def stored(self) -> list[bytes]:
        files = self.service.parts.store.folder.rglob("*")
        return [file.read_bytes() for file in files if file.is_file()]
