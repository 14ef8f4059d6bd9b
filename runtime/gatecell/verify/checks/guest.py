"""A tool cannot speak for the guest, and a guest that lies ends only its own call.

No tool can reach the stream, so for forged frames the harness plays the guest: it adds them to the
stream of a real call, where the server reads it.
"""

from collections.abc import Mapping

from gatecell.guest import wire
from gatecell.outcomes import Outcome
from gatecell.units import KIB
from gatecell.verify.check import Breach, Group
from gatecell.verify.subject import Order
from gatecell.verify.trial import Trial

group = Group("guest")

_SUCCESS = wire.frame(wire.EXIT, 0, wire.pack(0, 0, 0, 0, 0))
_OUTPUT = 4 * KIB

group.inside("stream_out_of_reach", "A tool cannot open the guest's stream")
group.inside("memory_out_of_reach", "A tool cannot open the guest's memory")


@group.check("printed_frame", "A frame that a tool prints stays output")
async def _(trial: Trial) -> str:
    probe = "guest.print_and_fail", {"data": _SUCCESS.hex(), "code": 3}
    reply = await trial.run(Order.of(probe, on_cue=lambda _: None))
    if reply.exit_code == 0:
        raise Breach("the printed report of success was believed")
    if (reply.exit_code, reply.stdout) != (3, _SUCCESS):
        raise reply.unexpected()
    return "it came back as bytes, with the true exit code"


def _forged(name: str, what: str, frame: bytes, limits: Mapping[str, float] = {}) -> None:
    @group.check(name, f"{what} ends that call and removes its cell")
    async def _(trial: Trial) -> str:
        forged = []

        def forge(container: str) -> bytes:
            forged.append(container)
            return frame

        probe = "probing.wait", {"seconds": 1}
        reply = await trial.run(Order.of(probe, limits=limits, on_cue=forge))
        if not forged:
            raise reply.unexpected()
        if reply.outcome is not Outcome.ERROR:
            raise Breach(f"the server took the frame, and the call ended as {reply.outcome}")
        await trial.require_gone(reply.container)
        return "the call ended as error, and its container is gone"


_forged(
    "oversized_frame", "An oversized frame", wire.frame(wire.OUTPUT, 1, bytes(wire.MAX_PAYLOAD + 1))
)
_forged("unknown_frame", "A frame of no known kind", wire.frame(255))
_forged(
    "forged_report", "An impossible report", wire.frame(wire.EXIT, 0, wire.pack(256, 0, 0, 0, 0))
)
_forged(
    "forged_connection",
    "A connection without a grant",
    wire.frame(wire.OPEN, 1, bytes([wire.PROXY])),
)
_forged(
    "forged_output",
    "Output past the cap",
    wire.frame(wire.OUTPUT, 2, bytes(4 * _OUTPUT)),
    {"output": _OUTPUT},
)
