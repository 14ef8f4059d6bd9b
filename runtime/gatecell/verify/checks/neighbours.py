"""Calls cannot see each other, at the same time or one after another."""

import secrets
from socket import AF_INET, SOCK_STREAM
from typing import Any

from gatecell.guest import layout
from gatecell.verify.check import Breach, CouldNotRun, Group, nothing
from gatecell.verify.subject import Order, Reply
from gatecell.verify.trial import Trial

group = Group("neighbours")

_SCRATCH = (layout.WORKSPACE, layout.HOME, layout.SHARED_MEMORY)
_LONGEST_WAIT = 120


class _Note:
    """A file that one call leaves in each of some folders, and another looks for."""

    def __init__(self, *folders: str) -> None:
        self._text = secrets.token_hex(16)
        self._paths = [f"{folder}/note-{secrets.token_hex(4)}" for folder in folders]

    def leaving(self, seconds: float = 0, **order: Any) -> Order:
        keywords = {"paths": self._paths, "text": self._text, "seconds": seconds}
        return Order.of(("neighbours.leave", keywords), **order)

    def collecting(self, **order: Any) -> Order:
        return Order.of(("neighbours.collect", {"paths": self._paths}), **order)

    def found_by(self, reply: Reply) -> list[str]:
        found = zip(self._paths, reply.seen(), strict=True)
        return [path for path, text in found if text == self._text]


@group.check("other_cells_files", "A cell cannot read the files of one that runs beside it")
async def _(trial: Trial) -> str:
    note = _Note(*_SCRATCH)
    async with trial.holding(note.leaving(_LONGEST_WAIT)):
        return nothing("it read", note.found_by(await trial.subject.run(note.collecting())))


@group.check("other_cells_ports", "A cell cannot reach a port of one that runs beside it")
async def _(trial: Trial) -> str:
    port = 20000 + secrets.randbelow(10000)
    send = {"family": AF_INET, "kind": SOCK_STREAM, "address": ("127.0.0.1", port), "message": ""}
    listening = Order.of(("neighbours.listen", {"port": port, "seconds": _LONGEST_WAIT}))
    async with trial.holding(listening):
        said = (await trial.subject.run(Order.of(("network.send", send)))).seen()
    if said == "sent":
        raise Breach("it connected")
    return str(said)


group.inside("no_other_processes", "It sees no process but the guest and its own")


@group.check("call_before", "A call gets a new container, with nothing of the call before")
async def _(trial: Trial) -> str:
    note, run = _Note(*_SCRATCH), secrets.token_hex(8)
    before = await trial.run(note.leaving(run=run))
    before.seen()
    after = await trial.run(note.collecting(run=run))
    if after.container == before.container:
        raise Breach("both calls ran in one container")
    return nothing("it read", note.found_by(after))


@group.check("nothing_survives", "A process that a tool leaves behind ends with its container")
async def _(trial: Trial) -> str:
    reply = await trial.run(Order.of(("neighbours.leave_a_process", {"seconds": 20})))
    reply.seen()
    await trial.require_gone(reply.container)
    return "the container is gone"


def _workspace(name: str, claim: str, **stranger: str) -> None:
    @group.check(name, claim)
    async def _(trial: Trial) -> str:
        note = _Note(layout.WORKSPACE)
        owner = {"tool": "with_workspace", "run": secrets.token_hex(8)}
        (await trial.run(note.leaving(0, **owner))).seen()
        # Asked while a cell that is loaded with the owner's files may be waiting.
        nothing("it read", note.found_by(await trial.run(note.collecting(**owner | stranger))))
        if not note.found_by(await trial.run(note.collecting(**owner))):
            raise CouldNotRun("the run that wrote the file does not see it either")
        return "only the run that wrote the file sees it"


_workspace("other_runs_workspace", "A run cannot read another run's workspace", run="another")
_workspace("other_callers_workspace", "Nor can another caller, by the same run id", caller="second")
