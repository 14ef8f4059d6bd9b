"""One side of an HTTP/1.1 conversation: h11 on a wire."""

import asyncio

import h11

from gatecell.egress.wire import Wire

LONGEST_HEAD = 64 * 1024
_EVENTS_PER_TURN = 64


class Peer:
    def __init__(self, wire: Wire, our_role: type[h11.CLIENT] | type[h11.SERVER]) -> None:
        self.wire = wire
        self.http = h11.Connection(our_role, max_incomplete_event_size=LONGEST_HEAD)
        self._events = 0

    async def receive(self) -> object:
        """The next h11 event. Raises OSError or h11.RemoteProtocolError."""
        self._events += 1
        if self._events % _EVENTS_PER_TURN == 0:
            await asyncio.sleep(0)  # A buffer full of tiny chunks must not hold up other calls.
        while (event := self.http.next_event()) is h11.NEED_DATA:
            self.http.receive_data(await self.wire.read())
        return event

    async def response(self) -> h11.Response:
        """The final answer's head; interim ones are passed over."""
        for _ in range(16):
            event = await self.receive()
            if isinstance(event, h11.Response):
                return event
            if not isinstance(event, h11.InformationalResponse):
                break
        raise h11.RemoteProtocolError("no final response")

    async def send(self, *events: h11.Event) -> None:
        if data := b"".join([self.http.send(event) or b"" for event in events]):
            await self.wire.write(data)

    def start_over(self) -> bool:
        """Readies the connection for another request, if both sides have finished in good order."""
        if self.http.our_state is not h11.DONE or self.http.their_state is not h11.DONE:
            return False
        self.http.start_next_cycle()
        return True
